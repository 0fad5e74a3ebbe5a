// Rotary, grouped-query attention over a token forest, with the softmax kept running as in FlashAttention.
#include "attention.h"

// Rotates qkv into `queries` and `keyStore`. Without `slots`, a token's slot is its row; one below 0 is passed by.
KERNEL(rotate, kPackThreads, 0)
(const Real* qkv, const int* positions, const int* slots, const float* rotary, Real* queries, Real* keyStore, int heads,
 int kvHeads, int headSize, int rotarySize, float growthRate, int growthInterval, int tokens) {
  awaitInputs();
  const int all = heads + 2 * kvHeads;
  forPacks(tokens, all * HEAD, headSize | rotarySize / 2, [&](auto pack, size_t token, int column) {
    constexpr int N = pack.size;
    const int head = column / HEAD, at = column % HEAD, slot = slots ? slots[token] : token;
    if (slot < 0) return;
    const bool isValue = head >= heads + kvHeads;
    const auto read = [&](int from) { return load<N>(qkv + (token * all + head) * headSize + from); };
    const float* angles = rotary + size_t(positions[token]) * rotarySize;
    Real* to = head < heads ? queries + (token * heads + head) * HEAD
                            : keyStore + (size_t(slot) * kvHeads + (head - heads) % kvHeads) * kEntry + isValue * HEAD;
    Floats<N> values = at < headSize ? turned<N>(read, at, angles, isValue ? 0 : rotarySize, 1) : Floats<N>{};
    const float growth = head < heads ? queryGrowth(positions[token], growthRate, growthInterval) : 1;
    UNROLL for (int i = 0; i < N; i++) values[i] *= growth;
    store(to + at, values);
  });
}

// Decoding waits on memory, so it wants all its blocks on the GPU at once.
constexpr int kResidentBlocks = sizeof(Real) * HEAD <= 128 ? 4 : sizeof(Real) * HEAD <= 256 ? 3 : 1;

// The grid is runs by key heads. `scale` is log2(e) times that of the scores. `logSums`, in base 2, may be null.
KERNEL(attend, kAttentionThreads, 2 * kBlockBytes, kResidentBlocks)
(const QueryRun* runs, const int* positions, const int* slots, const int* paths, const Real* queries,
 const Real* keyStore, Real* y, float* logSums, int group, int headSize, int window, float scale) {
  awaitInputs();
  const QueryRun run = runs[blockIdx.x];
  if (slots && slots[run.begin / group] < 0) return;
  const QueryRows rows(run, positions, group);
  Operand own[kHeadTiles];
  UNROLL for (int half = 0; half < 2; half++)
      loadRow(own, half, queries + rows.head[half] * HEAD, rows.has(half) * HEAD);

  Sums mixed[kHeadTiles] = {};
  float peaks[2] = {-1e30f, -1e30f}, masses[2] = {};
  forKeyBlocks(run, positions, group, window, paths, keyStore, [&](const Real* entries, int key) {
    if (!rows.seeAny(key, kBlock, window)) return;
    Sums scores[kBlockTiles] = {};
    UNROLL for (int tile = 0; tile < kBlockTiles; tile++)
        dotWithEntries(scores[tile], own, entries + tile * kTile * kEntryStride);
    UNROLL for (int tile = 0; tile < kBlockTiles; tile++) rows.mask(scores[tile], key + tile * kTile, window);

    UNROLL for (int half = 0; half < 2; half++) {
      float peak = peaks[half];
      forPairs<kBlockTiles>(half, [&](int tile, int pair, int) {
        peak = fmaxf(peak, fmaxf(scores[tile].at(pair, 0), scores[tile].at(pair, 1)));
      });
      peak = largestOfLanes<4>(peak);
      const float kept = fastExp2((peaks[half] - peak) * scale), shift = -peak * scale;
      peaks[half] = peak;
      masses[half] *= kept;
      forPairs(half,
               [&](int tile, int pair, int) { UNROLL for (int i = 0; i < 2; i++) mixed[tile].at(pair, i) *= kept; });
      forPairs<kBlockTiles>(half, [&](int tile, int pair, int) {
        UNROLL for (int i = 0; i < 2; i++) {
          float& score = scores[tile].at(pair, i);
          masses[half] += score = fastExp2(fmaf(score, scale, shift));
        }
      });
    }
    UNROLL for (int tile = 0; tile < kBlockTiles; tile++) {
      mixEntries(mixed, scores[tile].rounded(), entries + tile * kTile * kEntryStride + HEAD);
    }
  });

  if (!rows.any) return;
  UNROLL for (int half = 0; half < 2; half++) {
    const float mass = sumOfLanes<4>(masses[half]), share = 1 / mass;
    if (!rows.has(half)) continue;
    forPairs(half, [&](int tile, int pair, int column) {
      const Floats<2> values = {{mixed[tile].at(pair, 0) * share, mixed[tile].at(pair, 1) * share}};
      if (column < headSize) store(y + rows.head[half] * headSize + column, values);
    });
    if (logSums && tileColumn() == 0) logSums[rows.head[half]] = fmaf(peaks[half], scale, log2f(mass));
  }
}
