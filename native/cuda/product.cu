// Our own matrix product. It sums each element in order of depth, 16 at a time, whatever the number of rows. That
// defines the forward pass's results: a library's algorithm takes its place only where it gives the same bits.
#include "nf4.h"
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

// y[rows][columns] = the sums + added + bias. The last two may be null, and y and `added` are float32 if `wide`.
struct Outcome {
  const void* added;
  const Real* bias;
  void* y;
  int yStride, wide, rows, columns;

  template <class Result>
  DEVICE void finishElement(float sum, size_t at, int column) const {
    if (added) sum += load<1>(static_cast<const Result*>(added) + at)[0];
    if (bias) sum += load<1>(bias + column)[0];
    store(static_cast<Result*>(y) + at, Floats<1>{{sum}});
  }

  DEVICE void finishTile(Sums& sums, int firstRow, int firstColumn) const {
    UNROLL for (int i = 0; i < 8; i++) {
      const int row = firstRow + rowOfPair(i / 2), column = firstColumn + columnOfPair(i / 2) + i % 2;
      if (row >= rows || column >= columns) continue;
      const float sum = sums.at(i / 2, i % 2);
      const size_t at = size_t(row) * yStride + column;
      wide ? finishElement<float>(sum, at, column) : finishElement<Real>(sum, at, column);
    }
  }
};

// The `Outcome` of a b'.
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

  const Outcome outcome = {added, bias, y, yStride, wide, rows, columns};
  UNROLL for (int i = 0; i < 4; i++) {
    outcome.finishTile(sums[i / 2][i % 2], firstRow + ownRow + i / 2 * kTile, firstColumn + ownColumn + i % 2 * kTile);
  }
}

KERNEL(expandNf4, kPackThreads, 0)(const void* weights, Real* y, int rows, int columns) {
  awaitInputs();
  const Nf4Matrix matrix(weights, columns);
  forPacks(rows, columns, 0, [&](auto pack, size_t row, int column) {
    store(y + row * columns + column, matrix.load<pack.size>(row, column));
  });
}

constexpr int kFewRows = 2 * kTile, kFewStride = kNf4Block + kCopy, kFewStages = 4;

// One block of depth.
struct FewStage {
  Real left[kFewRows][kFewStride];
  // Of each output: its codes in two halves, then the four scales among which this block's lies.
  Array<unsigned, 4> right[kProductTile][3];
};

// `product` with the same sums, for a few rows and 4-bit weights, which are expanded in registers. Decoding so reads
// an eighth of the bytes that it would through `expandNf4`. The depth is a multiple of kNf4Block.
KERNEL(productNf4, kProductThreads, kFewStages * sizeof(FewStage))
(const Real* a, const void* weights, const void* added, const Real* bias, void* y, int wide, int rows, int columns,
 int depth) {
  awaitInputs();
  const Nf4Matrix b(weights, depth);
  const int firstRow = blockIdx.x * kFewRows, firstColumn = blockIdx.y * kProductTile, steps = depth / kNf4Block;
  const auto fetch = [&](int step) {
    FewStage& stage = sharedMemory<FewStage>()[step % kFewStages];
    constexpr int kCopies = kNf4Block / kCopy;
    for (int at = threadIdx.x; step < steps && at < kFewRows * kCopies; at += kProductThreads) {
      const int own = at / kCopies, k = at % kCopies * kCopy;
      const bool valid = firstRow + own < rows;
      startCopy(&stage.left[own][k], valid ? a + size_t(firstRow + own) * depth + step * kNf4Block + k : a, valid);
    }
    for (int at = threadIdx.x; step < steps && at < kProductTile * 3; at += kProductThreads) {
      const int own = at / 3, part = at % 3, word = part < 2 ? step * 8 + part * 4 : b.codeWords + step / 4 * 4;
      const bool valid = firstColumn + own < columns;
      startCopy(&stage.right[own][part], valid ? b.data + size_t(firstColumn + own) * b.words + word : b.data, valid);
    }
    commitCopies();
  };

  // A warp takes 16 outputs.
  Sums sums[2] = {};
  for (int step = 0; step < kFewStages - 1; step++) fetch(step);
  for (int step = 0; step < steps; step++) {
    awaitCopies<kFewStages - 2>();
    syncBlock();
    fetch(step + kFewStages - 1);
    const FewStage& stage = sharedMemory<FewStage>()[step % kFewStages];
    Array<unsigned, 4> codes[2][2];
    float scales[2];
    UNROLL for (int i = 0; i < 2; i++) {
      const auto& own = stage.right[warp() * kTile + rowOfPair(i)];
      codes[i][0] = own[0];
      codes[i][1] = own[1];
      scales[i] = __uint_as_float(own[2][step % 4]);
    }
    UNROLL for (int k = 0; k < kNf4Block; k += kTile) {
      Operand right;
      UNROLL for (int i = 0; i < 4; i++) {
        const int word = k / 8 + i / 2;
        const unsigned both = codes[i % 2][word / 4][word % 4] >> tileColumn() * 4;
        right.pairs[i] = pairOf(nf4Level(both) * scales[i % 2], nf4Level(both >> 4) * scales[i % 2]);
      }
      UNROLL for (int i = 0; i < 2; i++) {
        if (firstRow + i * kTile < rows) multiply(sums[i], loadTile(&stage.left[i * kTile][k], kFewStride), right);
      }
    }
  }
  const Outcome outcome = {added, bias, y, columns, wide, rows, columns};
  UNROLL for (int i = 0; i < 2; i++) outcome.finishTile(sums[i], firstRow + i * kTile, firstColumn + warp() * kTile);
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
