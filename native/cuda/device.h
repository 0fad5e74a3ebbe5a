// What all kernels share: the number format, wide loads and stores, and sums over a warp.
//
// Kernels are compiled with no contraction and use no float atomics. A row's result therefore depends on that row
// alone, and a run repeats bit for bit. A kernel's arguments are pointers, `int`, `float` and `double`.
#pragma once

#include <instructions.h>

#define UNROLL _Pragma("unroll")

typedef unsigned long long Unsigned64;

struct Half {
  unsigned short bits;
};

// Of activations, and of the weights that products read.
#if FLOAT32
typedef float Real;
#else
typedef Half Real;
#endif

constexpr int kWarp = 32;
constexpr float kLog2e = 1.44269504089f;

DEVICE float infinity() { return __uint_as_float(0x7f800000); }
DEVICE int lane() { return threadIdx.x % kWarp; }
DEVICE int warp() { return threadIdx.x / kWarp; }
DEVICE constexpr int divideUp(int value, int divisor) { return (value + divisor - 1) / divisor; }
DEVICE float fastExp(float x) { return fastExp2(x * kLog2e); }

DEVICE float lowHalf(unsigned both) { return __uint_as_float(both << 16); }
DEVICE float highHalf(unsigned both) { return __uint_as_float(both & 0xffff0000); }

template <class T, int N>
struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Array {
  T at[N];
  DEVICE T& operator[](int index) { return at[index]; }
  DEVICE const T& operator[](int index) const { return at[index]; }
};

template <int N>
using Floats = Array<float, N>;

// N neighbours, which must be aligned as `Array` is.
template <int N>
DEVICE Floats<N> load(const float* from) {
  return *reinterpret_cast<const Floats<N>*>(from);
}

template <int N>
DEVICE Floats<N> load(const Half* from) {
  Floats<N> values;
  if constexpr (N == 1) {
    values[0] = lowHalf(from->bits);
  } else {
    const auto pairs = *reinterpret_cast<const Array<unsigned, N / 2>*>(from);
    UNROLL for (int i = 0; i < N; i++) values[i] = i % 2 ? highHalf(pairs[i / 2]) : lowHalf(pairs[i / 2]);
  }
  return values;
}

template <int N>
DEVICE void store(float* to, const Floats<N>& values) {
  *reinterpret_cast<Floats<N>*>(to) = values;
}

template <int N>
DEVICE void store(Half* to, const Floats<N>& values) {
  if constexpr (N == 1) {
    to->bits = packHalves(values[0], 0);
  } else {
    Array<unsigned, N / 2> pairs;
    UNROLL for (int i = 0; i < N / 2; i++) pairs[i] = packHalves(values[2 * i], values[2 * i + 1]);
    *reinterpret_cast<Array<unsigned, N / 2>*>(to) = pairs;
  }
}

template <int N>
struct Pack {
  static constexpr int size = N;
};

// Calls body(Pack<8>) if `sizes`, the bitwise or of every width and offset in play, is a multiple of 8, or else
// body(Pack<1>).
template <class Body>
DEVICE void withPack(int sizes, Body body) {
  if (sizes % 8 == 0) return body(Pack<8>{});
  body(Pack<1>{});
}

// The threads of a kernel that uses `forPacks`. Any grid covers the matrix, and one with a thread for each 8 is
// fastest.
constexpr int kPackThreads = 256;

// Calls body(pack, row, column) over a matrix.
template <class Body>
DEVICE void forPacks(int rows, int columns, int offsets, Body body) {
  withPack(columns | offsets, [&](auto pack) {
    const unsigned perRow = columns / pack.size, count = rows * perRow;
    for (unsigned at = blockIdx.x * kPackThreads + threadIdx.x; at < count; at += gridDim.x * kPackThreads) {
      body(pack, size_t(at / perRow), int(at % perRow * pack.size));
    }
  });
}

// Every lane of each run of `Lanes` gets the result.
template <int Lanes = kWarp, class T>
DEVICE T sumOfLanes(T value) {
  UNROLL for (int step = Lanes / 2; step > 0; step /= 2) value += shuffle(value, lane() ^ step);
  return value;
}

template <int Lanes = kWarp>
DEVICE float largestOfLanes(float value) {
  UNROLL for (int step = Lanes / 2; step > 0; step /= 2) value = fmaxf(value, shuffle(value, lane() ^ step));
  return value;
}
