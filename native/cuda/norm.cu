// y = (offset + gain) * x / sqrt(mean(x^2) + epsilon), on x less its mean if `centred`. A warp takes a run of x.
//
// The same kernels normalise the heads of qkv. A token has `period` runs: `queries` of `firstWidth`, which take the
// first gain, and then runs of `secondWidth`, which up to `normed` take the second and then pass unchanged. For a plain
// norm the three counts are 1.
#include "device.h"

constexpr int kNormThreads = 128;

struct NormRow {
  int width;

  // Calls body(column, a pack of each source) along the row. Several packs are loaded before the first is used, since a
  // small batch takes as long as its longest chain of loads.
  template <int N, class Body, class... Source>
  DEVICE void each(Body body, const Source*... sources) const {
    constexpr int kParts = 4, kStep = kWarp * N;
    for (int first = lane() * N; first < width; first += kParts * kStep) {
      const auto loaded = [&](auto* source) {
        Array<Floats<N>, kParts> parts;
        UNROLL for (int part = 0; part < kParts; part++) parts[part] =
            load<N>(source + min(first + part * kStep, width - N));
        return parts;
      };
      [&](const auto&... parts) {
        UNROLL for (int part = 0; part < kParts; part++) {
          if (first + part * kStep < width) body(first + part * kStep, parts[part]...);
        }
      }(loaded(sources)...);
    }
  }

  // The mean that is taken off, and the scale.
  template <int N>
  DEVICE Floats<2> moments(const Real* x, float epsilon, bool centred) const {
    float mean = 0, squares = 0;
    const auto add = [&](int, Floats<N> input) { UNROLL for (int i = 0; i < N; i++) mean += input[i]; };
    const auto addSquares = [&](int, Floats<N> input) {
      UNROLL for (int i = 0; i < N; i++) squares = fmaf(input[i] - mean, input[i] - mean, squares);
    };
    if (centred) {
      each<N>(add, x);
      mean = sumOfLanes(mean) / width;
    }
    each<N>(addSquares, x);
    return {{mean, 1 / sqrtf(sumOfLanes(squares) / width + epsilon)}};
  }

  template <int N>
  DEVICE void copy(const Real* from, Real* to) const {
    each<N>([&](int column, Floats<N> values) { store(to + column, values); }, from);
  }
};

struct NormRun {
  size_t start;
  int width, gain;

  DEVICE NormRun(int index, int firstWidth, int secondWidth, int period, int queries) {
    const int own = index % period;
    const auto startOf = [&](int run) { return min(run, queries) * firstWidth + max(run - queries, 0) * secondWidth; };
    start = size_t(index / period) * startOf(period) + startOf(own);
    width = own < queries ? firstWidth : secondWidth;
    gain = own < queries ? 0 : firstWidth;
  }
};

KERNEL(normalise, kNormThreads, 0)
(const Real* x, const float* gain, Real* y, int rows, int firstWidth, int secondWidth, float epsilon, float offset,
 int centred, int period, int queries, int normed) {
  awaitInputs();
  const int index = blockIdx.x * (kNormThreads / kWarp) + warp();
  if (index >= rows) return;
  const NormRun run(index, firstWidth, secondWidth, period, queries);
  const NormRow row = {run.width};
  x += run.start, y += run.start, gain += run.gain;
  withPack(firstWidth | secondWidth, [&](auto pack) {
    constexpr int N = pack.size;
    if (index % period >= normed) return row.copy<N>(x, y);
    const Floats<2> moment = row.moments<N>(x, epsilon, centred);
    const auto scale = [&](int column, Floats<N> values, Floats<N> gains) {
      UNROLL for (int i = 0; i < N; i++) values[i] = (values[i] - moment[0]) * moment[1] * (gains[i] + offset);
      store(y + column, values);
    };
    row.each<N>(scale, x, gain);
  });
}

// Adds `carried` to dx, unless it is null. Leaves each row's moments for the gain's gradient.
KERNEL(normaliseBackward, kNormThreads, 0)
(const Real* x, const float* gain, const Real* dy, const Real* carried, Real* dx, float* moments, int rows,
 int firstWidth, int secondWidth, float epsilon, float offset, int centred, int period, int queries, int normed) {
  awaitInputs();
  const int index = blockIdx.x * (kNormThreads / kWarp) + warp();
  if (index >= rows) return;
  const NormRun run(index, firstWidth, secondWidth, period, queries);
  const NormRow row = {run.width};
  x += run.start, dy += run.start, dx += run.start, gain += run.gain;
  withPack(firstWidth | secondWidth, [&](auto pack) {
    constexpr int N = pack.size;
    const bool passes = index % period >= normed;
    const Floats<2> moment = passes ? Floats<2>{} : row.moments<N>(x, epsilon, centred);
    if (lane() == 0) store(moments + 2 * size_t(index), moment);
    if (passes) return row.copy<N>(dy, dx);

    float along = 0, level = 0;
    const auto project = [&](int, Floats<N> input, Floats<N> incoming, Floats<N> gains) {
      UNROLL for (int i = 0; i < N; i++) {
        along = fmaf(incoming[i] * (gains[i] + offset), input[i] - moment[0], along);
        level = fmaf(incoming[i], gains[i] + offset, level);
      }
    };
    row.each<N>(project, x, dy, gain);
    along = sumOfLanes(along) / run.width * moment[1] * moment[1];
    level = centred ? sumOfLanes(level) / run.width : 0;
    const auto finish = [&](int column, Floats<N> input, Floats<N> incoming, Floats<N> gains, Floats<N> total) {
      UNROLL for (int i = 0; i < N; i++) {
        total[i] = fmaf(incoming[i] * (gains[i] + offset) - level - (input[i] - moment[0]) * along, moment[1],
                        carried ? total[i] : 0);
      }
      store(dx + column, total);
    };
    row.each<N>(finish, x, dy, gain, carried ? carried + run.start : dy);
  });
}
