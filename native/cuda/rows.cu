// Moving and adding rows and columns: embeddings, biases, adapters and changes of format.
#include "device.h"

template <class From, class To>
DEVICE void convert(const From* x, To* y, int rows, int columns) {
  forPacks(rows, columns, 0, [&](auto pack, size_t row, int column) {
    store(y + row * columns + column, load<pack.size>(x + row * columns + column));
  });
}

KERNEL(narrow, kPackThreads, 0)(const float* x, Real* y, int rows, int columns) {
  awaitInputs();
  convert(x, y, rows, columns);
}

KERNEL(widen, kPackThreads, 0)(const Real* x, float* y, int rows, int columns) {
  awaitInputs();
  convert(x, y, rows, columns);
}

KERNEL(gatherRows, kPackThreads, 0)(const Real* table, const int* indices, Real* y, int rows, int columns) {
  awaitInputs();
  forPacks(rows, columns, 0, [&](auto pack, size_t row, int column) {
    store(y + row * columns + column, load<pack.size>(table + size_t(indices[row]) * columns + column));
  });
}

// Row targets[t] of the table gains rows sources[offsets[t]] to sources[offsets[t + 1] - 1] of x, in that order.
template <class Table>
DEVICE void addRowsTo(Table* table, const int* targets, const int* offsets, const int* sources, const Real* x,
                      int count, int columns) {
  forPacks(count, columns, 0, [&](auto pack, size_t target, int column) {
    constexpr int N = pack.size;
    Table* place = table + size_t(targets[target]) * columns + column;
    Floats<N> total = load<N>(place);
    for (int at = offsets[target]; at < offsets[target + 1]; at++) {
      const Floats<N> part = load<N>(x + size_t(sources[at]) * columns + column);
      UNROLL for (int i = 0; i < N; i++) total[i] += part[i];
    }
    store(place, total);
  });
}

KERNEL(addRows, kPackThreads, 0)
(Real* table, const int* targets, const int* offsets, const int* sources, const Real* x, int count, int columns) {
  awaitInputs();
  addRowsTo(table, targets, offsets, sources, x, count, columns);
}

KERNEL(addRowsToGradient, kPackThreads, 0)
(float* table, const int* targets, const int* offsets, const int* sources, const Real* x, int count, int columns) {
  awaitInputs();
  addRowsTo(table, targets, offsets, sources, x, count, columns);
}

// Some columns of y become `scale` times some of x, plus what they held if `add`. An xStride of 0 repeats one row.
KERNEL(combine, kPackThreads, 0)
(const Real* x, int xStride, int xFirst, Real* y, int yStride, int yFirst, float scale, int add, int rows,
 int columns) {
  awaitInputs();
  forPacks(rows, columns, xStride | xFirst | yStride | yFirst, [&](auto pack, size_t row, int column) {
    constexpr int N = pack.size;
    Real* place = y + row * yStride + yFirst + column;
    const Floats<N> part = load<N>(x + row * xStride + xFirst + column);
    Floats<N> total = add ? load<N>(place) : Floats<N>{};
    UNROLL for (int i = 0; i < N; i++) total[i] = fmaf(part[i], scale, total[i]);
    store(place, total);
  });
}

// Sums columns within each chunk of rows, into partials[chunk][column]. With `x`, each element of dy is first
// multiplied by that of x, standardised by the mean and scale that `moments` holds for each run of columns (norm.cu).
KERNEL(sumChunks, kPackThreads, 0)
(const Real* dy, const Real* x, const float* moments, int firstRuns, int firstWidth, int secondWidth, float* partials,
 int chunkRows, int rows, int columns) {
  awaitInputs();
  forPacks(divideUp(rows, chunkRows), columns, firstWidth | secondWidth, [&](auto pack, size_t chunk, int column) {
    constexpr int N = pack.size;
    const int first = chunk * chunkRows, end = min(rows, first + chunkRows);
    const int split = firstRuns * firstWidth;
    const auto runOf = [&](int at) { return at < split ? at / firstWidth : firstRuns + (at - split) / secondWidth; };
    const int run = runOf(column), runs = runOf(columns);
    Floats<N> total = {};
    _Pragma("unroll 4") for (int row = first; row < end; row++) {
      const size_t at = size_t(row) * columns + column;
      Floats<N> part = load<N>(dy + at);
      if (x) {
        const Floats<2> moment = load<2>(moments + 2 * (size_t(row) * runs + run));
        const Floats<N> input = load<N>(x + at);
        UNROLL for (int i = 0; i < N; i++) part[i] *= (input[i] - moment[0]) * moment[1];
      }
      UNROLL for (int i = 0; i < N; i++) total[i] += part[i];
    }
    store(partials + chunk * columns + column, total);
  });
}

// gradient[column] gains partials[chunk][run * width + column], for every chunk and run. A warp takes a column.
KERNEL(addPartials, kPackThreads, 0)
(const float* partials, int chunks, int stride, int runs, int width, float* gradient) {
  awaitInputs();
  const int column = blockIdx.x * (kPackThreads / kWarp) + warp();
  if (column >= width) return;
  float total = 0;
  for (int at = lane(); at < chunks * runs; at += kWarp)
    total += partials[size_t(at / runs) * stride + at % runs * width + column];
  total = sumOfLanes(total);
  if (lane() == 0) gradient[column] += total;
}
