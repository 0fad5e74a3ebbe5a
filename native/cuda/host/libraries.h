// The parts of NVIDIA's C interfaces that rlr calls, declared here so that building it needs no CUDA. They are the same
// in CUDA 12 and 13. The emulator implements all lists but the compiler's.
#pragma once

#include <cstddef>
#include <cstdint>

typedef void* Handle;
typedef uint64_t Address;

constexpr int kOutOfMemory = 2, kNotReady = 600;
constexpr int kFloat32 = 0, kBfloat16 = 14;

struct LaunchAttribute {
  int id, padding;
  int value[16];
};

struct LaunchConfig {
  unsigned grid[3], block[3], sharedBytes;
  Handle stream;
  LaunchAttribute* attributes;
  unsigned attributeCount;
};

struct Algorithm {
  uint64_t data[8];
};

struct Heuristic {
  Algorithm algorithm;
  size_t workspaceBytes;
  int status;
  float waves;
  int reserved[4];
};

struct NcclId {
  char bytes[128];
};

// Attributes, by their numbers in cuda.h and cublasLt.h.
enum { kCapabilityMajor = 75, kCapabilityMinor = 76 };
enum { kReleaseThreshold = 4 };
enum { kMostSharedBytes = 8, kOverlapsEarlierKernel = 6 };
enum { kTransposeFirst = 3, kTransposeSecond = 4, kEpilogue = 7, kBiasPointer = 8, kBiasEpilogue = 4 };
enum { kMostWorkspace = 1, kReductions = 3, kReduceInFloat32 = 2 };
// From nccl.h.
enum { kNcclBytes = 1, kNcclFloat32 = 7, kNcclSum = 0 };

// Each returns 0 or an error's number.
#define RLR_DRIVER_CALLS(X)                                           \
  X(cuInit, unsigned)                                                 \
  X(cuDriverGetVersion, int*)                                         \
  X(cuGetErrorString, int, const char**)                              \
  X(cuDeviceGetName, char*, int, int)                                 \
  X(cuDeviceGetAttribute, int*, int, int)                             \
  X(cuDevicePrimaryCtxRetain, Handle*, int)                           \
  X(cuCtxSetCurrent, Handle)                                          \
  X(cuDeviceGetDefaultMemPool, Handle*, int)                          \
  X(cuMemPoolSetAttribute, Handle, int, void*)                        \
  X(cuMemGetInfo_v2, size_t*, size_t*)                                \
  X(cuMemAllocAsync, Address*, size_t, Handle)                        \
  X(cuMemFreeAsync, Address, Handle)                                  \
  X(cuMemPoolTrimTo, Handle, size_t)                                  \
  X(cuMemHostAlloc, void**, size_t, unsigned)                         \
  X(cuMemsetD8Async, Address, unsigned char, size_t, Handle)          \
  X(cuMemcpyHtoDAsync_v2, Address, const void*, size_t, Handle)       \
  X(cuMemcpyDtoHAsync_v2, void*, Address, size_t, Handle)             \
  X(cuMemcpyDtoDAsync_v2, Address, Address, size_t, Handle)           \
  X(cuStreamCreate, Handle*, unsigned)                                \
  X(cuStreamSynchronize, Handle)                                      \
  X(cuStreamQuery, Handle)                                            \
  X(cuEventCreate, Handle*, unsigned)                                 \
  X(cuEventRecord, Handle, Handle)                                    \
  X(cuEventQuery, Handle)                                             \
  X(cuEventSynchronize, Handle)                                       \
  X(cuEventElapsedTime, float*, Handle, Handle)                       \
  X(cuModuleLoad, Handle*, const char*)                               \
  X(cuModuleGetFunction, Handle*, Handle, const char*)                \
  X(cuModuleGetGlobal_v2, Address*, size_t*, Handle, const char*)     \
  X(cuFuncSetAttribute, Handle, int, int)                             \
  X(cuLaunchKernelEx, const LaunchConfig*, Handle, void**, void**)    \
  X(cuStreamBeginCapture_v2, Handle, int)                             \
  X(cuStreamEndCapture, Handle, Handle*)                              \
  X(cuGraphInstantiateWithFlags, Handle*, Handle, unsigned long long) \
  X(cuGraphLaunch, Handle, Handle)                                    \
  X(cuGraphDestroy, Handle)                                           \
  X(cuGraphExecDestroy, Handle)

#define RLR_PRODUCT_CALLS(X)                                                                                       \
  X(cublasLtGetVersion)                                                                                            \
  X(cublasLtCreate, Handle*)                                                                                       \
  X(cublasLtMatmulDescCreate, Handle*, int, int)                                                                   \
  X(cublasLtMatmulDescSetAttribute, Handle, int, const void*, size_t)                                              \
  X(cublasLtMatmulDescDestroy, Handle)                                                                             \
  X(cublasLtMatrixLayoutCreate, Handle*, int, uint64_t, uint64_t, int64_t)                                         \
  X(cublasLtMatrixLayoutDestroy, Handle)                                                                           \
  X(cublasLtMatmulPreferenceCreate, Handle*)                                                                       \
  X(cublasLtMatmulPreferenceSetAttribute, Handle, int, const void*, size_t)                                        \
  X(cublasLtMatmulPreferenceDestroy, Handle)                                                                       \
  X(cublasLtMatmulAlgoGetHeuristic, Handle, Handle, Handle, Handle, Handle, Handle, Handle, int, Heuristic*, int*) \
  X(cublasLtMatmul, Handle, Handle, const void*, Address, Handle, Address, Handle, const void*, Address, Handle,   \
    Address, Handle, const Algorithm*, Address, size_t, Handle)

// Besides these, ncclGetErrorString returns a text.
#define RLR_NCCL_CALLS(X)                                                \
  X(ncclGetVersion, int*)                                                \
  X(ncclGetUniqueId, NcclId*)                                            \
  X(ncclCommInitRank, Handle*, int, NcclId, int)                         \
  X(ncclCommGetAsyncError, Handle, int*)                                 \
  X(ncclGroupStart)                                                      \
  X(ncclGroupEnd)                                                        \
  X(ncclAllReduce, const void*, void*, size_t, int, int, Handle, Handle) \
  X(ncclBroadcast, const void*, void*, size_t, int, int, Handle, Handle)

#define RLR_COMPILER_CALLS(X)                                                                           \
  X(nvrtcCreateProgram, Handle*, const char*, const char*, int, const char* const*, const char* const*) \
  X(nvrtcCompileProgram, Handle, int, const char* const*)                                               \
  X(nvrtcGetProgramLogSize, Handle, size_t*)                                                            \
  X(nvrtcGetProgramLog, Handle, char*)                                                                  \
  X(nvrtcGetCUBINSize, Handle, size_t*)                                                                 \
  X(nvrtcGetCUBIN, Handle, char*)                                                                       \
  X(nvrtcDestroyProgram, Handle*)
