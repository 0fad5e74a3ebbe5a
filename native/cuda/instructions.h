// Everything that only a GPU can do, a thin wrapper each. native/emulator/instructions.h stands in for this file.
#pragma once

#define DEVICE __device__ __forceinline__

// The host reads the threads of a block and the bytes of shared memory from `<name>Launch`. A fourth argument limits
// the registers, so that as many blocks fit on a multiprocessor.
#define KERNEL(name, threads, sharedBytes, ...)                      \
  extern "C" {                                                       \
  __device__ int name##Launch[2] = {int(threads), int(sharedBytes)}; \
  }                                                                  \
  extern "C" __global__ void __launch_bounds__(threads, ##__VA_ARGS__) name

// A kernel that begins with this may be launched while the one before it still runs.
DEVICE void awaitInputs() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

template <class T>
DEVICE T* sharedMemory() {
  extern __shared__ __align__(16) char bytes[];
  return reinterpret_cast<T*>(bytes);
}

DEVICE void syncBlock() { __syncthreads(); }

// The value that another lane of the warp holds. All 32 lanes must call it.
template <class T>
DEVICE T shuffle(T value, int lane) {
  return __shfl_sync(~0u, value, lane);
}

DEVICE unsigned ballot(bool holds) { return __ballot_sync(~0u, holds); }

DEVICE float fastExp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

DEVICE float fastReciprocal(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// Two bfloat16, rounded to nearest even.
DEVICE unsigned packHalves(float low, float high) {
  unsigned both;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(both) : "f"(high), "f"(low));
  return both;
}

DEVICE unsigned sharedAddress(const void* pointer) { return unsigned(__cvta_generic_to_shared(pointer)); }

// Starts to copy 16 bytes into shared memory. Unless `valid`, it writes zeros and reads nothing.
DEVICE void startCopy(void* to, const void* from, bool valid) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(sharedAddress(to)), "l"(from), "r"(valid ? 16 : 0)
               : "memory");
}

DEVICE void commitCopies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Waits until no more than `Pending` of this thread's committed groups are under way.
template <int Pending>
DEVICE void awaitCopies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

// Four 8 by 8 matrices of halves. Lane l gives row l % 8 of matrix l / 8, and gets row l / 4 of each, from column
// 2 (l % 4) on.
template <bool Transposed>
DEVICE void loadMatrices(unsigned (&m)[4], const void* row) {
  if constexpr (Transposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(m[0]), "=r"(m[1]), "=r"(m[2]), "=r"(m[3])
                 : "r"(sharedAddress(row))
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(m[0]), "=r"(m[1]), "=r"(m[2]), "=r"(m[3])
                 : "r"(sharedAddress(row))
                 : "memory");
  }
}

// c[16][8] += a[16][16] b[16][8], on tensor cores. tiles.h gives the layouts.
DEVICE void multiplyHalves(float (&c)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}
