// What the passes of attention share. HEAD is the size of a head, padded with zeros to whole tiles.
//
// Queries are stored as [token][head][HEAD] and keys as [slot][kvHead][key, then value][HEAD], both already rotated.
// The query heads that share a key head are its group, and a *row* is token * group + head within the group. Keys are
// taken in blocks that begin at fixed positions and always in order, so a row's result is the same, bit for bit,
// however its path is cut into segments, and whether it is generated or trained on.
#pragma once

#include "tiles.h"

constexpr int kAttentionThreads = 128, kAttentionWarps = kAttentionThreads / kWarp;
constexpr int kHeadTiles = HEAD / kTile;

// Shared memory holds two blocks of entries, and an entry is two heads: a key and its value, or a query and its
// gradient.
constexpr int kEntry = 2 * HEAD, kEntryStride = kEntry + kCopy;
constexpr int kBlockTiles = sizeof(Real) * HEAD <= 128 ? 4 : sizeof(Real) * HEAD <= 512 ? 2 : 1;
constexpr int kBlock = kBlockTiles * kTile;
constexpr int kBlockBytes = sizeof(Real) * kBlock * kEntryStride;

// Eight threads copy an entry, so each has a share in kBlockTiles of them.
DEVICE int ownEntry(int share) { return share * kTile + threadIdx.x / 8; }

// Zeros, where `index` is negative.
DEVICE void copyEntry(Real* block, int share, const Real* entries, int index, size_t stride) {
  const Real* from = entries + max(index, 0) * stride;
  UNROLL for (int first = 0; first < kEntry; first += 8 * kCopy) {
    const int at = first + threadIdx.x % 8 * kCopy;
    if (at < kEntry) startCopy(block + ownEntry(share) * kEntryStride + at, from + at, index >= 0);
  }
}

// sums += a b', where b is the first or the second head of 16 entries.
DEVICE void dotWithEntries(Sums& sums, const Operand (&a)[kHeadTiles], const Real* heads) {
  UNROLL for (int tile = 0; tile < kHeadTiles; tile++)
      multiply(sums, a[tile], loadTile(heads + tile * kTile, kEntryStride));
}

// sums += weights b
template <int Tiles>
DEVICE void mixEntries(Sums (&sums)[Tiles], const Operand& weights, const Real* heads) {
  UNROLL for (int tile = 0; tile < Tiles; tile++) {
    multiply(sums[tile], weights, loadTile<true>(heads + tile * kTile, kEntryStride));
  }
}

// Calls body(tile, pair, column) for the pairs that this lane holds of its upper (0) or lower (1) row.
template <int Tiles = kHeadTiles, class Body>
DEVICE void forPairs(int half, Body body) {
  UNROLL for (int at = 0; at < 2 * Tiles; at++) {
    body(at / 2, at % 2 * 2 + half, at / 2 * kTile + columnOfPair(at % 2 * 2));
  }
}

// One of this lane's rows, from global memory. Columns from `size` on are 0.
DEVICE void loadRow(Operand (&tiles)[kHeadTiles], int half, const Real* from, int size) {
  forPairs(half, [&](int tile, int pair, int column) {
    tiles[tile].pairs[pair] = column < size ? *reinterpret_cast<const Pair*>(from + column) : Pair{};
  });
}

// Rows whose tokens follow one another on one path. paths[path + position] is the slot of each key that they may see.
struct QueryRun {
  int begin, end, path;
};

// A warp's 16 rows of a run. The block's key head is blockIdx.y.
struct QueryRows {
  int begin, firstPosition, lastPosition;
  bool any;
  // Of this lane's two rows. One that is past the run has the position -1.
  int position[2];
  size_t head[2];

  DEVICE QueryRows(const QueryRun& run, const int* positions, int group) : begin(run.begin + warp() * kTile) {
    const int base = positions[run.begin / group] - run.begin / group;
    any = begin < run.end;
    firstPosition = base + begin / group;
    lastPosition = base + (min(run.end, begin + kTile) - 1) / group;
    UNROLL for (int half = 0; half < 2; half++) {
      const int row = begin + rowOfPair(half), token = row / group;
      position[half] = row < run.end ? base + token : -1;
      head[half] = (size_t(token) * gridDim.y + blockIdx.y) * group + row % group;
    }
  }

  DEVICE bool has(int half) const { return position[half] >= 0; }
  DEVICE bool seeAny(int key, int keys, int window) const {
    return any && key <= lastPosition && firstPosition - (key + keys - 1) < window;
  }

  // Sets to -infinity the scores of the keys, from position `key` on, that a row does not see.
  DEVICE void mask(Sums& scores, int key, int window) const {
    if (key + kTile - 1 <= firstPosition && lastPosition - key < window) return;
    UNROLL for (int i = 0; i < 8; i++) {
      const unsigned distance = position[i / 2 % 2] - (key + columnOfPair(i / 2) + i % 2);
      if (distance >= unsigned(window)) scores.at(i / 2, i % 2) = -infinity();
    }
  }
};

// Calls body(entries, first position) for each block of keys that the run sees. Copies run a block ahead of the
// arithmetic, and slots are looked up a block ahead of the copies.
template <class Body>
DEVICE void forKeyBlocks(const QueryRun& run, const int* positions, int group, int window, const int* paths,
                         const Real* keyStore, Body body) {
  const int first = positions[run.begin / group], last = first + (run.end - 1) / group - run.begin / group;
  const auto stageOf = [](int key) { return sharedMemory<Real>() + key / kBlock % 2 * kBlock * kEntryStride; };
  int slots[kBlockTiles];
  const auto lookUp = [&](int key) {
    UNROLL for (int share = 0; share < kBlockTiles; share++) {
      slots[share] = key + ownEntry(share) <= last ? paths[run.path + key + ownEntry(share)] : -1;
    }
  };
  const auto fetch = [&](int key) {
    UNROLL for (int share = 0; share < kBlockTiles; share++) {
      copyEntry(stageOf(key), share, keyStore + blockIdx.y * kEntry, slots[share], gridDim.y * kEntry);
    }
    commitCopies();
    lookUp(key + kBlock);
  };

  const int start = max(0, first - window + 1) / kBlock * kBlock;
  lookUp(start);
  fetch(start);
  for (int key = start; key <= last; key += kBlock) {
    awaitCopies<0>();
    syncBlock();
    if (key + kBlock <= last) fetch(key + kBlock);
    body(stageOf(key), key);
  }
}

// What a query is multiplied by, beside the scale of all scores.
DEVICE float queryGrowth(int position, float rate, int interval) {
  return rate == 0 ? 1 : fmaf(rate * 0.69314718f, log2f(1 + position / interval), 1.0f);
}

// N elements of a head from `at` on, turned to a position's `angles`; a `direction` of -1 turns them back.
template <int N, class Read>
DEVICE Floats<N> turned(Read read, int at, const float* angles, int rotarySize, float direction) {
  Floats<N> own = read(at);
  if (at >= rotarySize) return own;
  const int half = rotarySize / 2, pair = at < half ? at : at - half;
  const Floats<N> other = read(at < half ? at + half : pair);
  const Floats<N> cosines = load<N>(angles + pair), sines = load<N>(angles + half + pair);
  UNROLL for (int i = 0; i < N; i++) own[i] =
      fmaf(other[i], sines[i] * (at < half ? -direction : direction), own[i] * cosines[i]);
  return own;
}
