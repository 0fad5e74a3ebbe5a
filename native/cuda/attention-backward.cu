// The backward pass of attention, with no atomics: one kernel gathers each query's gradient and another each key's.
// With p the probabilities, d score = p (dy . value - dy . y).
#include "attention.h"

// What the keys' kernel needs of a row, besides its query and dy.
struct alignas(16) RowFacts {
  float logSum, expected;
  int position, unused;
};

// The grid is runs by key heads. It also lays out `entries` and `facts`, each [kvHead][row], for the keys' kernel.
KERNEL(queryGradients, kAttentionThreads, 2 * kBlockBytes)
(const QueryRun* runs, const int* positions, const int* paths, const Real* queries, const Real* keyStore, const Real* y,
 const float* logSums, const Real* dy, Real* dQueries, Real* entries, RowFacts* facts, int rowCount, int group,
 int headSize, int window, float scale) {
  awaitInputs();
  const QueryRun run = runs[blockIdx.x];
  const QueryRows rows(run, positions, group);
  Operand own[kHeadTiles], incoming[kHeadTiles];
  float logSum[2], expected[2];
  UNROLL for (int half = 0; half < 2; half++) {
    const size_t head = rows.head[half], row = size_t(blockIdx.y) * rowCount + rows.begin + rowOfPair(half);
    const int size = rows.has(half) * headSize;
    loadRow(own, half, queries + head * HEAD, size);
    loadRow(incoming, half, dy + head * headSize, size);
    float product = 0;
    forPairs(half, [&](int tile, int pair, int column) {
      if (column >= size) return;
      const Floats<2> result = load<2>(y + head * headSize + column), slope = valuesOf(incoming[tile].pairs[pair]);
      product = fmaf(result[0], slope[0], fmaf(result[1], slope[1], product));
    });
    expected[half] = sumOfLanes<4>(product);
    logSum[half] = rows.has(half) ? logSums[head] : 0;
    if (!rows.has(half)) continue;
    forPairs(half, [&](int tile, int pair, int column) {
      *reinterpret_cast<Pair*>(entries + row * kEntry + column) = own[tile].pairs[pair];
      *reinterpret_cast<Pair*>(entries + row * kEntry + HEAD + column) = incoming[tile].pairs[pair];
    });
    if (tileColumn() == 0) facts[row] = {logSum[half], expected[half], rows.position[half], 0};
  }

  Sums total[kHeadTiles] = {};
  forKeyBlocks(run, positions, group, window, paths, keyStore, [&](const Real* block, int key) {
    if (!rows.seeAny(key, kBlock, window)) return;
    Sums scores[kBlockTiles] = {};
    UNROLL for (int tile = 0; tile < kBlockTiles; tile++)
        dotWithEntries(scores[tile], own, block + tile * kTile * kEntryStride);
    UNROLL for (int tile = 0; tile < kBlockTiles; tile++) rows.mask(scores[tile], key + tile * kTile, window);
    UNROLL for (int tile = 0; tile < kBlockTiles; tile++) {
      const Real* keys = block + tile * kTile * kEntryStride;
      Sums slopes = {};
      dotWithEntries(slopes, incoming, keys + HEAD);
      UNROLL for (int i = 0; i < 8; i++) {
        const int pair = i / 2, half = pair % 2;
        const float probability = fastExp2(fmaf(scores[tile].at(pair, i % 2), scale, -logSum[half]));
        slopes.at(pair, i % 2) = probability * (slopes.at(pair, i % 2) - expected[half]);
      }
      mixEntries(total, slopes.rounded(), keys);
    }
  });
  UNROLL for (int half = 0; half < 2; half++) {
    if (!rows.has(half)) continue;
    forPairs(half, [&](int tile, int pair, int column) {
      store(dQueries + rows.head[half] * HEAD + column, total[tile].pair(pair));
    });
  }
}

// A block takes this many tokens' keys, and some of the rows that see them.
constexpr int kKeyTokens = kAttentionWarps * kTile;

// Its sums go to partials[partial][kKeyTokens][kvHead][entry].
struct KeyRun {
  int firstToken, begin, end, partial;
};

// A large head's sums would not fit in registers, so the grid's third axis divides them.
constexpr int kOwnTiles = HEAD > 128 ? kHeadTiles / 2 : kHeadTiles;

// The tokens from a key's own to ends[key] - 1 descend from it.
KERNEL(keyGradients, kAttentionThreads, 2 * (kBlockBytes + kBlock * sizeof(RowFacts)))
(const KeyRun* runs, const int* positions, const int* ends, const Real* keyStore, const Real* entries,
 const RowFacts* facts, float* partials, int tokens, int group, int window, float scale) {
  awaitInputs();
  const KeyRun run = runs[blockIdx.x];
  const size_t firstRow = size_t(blockIdx.y) * tokens * group;
  const auto blockOf = [](int stage) { return sharedMemory<Real>() + stage * kBlock * kEntryStride; };
  const auto factsOf = [&](int stage) { return reinterpret_cast<RowFacts*>(blockOf(2)) + stage * kBlock; };
  const auto fetch = [&](int row, int stage) {
    UNROLL for (int share = 0; share < kBlockTiles; share++) {
      const int own = row + ownEntry(share);
      copyEntry(blockOf(stage), share, entries + firstRow * kEntry, own < run.end ? own : -1, kEntry);
    }
    const int own = row + threadIdx.x;
    if (threadIdx.x < kBlock)
      startCopy(factsOf(stage) + threadIdx.x, facts + firstRow + min(own, run.end - 1), own < run.end);
    commitCopies();
  };
  fetch(run.begin, 0);

  Operand keys[kHeadTiles], values[kHeadTiles];
  int seenFrom[2], position[2];
  unsigned seenBy[2];
  UNROLL for (int half = 0; half < 2; half++) {
    const int token = run.firstToken + warp() * kTile + rowOfPair(half);
    const bool real = token < tokens;
    const Real* entry = keyStore + (size_t(token) * gridDim.y + blockIdx.y) * kEntry;
    loadRow(keys, half, entry, real * HEAD);
    loadRow(values, half, entry + HEAD, real * HEAD);
    seenFrom[half] = token * group;
    seenBy[half] = real ? (ends[token] - token) * group : 0;
    position[half] = real ? positions[token] : 0;
  }

  const int firstColumn = blockIdx.z * kOwnTiles * kTile;
  Sums dKeys[kOwnTiles] = {}, dValues[kOwnTiles] = {};
  for (int row = run.begin, stage = 0; row < run.end; row += kBlock, stage ^= 1) {
    awaitCopies<0>();
    syncBlock();
    if (row + kBlock < run.end) fetch(row + kBlock, stage ^ 1);
    if (row + kBlock <= (run.firstToken + warp() * kTile) * group) continue;
    UNROLL for (int tile = 0; tile < kBlockTiles; tile++) {
      const Real* queries = blockOf(stage) + tile * kTile * kEntryStride;
      Sums weights = {}, slopes = {};
      dotWithEntries(weights, keys, queries);
      dotWithEntries(slopes, values, queries + HEAD);
      UNROLL for (int i = 0; i < 8; i++) {
        const int pair = i / 2, half = pair % 2, own = tile * kTile + columnOfPair(pair) + i % 2;
        const RowFacts fact = factsOf(stage)[own];
        const bool sees =
            unsigned(row + own - seenFrom[half]) < seenBy[half] && fact.position - position[half] < window;
        const float probability = sees ? fastExp2(fmaf(weights.at(pair, i % 2), scale, -fact.logSum)) : 0;
        weights.at(pair, i % 2) = probability;
        slopes.at(pair, i % 2) = probability * (slopes.at(pair, i % 2) - fact.expected);
      }
      mixEntries(dKeys, slopes.rounded(), queries + firstColumn);
      mixEntries(dValues, weights.rounded(), queries + HEAD + firstColumn);
    }
  }

  UNROLL for (int half = 0; half < 2; half++) {
    const size_t key = size_t(run.partial) * kKeyTokens + warp() * kTile + rowOfPair(half);
    float* entry = partials + (key * gridDim.y + blockIdx.y) * kEntry + firstColumn;
    forPairs<kOwnTiles>(half, [&](int tile, int pair, int column) {
      store(entry + column, dKeys[tile].pair(pair));
      store(entry + HEAD + column, dValues[tile].pair(pair));
    });
  }
}

// Adds up each key's partials, from firstPartials[token / kKeyTokens] to the next, and rotates the gradients back.
KERNEL(rotateBackward, kPackThreads, 0)
(const Real* dQueries, const float* partials, const int* firstPartials, const int* positions, const float* rotary,
 Real* dQkv, int heads, int kvHeads, int headSize, int rotarySize, float growthRate, int growthInterval, float scale,
 int tokens) {
  awaitInputs();
  const int width = (heads + 2 * kvHeads) * headSize;
  forPacks(tokens, width, headSize | rotarySize / 2, [&](auto pack, size_t token, int column) {
    constexpr int N = pack.size;
    const int head = column / headSize;
    const bool isValue = head >= heads + kvHeads;
    const auto read = [&](int at) {
      if (head < heads) return load<N>(dQueries + (token * heads + head) * HEAD + at);
      Floats<N> total = {};
      for (int partial = firstPartials[token / kKeyTokens]; partial < firstPartials[token / kKeyTokens + 1];
           partial++) {
        const size_t key = size_t(partial) * kKeyTokens + token % kKeyTokens;
        const Floats<N> part =
            load<N>(partials + (key * kvHeads + (head - heads) % kvHeads) * kEntry + isValue * HEAD + at);
        UNROLL for (int i = 0; i < N; i++) total[i] += part[i];
      }
      return total;
    };
    const float* angles = rotary + size_t(positions[token]) * rotarySize;
    Floats<N> gradient = turned<N>(read, column % headSize, angles, isValue ? 0 : rotarySize, -1);
    const float growth = head < heads ? queryGrowth(positions[token], growthRate, growthInterval) : 1;
    UNROLL for (int i = 0; i < N; i++) gradient[i] *= isValue ? 1 : scale * growth;
    store(dQkv + token * width + column, gradient);
  });
}
