// A mixture of experts: routing, and products with another weight for each expert. The host never learns how many
// tokens an expert got, so every grid covers the worst case. A pair is a token with one of its experts; its row lies
// among that expert's, from starts[expert] on.
#include "nf4.h"
#include "tiles.h"

constexpr int kMostExperts = 256, kExpertsPerLane = kMostExperts / kWarp;
constexpr int kRouteThreads = 128, kGroupThreads = 256;

// A warp takes a token. It sets choices[token][chosen], from `given` unless that is null or holds -1, and turns the
// token's logits into probabilities: of the chosen experts alone if `normalised`, and beside a logit of 0 if `shared`.
KERNEL(route, kRouteThreads, 0)
(float* scores, const int* given, int* choices, int experts, int chosen, int normalised, int shared, int tokens) {
  awaitInputs();
  const size_t token = blockIdx.x * (kRouteThreads / kWarp) + warp();
  if (token >= tokens) return;
  float* own = scores + token * experts + lane();
  float values[kExpertsPerLane];
  unsigned present = 0, taken = 0;
  UNROLL for (int i = 0; i < kExpertsPerLane; i++) {
    present |= unsigned(i * kWarp + lane() < experts) << i;
    values[i] = present >> i & 1 ? own[i * kWarp] : 0;
  }

  for (size_t pair = token * chosen; pair < (token + 1) * chosen; pair++) {
    int best = given ? given[pair] : -1;
    if (best < 0) {
      float top = -infinity(), first = infinity();
      UNROLL for (int i = kExpertsPerLane - 1; i >= 0; i--) {
        // Even a row of NaN gets experts that exist.
        const float value = fmaxf(values[i], -infinity());
        if ((present & ~taken) >> i & 1 && value >= top) top = value, first = i * kWarp + lane();
      }
      best = -largestOfLanes(top == largestOfLanes(top) ? -first : -infinity());
    }
    if (best % kWarp == lane()) taken |= 1u << best / kWarp;
    if (lane() == 0) choices[pair] = best;
  }

  const unsigned counted = normalised ? taken : present;
  float peak = shared ? 0 : -infinity(), total = 0;
  UNROLL for (int i = 0; i < kExpertsPerLane; i++) peak = counted >> i & 1 ? fmaxf(peak, values[i]) : peak;
  peak = largestOfLanes(peak);
  UNROLL for (int i = 0; i < kExpertsPerLane; i++) total += values[i] =
      counted >> i & 1 ? fastExp(values[i] - peak) : 0;
  const float scale = fastReciprocal(sumOfLanes(total) + (shared ? fastExp(-peak) : 0));
  UNROLL for (int i = 0; i < kExpertsPerLane; i++) {
    if (present >> i & 1) own[i * kWarp] = values[i] * scale;
  }
}

// A warp takes a token. A pair's weight times that weight's gradient is the dot product of its two rows.
KERNEL(routeBackward, kRouteThreads, 0)
(const float* probabilities, const int* choices, const int* places, const Real* weighed, const Real* dWeighed,
 Real* dLogits, int experts, int chosen, int columns, int tokens) {
  awaitInputs();
  const size_t token = blockIdx.x * (kRouteThreads / kWarp) + warp();
  if (token >= tokens) return;
  float own[kExpertsPerLane] = {}, total = 0;
  for (size_t pair = token * chosen; pair < (token + 1) * chosen; pair++) {
    const size_t row = size_t(places[pair]) * columns;
    float dot = 0;
    withPack(columns, [&](auto pack) {
      constexpr int N = pack.size;
      for (int column = lane() * N; column < columns; column += kWarp * N) {
        const Floats<N> a = load<N>(weighed + row + column), b = load<N>(dWeighed + row + column);
        UNROLL for (int i = 0; i < N; i++) dot = fmaf(a[i], b[i], dot);
      }
    });
    total += dot = sumOfLanes(dot);
    UNROLL for (int i = 0; i < kExpertsPerLane; i++) own[i] += choices[pair] == i * kWarp + lane() ? dot : 0;
  }
  UNROLL for (int i = 0; i < kExpertsPerLane; i++) {
    const size_t at = token * experts + i * kWarp + lane();
    if (i * kWarp + lane() < experts) store(dLogits + at, Floats<1>{{fmaf(-total, probabilities[at], own[i])}});
  }
}

// A block of a product takes this much of the result, and each of its warps all the rows of a quarter of the columns.
// So in decoding, where an expert has few rows, every warp still works.
constexpr int kBlockRows = 64, kBlockColumns = 128, kBlockThreads = 128;

// An expert's rows are cut into bands of kBlockRows. Numbering its bands from here leaves room for all of them.
DEVICE int firstBand(int start, int expert) { return start / kBlockRows + expert; }

// A block takes an expert, and gives its pairs their rows, in an order that depends on the choices alone. It sets each
// pair's row in `places`, each row's token and weight, and each band's expert.
KERNEL(groupPairs, kGroupThreads, sizeof(int) * 2 * kGroupThreads)
(const float* probabilities, const int* choices, int* places, int* sources, float* weights, int* starts, int* bands,
 int experts, int chosen, int pairs) {
  awaitInputs();
  const int expert = blockIdx.x, self = threadIdx.x;
  Array<int, 2> found = {};
  for (int pair = self; pair < pairs; pair += kGroupThreads) {
    found[0] += choices[pair] < expert;
    found[1] += choices[pair] == expert;
  }
  auto* counts = sharedMemory<Array<int, 2>>();
  counts[self] = found;
  syncBlock();
  int start = 0, count = 0, before = 0;
  for (int thread = 0; thread < kGroupThreads; thread++) {
    start += counts[thread][0];
    count += counts[thread][1];
    before += thread < self ? counts[thread][1] : 0;
  }

  for (int pair = self, row = start + before; pair < pairs; pair += kGroupThreads) {
    if (choices[pair] != expert) continue;
    places[pair] = row;
    sources[row] = pair / chosen;
    weights[row++] = probabilities[size_t(pair / chosen) * experts + expert];
  }
  if (self == 0) starts[expert] = start;
  if (self == 0 && expert == experts - 1) starts[experts] = pairs;
  for (int band = firstBand(start, expert) + self; band < firstBand(start + count, expert + 1); band += kGroupThreads)
    bands[band] = expert;
}

// A row of y is the sum of `count` rows of x, each times its factor, and of its residual. Null stands for the rows in
// their own order, for factors of 1, and for no residual.
KERNEL(mixRows, kPackThreads, 0)
(const Real* x, const int* indices, const float* factors, const Real* residual, Real* y, int count, int rows,
 int columns) {
  awaitInputs();
  forPacks(rows, columns, 0, [&](auto pack, size_t row, int column) {
    constexpr int N = pack.size;
    Floats<N> total = residual ? load<N>(residual + row * columns + column) : Floats<N>{};
    for (size_t term = row * count; term < (row + 1) * count; term++) {
      const Floats<N> part = load<N>(x + (indices ? indices[term] : term) * columns + column);
      UNROLL for (int i = 0; i < N; i++) total[i] = fmaf(part[i], factors ? factors[term] : 1.0f, total[i]);
    }
    store(y + row * columns + column, total);
  });
}

// Between choices[token][chosen] and the same by slot. An idle row of a decoder has the slot -1.
KERNEL(copyChoices, kPackThreads, 0)(int* choices, int* cache, const int* slots, int toCache, int chosen, int pairs) {
  awaitInputs();
  const int pair = blockIdx.x * kPackThreads + threadIdx.x;
  if (pair >= pairs || slots[pair / chosen] < 0) return;
  int& cached = cache[size_t(slots[pair / chosen]) * chosen + pair % chosen];
  toCache ? cached = choices[pair] : choices[pair] = cached;
}

constexpr int kDepth = 4 * kCopy, kStages = 3;
constexpr int kLeftStage = kBlockRows * (kDepth + kCopy), kStage = kLeftStage + kBlockColumns * (kDepth + kCopy);
constexpr int kBlockBytes = sizeof(Real) * kStages * kStage;

// A factor of a product, from line `first` on. It is stored as [lines][depth], or as [depth][lines] if `Transposed`,
// and lies the same way in shared memory.
template <int Lines, bool Transposed>
struct Window {
  static constexpr int kWidth = Transposed ? Lines : kDepth, kStride = kWidth + kCopy;
  static constexpr int kCopies = Lines * kDepth / kCopy / kBlockThreads;
  int first, lines, depth;

  DEVICE int columns() const { return Transposed ? lines : depth; }
  DEVICE bool aligned() const { return columns() % kCopy == 0; }

  // Calls body(copy, place in shared memory, row, column, how many of that row remain) for this thread's share.
  template <class Body>
  DEVICE void forCopies(int step, Body body) const {
    const int rows = Transposed ? depth : lines;
    UNROLL for (int copy = 0; copy < kCopies; copy++) {
      const int at = (copy * kBlockThreads + threadIdx.x) * kCopy, down = at / kWidth, across = at % kWidth;
      const int row = down + (Transposed ? step * kDepth : first);
      const int column = across + (Transposed ? first : step * kDepth);
      body(copy, down * kStride + across, size_t(row), column, row < rows ? columns() - column : 0);
    }
  }

  DEVICE Operand tile(const Real* stage, int line, int k) const {
    return loadTile<Transposed>(stage + (Transposed ? k * kStride + line : line * kStride + k), kStride);
  }
};

// `begin` starts to bring a step's part into shared memory, and `finish` follows the arithmetic that hides the wait.
template <int Lines, bool Transposed>
struct Plain : Window<Lines, Transposed> {
  const Real* data;

  DEVICE void begin(Real* stage, int step) {
    this->forCopies(step, [&](int, int place, size_t row, int column, int left) {
      const size_t at = row * this->columns() + column;
      if (this->aligned()) return startCopy(stage + place, left > 0 ? data + at : data, left > 0);
      _Pragma("unroll 1") for (int i = 0; i < kCopy; i++) stage[place + i] = i < left ? data[at + i] : Real{};
    });
  }

  DEVICE void finish(Real*, int) {}
};

// Weights at 4 bits are widened on their way into shared memory.
template <int Lines, bool Transposed>
struct Quantized : Window<Lines, Transposed> {
  Nf4Matrix matrix;
  Nf4Codes fetched[Window<Lines, Transposed>::kCopies];

  DEVICE void begin(Real*, int step) {
    this->forCopies(step, [&](int copy, int, size_t row, int column, int left) {
      fetched[copy] = left > 0 ? matrix.fetch(row, column) : Nf4Codes{};
    });
  }

  DEVICE void finish(Real* stage, int step) {
    this->forCopies(step, [&](int copy, int place, size_t row, int column, int left) {
      if (this->aligned()) return store(stage + place, fetched[copy].template decode<kCopy>(column));
      _Pragma("unroll 1") for (int i = 0; i < kCopy; i++)
          store(stage + place + i, i < left ? matrix.load<1>(row, column + i) : Floats<1>{});
    });
  }
};

// y = left right', or y plus that if `Adds`. Each element is summed in order of depth, as product.cu does it.
template <bool Adds, class Left, class Right, class Result>
DEVICE void multiplyBlock(Left left, Right right, Result* y) {
  constexpr int kRowTiles = kBlockRows / kTile, kColumnTiles = 2;
  const int steps = divideUp(left.depth, kDepth), ownColumn = warp() * kColumnTiles * kTile;
  const int rows = left.lines - left.first, columns = right.lines - right.first;
  const auto stageOf = [](int step) { return sharedMemory<Real>() + step % kStages * kStage; };

  Sums sums[kRowTiles][kColumnTiles] = {};
  for (int step = 1 - kStages; step < steps; step++) {
    const int coming = step + kStages - 1;
    awaitCopies<kStages - 2>();
    syncBlock();
    if (coming < steps) left.begin(stageOf(coming), coming), right.begin(stageOf(coming) + kLeftStage, coming);
    commitCopies();
    if (step >= 0 && ownColumn < columns) {
      UNROLL for (int k = 0; k < kDepth; k += kTile) {
        Operand rights[kColumnTiles];
        UNROLL for (int j = 0; j < kColumnTiles; j++) {
          rights[j] = right.tile(stageOf(step) + kLeftStage, ownColumn + j * kTile, k);
        }
        UNROLL for (int i = 0; i < kRowTiles; i++) {
          if (i * kTile >= rows) continue;
          const Operand own = left.tile(stageOf(step), i * kTile, k);
          UNROLL for (int j = 0; j < kColumnTiles; j++) multiply(sums[i][j], own, rights[j]);
        }
      }
    }
    if (coming < steps) right.finish(stageOf(coming) + kLeftStage, coming);
  }

  const auto put = [](Result* place, auto values) {
    constexpr int N = sizeof values / sizeof(float);
    const Floats<N> held = Adds ? load<N>(place) : Floats<N>{};
    UNROLL for (int i = 0; i < N; i++) values[i] += held[i];
    store(place, values);
  };
  UNROLL for (int tile = 0; tile < kRowTiles * kColumnTiles; tile++) {
    UNROLL for (int i = 0; i < 4; i++) {
      const int row = tile / kColumnTiles * kTile + rowOfPair(i);
      const int column = ownColumn + tile % kColumnTiles * kTile + columnOfPair(i);
      if (row >= rows || column >= columns) continue;
      const Floats<2> pair = sums[tile / kColumnTiles][tile % kColumnTiles].pair(i);
      Result* place = y + size_t(left.first + row) * right.lines + right.first + column;
      if (right.lines % 2 == 0) {
        put(place, pair);
        continue;
      }
      put(place, Floats<1>{{pair[0]}});
      if (column + 1 < columns) put(place + 1, Floats<1>{{pair[1]}});
    }
  }
}

// Where an expert's weight, [outputs][inputs], lies.
struct ExpertWeight {
  const void* values;
  float* gradient;
};

// The grid is blocks of columns, by bands. y = x weight', or x weight if `Backward`.
template <bool Backward>
DEVICE void multiplyBand(const Real* x, const ExpertWeight* weights, const int* starts, const int* bands, Real* y,
                         int nf4, int columns, int depth) {
  const int expert = bands[blockIdx.y], start = starts[expert], end = starts[expert + 1];
  const int first = start + (blockIdx.y - firstBand(start, expert)) * kBlockRows;
  if (first >= end) return;
  const Plain<kBlockRows, false> left = {{first, end, depth}, x};
  const Window<kBlockColumns, Backward> window = {int(blockIdx.x * kBlockColumns), columns, depth};
  const void* values = weights[expert].values;
  if (nf4)
    multiplyBlock<false>(left, Quantized<kBlockColumns, Backward>{window, {values, window.columns()}, {}}, y);
  else
    multiplyBlock<false>(left, Plain<kBlockColumns, Backward>{window, static_cast<const Real*>(values)}, y);
}

KERNEL(expertProduct, kBlockThreads, kBlockBytes)
(const Real* x, const ExpertWeight* weights, const int* starts, const int* bands, Real* y, int nf4, int outputs,
 int inputs) {
  awaitInputs();
  multiplyBand<false>(x, weights, starts, bands, y, nf4, outputs, inputs);
}

KERNEL(expertProductBackward, kBlockThreads, kBlockBytes)
(const Real* dy, const ExpertWeight* weights, const int* starts, const int* bands, Real* dx, int nf4, int outputs,
 int inputs) {
  awaitInputs();
  multiplyBand<true>(dy, weights, starts, bands, dx, nf4, inputs, outputs);
}

// The grid is blocks of inputs, by blocks of outputs, by experts. Adds dy' x, over the expert's rows, to its gradient.
KERNEL(expertGradient, kBlockThreads, kBlockBytes)
(const Real* x, const Real* dy, const ExpertWeight* weights, const int* starts, int outputs, int inputs) {
  awaitInputs();
  const size_t start = starts[blockIdx.z];
  const int rows = starts[blockIdx.z + 1] - start;
  if (rows == 0) return;
  const Plain<kBlockRows, true> left = {{int(blockIdx.y * kBlockRows), outputs, rows}, dy + start * outputs};
  const Plain<kBlockColumns, true> right = {{int(blockIdx.x * kBlockColumns), inputs, rows}, x + start * inputs};
  multiplyBlock<true>(left, right, weights[blockIdx.z].gradient);
}
