// The kernels of ../policy.h on the GPU. A block takes a piece or a sequence, and a thread one token at a time. A loss
// leaves each block's sum in `sums`, for the host to add up in order.
#include "../policy.h"
#include "device.h"

#define RLR_INLINE DEVICE
#define RLR_LAMBDA

constexpr int kThreads = 512;
constexpr int kShared = sizeof(double) * kThreads / kWarp;

namespace rlr {

typedef float Vec;
typedef int Ints;

constexpr float kRoundingBias = 12582912.0f;

DEVICE Vec splat(float value) { return value; }
DEVICE Vec load(const float* from, int) { return *from; }
DEVICE void store(float* to, Vec value, int) { *to = value; }
DEVICE Ints firstLanes(int) { return 1; }
DEVICE Vec select(Ints holds, Vec yes, Vec no) { return holds ? yes : no; }
// Unlike fmaxf and fminf, these keep a NaN in `b`.
DEVICE Vec maximum(Vec a, Vec b) { return a > b ? a : b; }
DEVICE Vec minimum(Vec a, Vec b) { return a < b ? a : b; }
DEVICE int larger(int a, int b) { return max(a, b); }
DEVICE Vec powerOfTwo(Vec biased) { return __uint_as_float((__float_as_uint(biased) + 127) << 23); }

// All threads of the block must call `get`, and all get the sum.
template <class T>
struct BlockSum {
  T own = 0;
  DEVICE void add(T value) { own += value; }
  DEVICE T get() const {
    T *warps = sharedMemory<T>(), all = sumOfLanes(own);
    if (lane() == 0) warps[warp()] = all;
    syncBlock();
    all = 0;
    for (int other = 0; other < kThreads / kWarp; other++) all += warps[other];
    syncBlock();
    return all;
  }
};
typedef BlockSum<double> Total;
typedef BlockSum<int> Tally;

struct Stage {
  template <class ValueAt>
  DEVICE ValueAt of(int, int, ValueAt valueAt) {
    return valueAt;
  }
};

template <class Body>
DEVICE void forTokens(int begin, int end, Body body) {
  for (int at = begin + threadIdx.x; at < end; at += kThreads) body(at, 1);
}

template <class Body>
DEVICE auto sumPieces(int count, Body body) {
  const int size = divideUp(count, gridDim.x), begin = min(count, int(blockIdx.x) * size);
  return body(begin, min(count, begin + size));
}

template <class Body>
DEVICE void forPieces(int count, Body body) {
  sumPieces(count, body);
}

template <class Body>
DEVICE Sum sumSequences(Ragged sequences, Body body) {
  return body(sequences.offsets[blockIdx.x], sequences.offsets[blockIdx.x + 1]);
}

template <class Body>
DEVICE void forSequences(Ragged sequences, Body body) {
  for (int index = threadIdx.x * gridDim.x + blockIdx.x; index < sequences.count; index += kThreads * gridDim.x) {
    body(index, sequences.offsets[index], sequences.offsets[index + 1]);
  }
}

DEVICE void leave(double* sums, Sum sum) {
  if (threadIdx.x == 0) sums[2 * blockIdx.x] = sum.value, sums[2 * blockIdx.x + 1] = sum.tokens;
}

}  // namespace rlr

#include "../policy/advantages.h"
#include "../policy/losses.h"

KERNEL(groupAdvantages, kThreads, 0)
(int count, const int* offsets, const double* rewards, const double* lengths, int baseline, int spread, double epsilon,
 double* advantages) {
  rlr::groupAdvantages({count, offsets}, rewards, lengths, rlr::Baseline(baseline), rlr::Spread(spread), epsilon,
                       advantages);
}

KERNEL(discountedAdvantages, kThreads, 0)
(int count, const int* offsets, const float* rewards, const float* values, const float* mask, const float* baselines,
 double gamma, double lambda, float* advantages) {
  rlr::discountedAdvantages({count, offsets}, rewards, values, mask, baselines, gamma, lambda, advantages);
}

// In one block, since each pass needs the sum of the one before.
KERNEL(whiten, kThreads, kShared)
(int count, float* x, const float* mask, int correction, double epsilon, double floor) {
  rlr::whiten(count, x, mask, correction, epsilon, floor);
}

KERNEL(klEstimates, kThreads, 0)
(int count, const float* logProbs, const float* anchors, int estimator, float* estimates) {
  rlr::klEstimates(count, logProbs, anchors, estimator, estimates);
}

KERNEL(clippedLoss, kThreads, kShared)
(int count, const float* outputs, const float* anchors, const float* weights, float* gradients, const float* advantages,
 float low, float high, float dual, float logLimit, const float* slack, double* sums) {
  leave(sums, rlr::clippedLoss({count, outputs, anchors, weights, gradients}, advantages,
                               {low, high, dual, logLimit, slack}));
}

KERNEL(sequenceClippedLoss, kThreads, kShared)
(int count, const int* offsets, const float* outputs, const float* anchors, const float* weights, float* gradients,
 const float* advantages, float low, float high, float dual, float logLimit, const float* slack, double* sums) {
  leave(sums, rlr::sequenceClippedLoss({count, offsets}, {offsets[count], outputs, anchors, weights, gradients},
                                       advantages, {low, high, dual, logLimit, slack}));
}

KERNEL(geometricLoss, kThreads, kShared)
(int count, const int* offsets, const float* outputs, const float* anchors, const float* weights, float* gradients,
 const float* advantages, float low, float high, double* sums) {
  leave(sums, rlr::geometricLoss({count, offsets}, {offsets[count], outputs, anchors, weights, gradients}, advantages,
                                 low, high));
}

KERNEL(clippedWeightLoss, kThreads, kShared)
(int count, const float* outputs, const float* anchors, const float* weights, float* gradients, const float* advantages,
 float least, float most, double* sums) {
  leave(sums, rlr::clippedWeightLoss({count, outputs, anchors, weights, gradients}, advantages, least, most));
}

KERNEL(softClippedLoss, kThreads, kShared)
(int count, const float* outputs, const float* anchors, const float* weights, float* gradients, const float* advantages,
 float positive, float negative, double* sums) {
  leave(sums, rlr::softClippedLoss({count, outputs, anchors, weights, gradients}, advantages, positive, negative));
}

KERNEL(valueLoss, kThreads, kShared)
(int count, const float* outputs, const float* anchors, const float* weights, float* gradients, const float* targets,
 float clip, double* sums) {
  leave(sums, rlr::valueLoss({count, outputs, anchors, weights, gradients}, targets, clip));
}

KERNEL(klLoss, kThreads, kShared)
(int count, const float* outputs, const float* anchors, const float* weights, float* gradients, int estimator,
 double* sums) {
  leave(sums, rlr::klLoss({count, outputs, anchors, weights, gradients}, estimator));
}
