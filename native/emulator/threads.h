// Runs a block's threads as fibers. A warp runs alone until it reaches a barrier, and each of its lanes alone until
// they all meet at a collective instruction, so a missing barrier shows as a wrong result.
#pragma once

#include <cstddef>

struct Extent {
  unsigned x, y, z;
};

extern Extent threadIdx, blockIdx, gridDim;

namespace emulator {

// Takes the operands of each of the 32 lanes.
typedef void (*Collective)(void* const* lanes);

extern char* shared;

void runGrid(void (*kernel)(void**), void** arguments, Extent grid, unsigned threads, unsigned sharedBytes);

void barrier();
void meet(Collective instruction, void* operands);

// A copy lands as it starts or, with RLR_EMULATE_COPIES=late, only once it is awaited. Each hides faults that the other
// shows.
void startCopy(void* to, const void* from);
void commitCopies();
void awaitCopies(int pending);

[[noreturn]] void fail(const char* problem);

struct Shuffle {
  unsigned long long given, taken;
  int lane;
};

struct Matrices {
  unsigned* results;
  const void* row;
  bool transposed;
};

struct Product {
  float* c;
  const unsigned* a;
  unsigned b[2];
};

void shuffle(void* const* lanes);
void ballot(void* const* lanes);
void loadMatrices(void* const* lanes);
void multiply(void* const* lanes);

inline float fromHalf(unsigned bits) { return __builtin_bit_cast(float, bits << 16); }

inline unsigned toHalf(float value) {
  const unsigned bits = __builtin_bit_cast(unsigned, value);
  return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

}  // namespace emulator
