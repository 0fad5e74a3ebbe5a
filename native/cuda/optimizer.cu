// AdamW as PyTorch computes it, over any number of tensors in one launch.
#include "device.h"

#define RLR_INLINE DEVICE
#define RLR_UNROLL UNROLL
#include "../kernels/moment-codes.h"

// Each block takes this many elements of one tensor.
constexpr int kSpan = 16384;

struct Trained {
  float *value, *gradient, *firstMoment, *secondMoment;
  Real* working;  // the copy that products read; in float32, the value itself
  Unsigned64 count, firstBlock;
  Unsigned64 coded;  // the moments are blocks of moment-codes.h
};

// This block's elements of a tensor.
struct TrainedSpan {
  Trained tensor;
  size_t first;
  int size;
};

DEVICE TrainedSpan findSpan(const Trained* tensors, int count) {
  int low = 0, high = count - 1;
  while (low < high) {
    const int middle = (low + high + 1) / 2;
    if (tensors[middle].firstBlock <= blockIdx.x) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  const Trained tensor = tensors[low];
  const size_t first = (blockIdx.x - tensor.firstBlock) * kSpan;
  return {tensor, first, int(tensor.count - first < kSpan ? tensor.count - first : kSpan)};
}

// Calls body(pack, tensor, at) over a span.
template <class Body>
DEVICE void forSpan(const TrainedSpan& span, Body body) {
  withPack(span.size, [&](auto pack) {
    for (int at = threadIdx.x * pack.size; at < span.size; at += kPackThreads * pack.size) {
      body(pack, span.tensor, span.first + at);
    }
  });
}

// A warp holds a block of a moment, and each lane every 32nd element of it.
constexpr int kPerLane = kMomentBlock / kWarp;

// Elements from `length` on are 0.
template <bool Signed>
DEVICE Floats<kPerLane> loadCoded(const float* block, int length) {
  const float scale = block[kMomentBlockWords - 1];
  Floats<kPerLane> values;
  UNROLL for (int i = 0; i < kPerLane; i++) {
    const int at = i * kWarp + lane();
    values[i] =
        at < length ? decodeMoment<Signed, float>(reinterpret_cast<const unsigned char*>(block)[at]) * scale : 0;
  }
  return values;
}

template <bool Signed>
DEVICE void storeCoded(float* block, const Floats<kPerLane>& values) {
  float least = 0, most = 0;
  UNROLL for (int i = 0; i < kPerLane; i++) least = fminf(least, values[i]), most = fmaxf(most, values[i]);
  const float scale = momentScale(Signed ? -largestOfLanes(-least) : 0, largestOfLanes(most));
  UNROLL for (int i = 0; i < kPerLane; i++) {
    reinterpret_cast<unsigned char*>(block)[i * kWarp + lane()] = encodeMoment<Signed>(values[i] * (1 / scale));
  }
  if (lane() == 0) block[kMomentBlockWords - 1] = scale;
}

// One sum for each block.
KERNEL(sumSquares, kPackThreads, sizeof(float) * kPackThreads)(const Trained* tensors, int count, float* sums) {
  awaitInputs();
  float total = 0;
  forSpan(findSpan(tensors, count), [&](auto pack, const Trained& tensor, size_t at) {
    const auto gradient = load<pack.size>(tensor.gradient + at);
    UNROLL for (int i = 0; i < pack.size; i++) total = fmaf(gradient[i], gradient[i], total);
  });
  float* totals = sharedMemory<float>();
  totals[threadIdx.x] = total;
  syncBlock();
  if (warp() > 0) return;
  for (int other = kWarp; other < kPackThreads; other += kWarp) total += totals[other + lane()];
  total = sumOfLanes(total);
  if (lane() == 0) sums[blockIdx.x] = total;
}

// `rate` and `correction` hold the moments' bias corrections, and `decay` is lr * weightDecay. Zeroes the gradient.
KERNEL(adamw, kPackThreads, 0)
(const Trained* tensors, int count, float rate, float correction, float decay, float beta1, float beta2, float epsilon,
 float gradientScale) {
  awaitInputs();
  const auto step = [&](float& value, float unscaled, float& first, float& second) {
    const float gradient = unscaled * gradientScale;
    first = first * beta1 + gradient * (1 - beta1);
    second = second * beta2 + gradient * gradient * (1 - beta2);
    value -= first * rate / (sqrtf(second) * correction + epsilon) + value * decay;
  };
  const TrainedSpan span = findSpan(tensors, count);
  if (!span.tensor.coded) {
    return forSpan(span, [&](auto pack, const Trained& tensor, size_t at) {
      constexpr int N = pack.size;
      const Floats<N> gradient = load<N>(tensor.gradient + at);
      Floats<N> value = load<N>(tensor.value + at), first = load<N>(tensor.firstMoment + at);
      Floats<N> second = load<N>(tensor.secondMoment + at);
      UNROLL for (int i = 0; i < N; i++) step(value[i], gradient[i], first[i], second[i]);
      store(tensor.value + at, value);
      store(tensor.working + at, value);
      store(tensor.firstMoment + at, first);
      store(tensor.secondMoment + at, second);
      store(tensor.gradient + at, Floats<N>{});
    });
  }
  const Trained& tensor = span.tensor;
  for (int start = warp() * kMomentBlock; start < span.size; start += kPackThreads * kPerLane) {
    const size_t word = (span.first + start) / kMomentBlock * kMomentBlockWords, own = span.first + start + lane();
    const int length = span.size - start;
    Floats<kPerLane> first = loadCoded<true>(tensor.firstMoment + word, length), value, gradient;
    Floats<kPerLane> second = loadCoded<false>(tensor.secondMoment + word, length);
    // All loads come before any store, so that they are under way together.
    UNROLL for (int i = 0; i < kPerLane; i++) {
      const bool inside = i * kWarp + lane() < length;
      value[i] = inside ? tensor.value[own + i * kWarp] : 0;
      gradient[i] = inside ? tensor.gradient[own + i * kWarp] : 0;
    }
    UNROLL for (int i = 0; i < kPerLane; i++) {
      if (i * kWarp + lane() >= length) continue;
      step(value[i], gradient[i], first[i], second[i]);
      tensor.value[own + i * kWarp] = value[i];
      store(tensor.working + own + i * kWarp, Floats<1>{value[i]});
      tensor.gradient[own + i * kWarp] = 0;
    }
    storeCoded<true>(tensor.firstMoment + word, first);
    storeCoded<false>(tensor.secondMoment + word, second);
  }
}

// Moves `value` a share of the way to `source`.
KERNEL(blend, kPackThreads, 0)(float* value, Real* working, const float* source, float share, int rows, int columns) {
  awaitInputs();
  forPacks(rows, columns, 0, [&](auto pack, size_t row, int column) {
    constexpr int N = pack.size;
    const size_t at = row * columns + column;
    Floats<N> own = load<N>(value + at), other = load<N>(source + at);
    UNROLL for (int i = 0; i < N; i++) own[i] = fmaf(other[i], share, own[i] * (1 - share));
    store(value + at, own);
    store(working + at, own);
  });
}
