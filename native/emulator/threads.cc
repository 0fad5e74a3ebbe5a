#include "threads.h"

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

Extent threadIdx, blockIdx, gridDim;

// Saves the registers that a call must keep, and goes on from another stack. `swapcontext` is 25 times slower.
extern "C" void switchStacks(void** from, void* to);
asm(R"(
  .text
switchStacks:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
)");

namespace emulator {

char* shared;

namespace {

constexpr unsigned kWarp = 32, kMostThreads = 1024, kStackBytes = 256 << 10;

enum class State { kReady, kAtBarrier, kAtCollective, kDone };

struct Copy {
  void* to;
  const void* from;
  int group;
};

struct Thread {
  void* stack = nullptr;
  State state;
  Collective instruction;
  std::vector<Copy> copies;
  int groups;
};

Thread threads[kMostThreads];
void* operands[kMostThreads];
void* scheduler;
void (*currentKernel)(void**);
void** currentArguments;
const bool lateCopies = getenv("RLR_EMULATE_COPIES") && !strcmp(getenv("RLR_EMULATE_COPIES"), "late");

// Goes on with the first lane from `index` to `end` - 1 that is ready, or else with the scheduler.
void resume(void** own, unsigned index, unsigned end) {
  while (index < end && threads[index].state != State::kReady) index++;
  if (index == end && own == &scheduler) return;
  threadIdx.x = index;
  switchStacks(own, index < end ? threads[index].stack : scheduler);
}

void suspend(State state) {
  const unsigned index = threadIdx.x;
  threads[index].state = state;
  resume(&threads[index].stack, index + 1, (index / kWarp + 1) * kWarp);
}

void live() {
  for (;;) {
    currentKernel(currentArguments);
    suspend(State::kDone);
  }
}

void start(unsigned index) {
  Thread& thread = threads[index];
  thread.state = State::kReady;
  thread.copies.clear();
  thread.groups = 0;
  if (thread.stack) return;
  // Staggered, or every stack's top would compete for the same lines of the cache.
  void** top = reinterpret_cast<void**>(static_cast<char*>(calloc(kStackBytes, 1)) + kStackBytes - index % kWarp * 448);
  top[-2] = reinterpret_cast<void*>(live);
  thread.stack = top - 8;
}

// Returns whether any lane waits at a barrier.
bool runWarp(unsigned first) {
  for (;;) {
    resume(&scheduler, first, first + kWarp);
    unsigned meeting = 0, waiting = 0;
    for (unsigned lane = first; lane < first + kWarp; lane++) {
      meeting += threads[lane].state == State::kAtCollective;
      waiting += threads[lane].state == State::kAtBarrier;
    }
    if (meeting == 0) return waiting > 0;
    for (unsigned lane = first; lane < first + kWarp; lane++) {
      if (meeting < kWarp || threads[lane].instruction != threads[first].instruction)
        fail("a warp's lanes have parted");
      threads[lane].state = State::kReady;
    }
    threads[first].instruction(operands + first);
  }
}

void runBlock(unsigned count, bool backwards) {
  for (unsigned index = 0; index < count; index++) start(index);
  for (bool waiting = true; waiting;) {
    waiting = false;
    for (unsigned first = 0; first < count; first += kWarp)
      waiting |= runWarp(backwards ? count - kWarp - first : first);
    for (unsigned index = 0; index < count; index++) {
      if (threads[index].state == State::kAtBarrier) threads[index].state = State::kReady;
    }
  }
}

void land(const Copy& copy) { copy.from ? memcpy(copy.to, copy.from, 16) : memset(copy.to, 0, 16); }

void requireAligned(const void* pointer) {
  if (reinterpret_cast<uintptr_t>(pointer) % 16 != 0) fail("an address is not a multiple of 16");
}

}  // namespace

void fail(const char* problem) {
  fprintf(stderr, "CUDA emulator: %s\n", problem);
  abort();
}

void runGrid(void (*kernel)(void**), void** arguments, Extent grid, unsigned count, unsigned sharedBytes) {
  if (count % kWarp != 0 || count > kMostThreads) fail("a block must be whole warps");
  currentKernel = kernel, currentArguments = arguments, gridDim = grid;
  std::vector<char> memory(sharedBytes);
  shared = memory.data();
  for (blockIdx.z = 0; blockIdx.z < grid.z; blockIdx.z++) {
    for (blockIdx.y = 0; blockIdx.y < grid.y; blockIdx.y++) {
      for (blockIdx.x = 0; blockIdx.x < grid.x; blockIdx.x++) {
        // NaN in either format.
        memory.assign(sharedBytes, -1);
        runBlock(count, (blockIdx.x + lateCopies) % 2);
      }
    }
  }
}

void barrier() { suspend(State::kAtBarrier); }

void meet(Collective instruction, void* own) {
  threads[threadIdx.x].instruction = instruction;
  operands[threadIdx.x] = own;
  suspend(State::kAtCollective);
}

void startCopy(void* to, const void* from) {
  requireAligned(to), requireAligned(from);
  Thread& thread = threads[threadIdx.x];
  const Copy copy{to, from, thread.groups};
  lateCopies ? thread.copies.push_back(copy) : land(copy);
}

void commitCopies() { threads[threadIdx.x].groups++; }

void awaitCopies(int pending) {
  Thread& thread = threads[threadIdx.x];
  std::erase_if(thread.copies,
                [&](const Copy& copy) { return copy.group < thread.groups - pending && (land(copy), true); });
}

void shuffle(void* const* lanes) {
  for (unsigned lane = 0; lane < kWarp; lane++) {
    auto& own = *static_cast<Shuffle*>(lanes[lane]);
    own.taken = static_cast<Shuffle*>(lanes[own.lane % kWarp])->given;
  }
}

void ballot(void* const* lanes) {
  unsigned votes = 0;
  for (unsigned lane = 0; lane < kWarp; lane++) votes |= *static_cast<unsigned*>(lanes[lane]) << lane;
  for (unsigned lane = 0; lane < kWarp; lane++) *static_cast<unsigned*>(lanes[lane]) = votes;
}

void loadMatrices(void* const* lanes) {
  uint16_t m[4][8][8];
  for (unsigned lane = 0; lane < kWarp; lane++) {
    const void* row = static_cast<Matrices*>(lanes[lane])->row;
    requireAligned(row);
    memcpy(m[lane / 8][lane % 8], row, 16);
  }
  for (unsigned lane = 0; lane < kWarp; lane++) {
    const auto& own = *static_cast<Matrices*>(lanes[lane]);
    const unsigned row = lane / 4, column = lane % 4 * 2;
    for (int i = 0; i < 4; i++) {
      own.results[i] = own.transposed ? m[i][column][row] | unsigned(m[i][column + 1][row]) << 16
                                      : m[i][row][column] | unsigned(m[i][row][column + 1]) << 16;
    }
  }
}

// Adds in order of depth, rounding to nearest. Tensor cores round otherwise.
void multiply(void* const* lanes) {
  typedef float Row __attribute__((vector_size(32)));
  float a[16][16];
  Row b[16], c[16];
  const auto forElements = [&](auto body) {
    for (unsigned lane = 0; lane < kWarp; lane++) {
      for (int i = 0; i < 4; i++) body(*static_cast<Product*>(lanes[lane]), lane / 4, lane % 4 * 2, i);
    }
  };
  forElements([&](const Product& own, int row, int column, int i) {
    float* pair = &a[row + i % 2 * 8][column + i / 2 * 8];
    pair[0] = fromHalf(own.a[i]), pair[1] = fromHalf(own.a[i] >> 16);
    b[column + i / 2 * 8 + i % 2][row] = fromHalf(own.b[i / 2] >> i % 2 * 16);
    c[row + i / 2 * 8][column + i % 2] = own.c[i];
  });
  for (int k = 0; k < 16; k++) {
    for (int row = 0; row < 16; row++) c[row] += a[row][k] * b[k];
  }
  forElements([&](const Product& own, int row, int column, int i) { own.c[i] = c[row + i / 2 * 8][column + i % 2]; });
}

}  // namespace emulator
