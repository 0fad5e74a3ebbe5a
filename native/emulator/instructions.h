// Stands in for native/cuda/instructions.h, and for the few functions that CUDA builds in.
#pragma once

#include <math.h>

#include <utility>

#include "threads.h"

#define DEVICE inline

#define KERNEL(name, threads, sharedBytes, ...)           \
  extern "C" {                                            \
  int name##Launch[2] = {int(threads), int(sharedBytes)}; \
  }                                                       \
  static void name

template <class... Parameters>
void callKernel(void (*kernel)(Parameters...), void** arguments) {
  [&]<size_t... At>(std::index_sequence<At...>) { kernel(*static_cast<Parameters*>(arguments[At])...); }
  (std::index_sequence_for<Parameters...>{});
}

// What the emulated driver looks for.
#define ENTRY(name, count)                                            \
  extern "C" {                                                        \
  int name##Arguments = count;                                        \
  void name##Entry(void** arguments) { callKernel(name, arguments); } \
  }

inline int min(int a, int b) { return a < b ? a : b; }
inline int max(int a, int b) { return a > b ? a : b; }
inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }
inline int __ffs(unsigned bits) { return __builtin_ffs(bits); }
inline int __clz(unsigned bits) { return bits ? __builtin_clz(bits) : 32; }

inline unsigned atomicAdd(unsigned* total, unsigned value) { return std::exchange(*total, *total + value); }

inline void awaitInputs() {}

template <class T>
T* sharedMemory() {
  return reinterpret_cast<T*>(emulator::shared);
}

inline void syncBlock() { emulator::barrier(); }

template <class T>
T shuffle(T value, int lane) {
  emulator::Shuffle own{0, 0, lane};
  __builtin_memcpy(&own.given, &value, sizeof value);
  emulator::meet(emulator::shuffle, &own);
  __builtin_memcpy(&value, &own.taken, sizeof value);
  return value;
}

inline unsigned ballot(bool holds) {
  unsigned votes = holds;
  emulator::meet(emulator::ballot, &votes);
  return votes;
}

inline float fastExp2(float x) { return x < -126 ? 0 : exp2f(x); }
inline float fastReciprocal(float x) { return 1 / x; }
inline unsigned packHalves(float low, float high) { return emulator::toHalf(low) | emulator::toHalf(high) << 16; }

inline void startCopy(void* to, const void* from, bool valid) { emulator::startCopy(to, valid ? from : nullptr); }
using emulator::commitCopies;

template <int Pending>
void awaitCopies() {
  emulator::awaitCopies(Pending);
}

template <bool Transposed>
void loadMatrices(unsigned (&m)[4], const void* row) {
  emulator::Matrices own{m, row, Transposed};
  emulator::meet(emulator::loadMatrices, &own);
}

inline void multiplyHalves(float (&c)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
  emulator::Product own{c, a, {b0, b1}};
  emulator::meet(emulator::multiply, &own);
}
