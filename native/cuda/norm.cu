// y = gain * x / sqrt(mean(x^2) + epsilon), on x less its mean if `centred`. A warp takes a row.
//
// The same kernels normalise the heads of qkv. Rows then repeat with a `period`: the first `queries` take the first
// gain, those up to `normed` the second, and the rest pass unchanged. For a plain norm all three are 1.
#include "device.h"

constexpr int kNormThreads = 128;

struct NormRow {
  size_t start;
  int width;

  template <int N, class Body>
  DEVICE void each(Body body) const {
    _Pragma("unroll 4") for (int column = lane() * N; column < width; column += kWarp * N) body(start + column, column);
  }

  // The mean that is taken off, and the scale.
  template <int N>
  DEVICE Floats<2> moments(const Real* x, float epsilon, bool centred) const {
    float mean = 0, squares = 0;
    if (centred) {
      each<N>([&](size_t at, int) {
        const Floats<N> input = load<N>(x + at);
        UNROLL for (int i = 0; i < N; i++) mean += input[i];
      });
      mean = sumOfLanes(mean) / width;
    }
    each<N>([&](size_t at, int) {
      const Floats<N> input = load<N>(x + at);
      UNROLL for (int i = 0; i < N; i++) squares = fmaf(input[i] - mean, input[i] - mean, squares);
    });
    return {{mean, 1 / sqrtf(sumOfLanes(squares) / width + epsilon)}};
  }

  template <int N>
  DEVICE void copy(const Real* from, Real* to) const {
    each<N>([&](size_t at, int) { store(to + at, load<N>(from + at)); });
  }
};

KERNEL(normalise, kNormThreads, 0)
(const Real* x, const float* gain, Real* y, int rows, int width, float epsilon, int centred, int period, int queries,
 int normed) {
  awaitInputs();
  const int index = blockIdx.x * (kNormThreads / kWarp) + warp();
  if (index >= rows) return;
  const NormRow row = {size_t(index) * width, width};
  if (index % period >= queries) gain += width;
  withPack(width, [&](auto pack) {
    constexpr int N = pack.size;
    if (index % period >= normed) return row.copy<N>(x, y);
    const Floats<2> moment = row.moments<N>(x, epsilon, centred);
    row.each<N>([&](size_t at, int column) {
      Floats<N> values = load<N>(x + at);
      const Floats<N> gains = load<N>(gain + column);
      UNROLL for (int i = 0; i < N; i++) values[i] = (values[i] - moment[0]) * moment[1] * gains[i];
      store(y + at, values);
    });
  });
}

// Adds `carried` to dx, unless it is null. Leaves each row's moments for the gain's gradient.
KERNEL(normaliseBackward, kNormThreads, 0)
(const Real* x, const float* gain, const Real* dy, const Real* carried, Real* dx, float* moments, int rows, int width,
 float epsilon, int centred, int period, int queries, int normed) {
  awaitInputs();
  const int index = blockIdx.x * (kNormThreads / kWarp) + warp();
  if (index >= rows) return;
  const NormRow row = {size_t(index) * width, width};
  if (index % period >= queries) gain += width;
  withPack(width, [&](auto pack) {
    constexpr int N = pack.size;
    const bool passes = index % period >= normed;
    const Floats<2> moment = passes ? Floats<2>{} : row.moments<N>(x, epsilon, centred);
    if (lane() == 0) store(moments + 2 * size_t(index), moment);
    if (passes) return row.copy<N>(dy, dx);

    float along = 0, level = 0;
    row.each<N>([&](size_t at, int column) {
      const Floats<N> input = load<N>(x + at), incoming = load<N>(dy + at), gains = load<N>(gain + column);
      UNROLL for (int i = 0; i < N; i++) {
        along = fmaf(incoming[i] * gains[i], input[i] - moment[0], along);
        level = fmaf(incoming[i], gains[i], level);
      }
    });
    along = sumOfLanes(along) / width * moment[1] * moment[1];
    level = centred ? sumOfLanes(level) / width : 0;
    row.each<N>([&](size_t at, int column) {
      const Floats<N> input = load<N>(x + at), incoming = load<N>(dy + at), gains = load<N>(gain + column);
      Floats<N> total = carried ? load<N>(carried + at) : Floats<N>{};
      UNROLL for (int i = 0; i < N; i++) {
        total[i] = fmaf(incoming[i] * gains[i] - level - (input[i] - moment[0]) * along, moment[1], total[i]);
      }
      store(dx + at, total);
    });
  });
}
