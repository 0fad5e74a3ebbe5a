// AdamW as PyTorch computes it, over any number of tensors in one launch.
#include "device.h"

// Each block takes this many elements of one tensor.
constexpr int kSpan = 16384;

struct Trained {
  float *value, *gradient, *firstMoment, *secondMoment;
  Real* working;  // the copy that products read; in float32, the value itself
  Unsigned64 count, firstBlock;
};

// Calls body(pack, tensor, at) over this block's span.
template <class Body>
DEVICE void forSpan(const Trained* tensors, int count, Body body) {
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
  const int size = tensor.count - first < kSpan ? tensor.count - first : kSpan;
  withPack(size, [&](auto pack) {
    for (int at = threadIdx.x * pack.size; at < size; at += kPackThreads * pack.size) body(pack, tensor, first + at);
  });
}

// One sum for each block.
KERNEL(sumSquares, kPackThreads, sizeof(float) * kPackThreads)(const Trained* tensors, int count, float* sums) {
  awaitInputs();
  float total = 0;
  forSpan(tensors, count, [&](auto pack, const Trained& tensor, size_t at) {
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
  forSpan(tensors, count, [&](auto pack, const Trained& tensor, size_t at) {
    constexpr int N = pack.size;
    const Floats<N> gradients = load<N>(tensor.gradient + at);
    Floats<N> value = load<N>(tensor.value + at), first = load<N>(tensor.firstMoment + at);
    Floats<N> second = load<N>(tensor.secondMoment + at);
    UNROLL for (int i = 0; i < N; i++) {
      const float gradient = gradients[i] * gradientScale;
      first[i] = first[i] * beta1 + gradient * (1 - beta1);
      second[i] = second[i] * beta2 + gradient * gradient * (1 - beta2);
      value[i] -= first[i] * rate / (sqrtf(second[i]) * correction + epsilon) + value[i] * decay;
    }
    store(tensor.value + at, value);
    store(tensor.working + at, value);
    store(tensor.firstMoment + at, first);
    store(tensor.secondMoment + at, second);
    store(tensor.gradient + at, Floats<N>{});
  });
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
