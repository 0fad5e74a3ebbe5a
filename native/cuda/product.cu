// Our own matrix product. It sums each element in order of depth, 16 at a time, whatever the number of rows. That
// defines the forward pass's results: a library's algorithm takes its place only where it gives the same bits.
#include "tiles.h"

constexpr int kProductThreads = 128, kProductTile = 64, kProductDepth = 8 * kCopy, kProductStages = 3;
constexpr int kProductStride = kProductDepth + kCopy, kProductStage = 2 * kProductTile * kProductStride;

// Element (row, k) is data[row * rowStep + k * depthStep].
struct Factor {
  const Real* data;
  int rows, depth;
  size_t rowStep, depthStep;

  DEVICE void stage(Real* tile, int firstRow, int firstK) const {
    const bool wide = depthStep == 1 && (rowStep | depth) % kCopy == 0;
    UNROLL for (int pass = 0; pass < kProductTile; pass += kProductThreads / 8) {
      const int own = pass + threadIdx.x / 8, column = threadIdx.x % 8 * kCopy;
      const int row = firstRow + own, k = firstK + column;
      Real* to = tile + own * kProductStride + column;
      if (wide) {
        const bool valid = row < rows && k < depth;
        startCopy(to, valid ? data + row * rowStep + k : data, valid);
        continue;
      }
      for (int i = 0; i < kCopy; i++)
        to[i] = row < rows && k + i < depth ? data[row * rowStep + (k + i) * depthStep] : Real{};
    }
  }
};

template <class Result>
DEVICE void finishElement(float sum, const void* added, const Real* bias, void* y, size_t at, int column) {
  if (added) sum += load<1>(static_cast<const Result*>(added) + at)[0];
  if (bias) sum += load<1>(bias + column)[0];
  store(static_cast<Result*>(y) + at, Floats<1>{{sum}});
}

// y[rows][columns] = a b' + added + bias. The last two may be null, and y and `added` are float32 if `wide`.
KERNEL(product, kProductThreads, sizeof(Real) * kProductStages * kProductStage)
(const Real* a, int aRowStep, int aDepthStep, const Real* b, int bRowStep, int bDepthStep, const void* added,
 const Real* bias, void* y, int yStride, int wide, int rows, int columns, int depth) {
  awaitInputs();
  const Factor left = {a, rows, depth, size_t(aRowStep), size_t(aDepthStep)};
  const Factor right = {b, columns, depth, size_t(bRowStep), size_t(bDepthStep)};
  const int firstRow = blockIdx.x * kProductTile, firstColumn = blockIdx.y * kProductTile;
  const int steps = divideUp(depth, kProductDepth);
  const auto stageOf = [](int step) { return sharedMemory<Real>() + step % kProductStages * kProductStage; };
  const auto fetch = [&](int step) {
    if (step < steps) {
      left.stage(stageOf(step), firstRow, step * kProductDepth);
      right.stage(stageOf(step) + kProductTile * kProductStride, firstColumn, step * kProductDepth);
    }
    commitCopies();
  };

  // A warp takes a quarter of the block's tile.
  const int ownRow = warp() / 2 * 2 * kTile, ownColumn = warp() % 2 * 2 * kTile;
  const bool idle = firstRow + ownRow >= rows || firstColumn + ownColumn >= columns;
  Sums sums[2][2] = {};
  for (int step = 0; step < kProductStages - 1; step++) fetch(step);
  for (int step = 0; step < steps; step++) {
    awaitCopies<kProductStages - 2>();
    syncBlock();
    fetch(step + kProductStages - 1);
    if (idle) continue;
    UNROLL for (int k = 0; k < kProductDepth; k += kTile) {
      Operand lefts[2], rights[2];
      UNROLL for (int i = 0; i < 2; i++) {
        lefts[i] = loadTile(stageOf(step) + (ownRow + i * kTile) * kProductStride + k, kProductStride);
        rights[i] =
            loadTile(stageOf(step) + (kProductTile + ownColumn + i * kTile) * kProductStride + k, kProductStride);
      }
      UNROLL for (int i = 0; i < 4; i++) multiply(sums[i / 2][i % 2], lefts[i / 2], rights[i % 2]);
    }
  }

  UNROLL for (int tile = 0; tile < 4; tile++) {
    UNROLL for (int i = 0; i < 8; i++) {
      const int row = firstRow + ownRow + tile / 2 * kTile + rowOfPair(i / 2);
      const int column = firstColumn + ownColumn + tile % 2 * kTile + columnOfPair(i / 2) + i % 2;
      if (row >= rows || column >= columns) continue;
      const float sum = sums[tile / 2][tile % 2].at(i / 2, i % 2);
      const size_t at = size_t(row) * yStride + column;
      wide ? finishElement<float>(sum, added, bias, y, at, column)
           : finishElement<Real>(sum, added, bias, y, at, column);
    }
  }
}

// What a product is tried on: numbers of many sizes, in rows that repeat with a period. In every other row of the
// result the terms cancel and nothing is added. That leaves only rounding errors, which differ with any other order of
// summation.
enum { kProbeInput, kProbeWeight, kProbeAdded };

KERNEL(fillProbe, kPackThreads, 0)(Real* x, int role, int period, int rows, int columns) {
  awaitInputs();
  forPacks(rows, columns, 0, [&](auto pack, size_t row, int first) {
    Floats<pack.size> values;
    UNROLL for (int i = 0; i < pack.size; i++) {
      const int own = row % period, column = first + i, mirror = columns - 1 - column;
      const bool cancels = role == kProbeInput && own % 2 == 0;
      unsigned hash =
          (unsigned(own) * columns + (cancels || role == kProbeWeight ? min(column, mirror) : column)) * 3 + role;
      hash = (hash + 1) * 0x9e3779b1u;
      hash = (hash ^ hash >> 15) * 0x85ebca6bu;
      const float uniform = int(hash ^ hash >> 13) * 0x1p-31f;
      const int sign = cancels ? (column < mirror) - (column > mirror) : role != kProbeAdded || column % 2;
      values[i] = sign * uniform * uniform * uniform;
    }
    store(x + row * columns + first, values);
  });
}

// Sets `differs` unless the rows of y repeat those of `expected`, bit for bit. Sizes count 16-bit words.
KERNEL(compareProbe, kPackThreads, 0)
(const Half* y, const Half* expected, int period, int stride, int* differs, int rows, int columns) {
  awaitInputs();
  forPacks(rows, columns, stride, [&](auto pack, size_t row, int column) {
    const auto found = load<pack.size>(y + row * stride + column);
    const auto wanted = load<pack.size>(expected + row % period * stride + column);
    UNROLL for (int i = 0; i < pack.size; i++) {
      if (__float_as_uint(found[i]) != __float_as_uint(wanted[i])) *differs = 1;
    }
  });
}
