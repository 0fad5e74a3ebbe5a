// The kernels of policy.h on the processor. They share out their work in pieces that the input alone decides.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "policy.h"
#include "pool.h"

namespace rlr {
namespace {

// The width that every processor has. These kernels read several arrays for little arithmetic, so wider gains little.
constexpr int kLanes = 4;
#include "kernels/simd.h"

// Left as a call, a lambda would see the count of a full vector as a variable.
#define RLR_LAMBDA __attribute__((always_inline))

constexpr int kTokensPerTask = 8192;

using std::sqrt;

RLR_INLINE Vec powerOfTwo(Vec biased) { return (Vec)(((Words)biased + 127) << 23); }

template <class Body>
void forPieces(int count, const Body& body) {
  parallel(divideUp(count, kTokensPerTask),
           [&](int task) { body(task * kTokensPerTask, std::min(count, (task + 1) * kTokensPerTask)); });
}

template <class Body>
void forSequences(Ragged sequences, const Body& body) {
  const int* offsets = sequences.offsets;
  if (sequences.count == 0) return;
  forRows(sequences.count, std::max(1, offsets[sequences.count] / sequences.count),
          [&](int index) { body(index, offsets[index], offsets[index + 1]); });
}

Sum addUp(const std::vector<Sum>& sums) {
  Sum all{};
  for (const Sum& sum : sums) all = {all.value + sum.value, all.tokens + sum.tokens};
  return all;
}

template <class SumOf>
Sum sumPieces(int count, const SumOf& sumOf) {
  std::vector<Sum> sums(divideUp(count, kTokensPerTask));
  forPieces(count, [&](int begin, int end) { sums[begin / kTokensPerTask] = sumOf(begin, end); });
  return addUp(sums);
}

template <class SumOf>
Sum sumSequences(Ragged sequences, const SumOf& sumOf) {
  std::vector<Sum> sums(sequences.count);
  forSequences(sequences, [&](int index, int begin, int end) { sums[index] = sumOf(begin, end); });
  return addUp(sums);
}

// A float64 sum of float32 vectors.
class Total {
 public:
  RLR_INLINE void add(Vec value) {
    low_ += Pair{value[0], value[1]};
    high_ += Pair{value[2], value[3]};
  }
  double get() const { return (low_[0] + low_[1]) + (high_[0] + high_[1]); }

 private:
  typedef double Pair __attribute__((vector_size(16)));
  Pair low_{}, high_{};
};

// A comparison gives -1 in each lane where it holds.
class Tally {
 public:
  RLR_INLINE void add(Ints holds) { lanes_ -= holds; }
  int get() const { return lanes_[0] + lanes_[1] + lanes_[2] + lanes_[3]; }

 private:
  Ints lanes_{};
};

template <class Body>
RLR_INLINE void forTokens(int begin, int end, Body body) {
  forVectors(end - begin, [&](int at, int count) RLR_LAMBDA { body(begin + at, count); });
}

class Stage {
 public:
  template <class ValueAt>
  RLR_INLINE auto of(int begin, int end, ValueAt valueAt) {
    forTokens(begin, end, [&](int at, int count) RLR_LAMBDA { store(values_ + (at - begin), valueAt(at, count)); });
    return [this, begin](int at, int) RLR_LAMBDA { return load(values_ + (at - begin)); };
  }

 private:
  float values_[kTokensPerTask];
};

}  // namespace
}  // namespace rlr

#include "policy/advantages.h"
#include "policy/losses.h"
