// 16 by 16 tiles that a warp holds in registers, and their products on tensor cores.
//
// A lane holds rows `tileRow()` and `tileRow() + 8`, and of each, two pairs of columns: from `tileColumn()` and from
// `tileColumn() + 8`.
#pragma once

#include "device.h"

constexpr int kTile = 16;
// The elements of one copy into shared memory. A row there is padded by as many, which spreads rows over the banks.
constexpr int kCopy = 16 / sizeof(Real);

DEVICE int tileRow() { return lane() / 4; }
DEVICE int tileColumn() { return lane() % 4 * 2; }

#if FLOAT32
typedef Floats<2> Pair;
DEVICE Pair pairOf(float low, float high) { return {{low, high}}; }
DEVICE Floats<2> valuesOf(Pair pair) { return pair; }
#else
typedef unsigned Pair;
DEVICE Pair pairOf(float low, float high) { return packHalves(low, high); }
DEVICE Floats<2> valuesOf(Pair pair) { return {{lowHalf(pair), highHalf(pair)}}; }
#endif

// Pair i lies in the lower rows if i is odd, and in the later columns from i = 2 on.
struct Operand {
  Pair pairs[4];
};

struct Sums {
  float values[2][4];

  // Of pair i, as in `Operand`.
  DEVICE float& at(int i, int element) { return values[i / 2][i % 2 * 2 + element]; }
  DEVICE Floats<2> pair(int i) { return {{at(i, 0), at(i, 1)}}; }

  DEVICE Operand rounded() {
    Operand operand;
    UNROLL for (int i = 0; i < 4; i++) operand.pairs[i] = pairOf(at(i, 0), at(i, 1));
    return operand;
  }
};

DEVICE int rowOfPair(int i) { return tileRow() + i % 2 * 8; }
DEVICE int columnOfPair(int i) { return tileColumn() + i / 2 * 8; }

// From shared memory.
template <bool Transposed = false>
DEVICE Operand loadTile(const Real* tile, int stride) {
  Operand operand;
#if FLOAT32
  UNROLL for (int i = 0; i < 4; i++) {
    const int row = rowOfPair(i), column = columnOfPair(i);
    operand.pairs[i] = Transposed ? pairOf(tile[column * stride + row], tile[(column + 1) * stride + row])
                                  : load<2>(tile + row * stride + column);
  }
#else
  const int lower = lane() / 8 % 2 * 8, later = lane() / 16 * 8;
  const int row = lane() % 8 + (Transposed ? later : lower), column = Transposed ? lower : later;
  loadMatrices<Transposed>(operand.pairs, tile + row * stride + column);
#endif
  return operand;
}

DEVICE void multiplyTiles(Sums& sums, const unsigned (&a)[4], const unsigned (&b)[4]) {
  multiplyHalves(sums.values[0], a, b[0], b[2]);
  multiplyHalves(sums.values[1], a, b[1], b[3]);
}

#if FLOAT32
// A float32 is the sum of three bfloat16.
DEVICE void split(const Operand& operand, unsigned (&terms)[3][4]) {
  UNROLL for (int i = 0; i < 4; i++) {
    Pair rest = operand.pairs[i];
    UNROLL for (int term = 0; term < 3; term++) {
      terms[term][i] = packHalves(rest[0], rest[1]);
      rest = pairOf(rest[0] - lowHalf(terms[term][i]), rest[1] - highHalf(terms[term][i]));
    }
  }
}
#endif

// sums += a b'
DEVICE void multiply(Sums& sums, const Operand& a, const Operand& b) {
#if FLOAT32
  unsigned left[3][4], right[3][4];
  split(a, left);
  split(b, right);
  // Smallest terms first, and apart from the running sums, because tensor cores round toward zero.
  Sums own = {};
  UNROLL for (int order = 2; order >= 0; order--) {
    UNROLL for (int term = 0; term <= order; term++) multiplyTiles(own, left[term], right[order - term]);
  }
  UNROLL for (int i = 0; i < 8; i++) sums.at(i / 2, i % 2) += own.at(i / 2, i % 2);
#else
  multiplyTiles(sums, a.pairs, b.pairs);
#endif
}
