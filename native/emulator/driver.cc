// A CUDA driver whose GPU is this process. RLR_EMULATE_MEMORY sets its bytes.
#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "stream.h"
#include "threads.h"

namespace {

constexpr int kInvalid = 1, kNotFound = 500, kNotWhileRecording = 900;
// The least of any GPU from Ampere on.
constexpr unsigned kSharedBytes = 99 << 10;

typedef std::vector<std::function<void()>> Graph;

struct Function {
  void (*entry)(void**);
  int argumentCount;
};

Graph* recording;
std::unordered_map<Address, size_t> allocations;
size_t usedBytes;

size_t totalBytes() { return getenv("RLR_EMULATE_MEMORY") ? atof(getenv("RLR_EMULATE_MEMORY")) : 8e9; }
int unlessRecording() { return recording ? kNotWhileRecording : 0; }

template <class T>
int give(T* result, T value) {
  *result = value;
  return 0;
}

int giveHandle(Handle* handle) { return give<Handle>(handle, &allocations); }

}  // namespace

int enqueue(std::function<void()> work) {
  recording ? recording->push_back(work) : work();
  return 0;
}

int cuInit(unsigned) { return 0; }
int cuDriverGetVersion(int* version) { return give(version, 13000); }
int cuGetErrorString(int, const char** text) { return give(text, "the emulator refused a call"); }
int cuDeviceGetName(char* name, int size, int) { return strncpy(name, "emulator", size), 0; }
int cuDeviceGetAttribute(int* value, int attribute, int) { return give(value, attribute == kCapabilityMajor ? 8 : 0); }
int cuDevicePrimaryCtxRetain(Handle* context, int) { return giveHandle(context); }
int cuCtxSetCurrent(Handle) { return 0; }
int cuDeviceGetDefaultMemPool(Handle* pool, int) { return giveHandle(pool); }
int cuMemPoolSetAttribute(Handle, int, void*) { return 0; }
int cuMemPoolTrimTo(Handle, size_t) { return 0; }
int cuMemGetInfo_v2(size_t* free, size_t* total) { return give(total, totalBytes()), give(free, *total - usedBytes); }

// Exactly as large as was asked, for AddressSanitizer, and full of NaN.
int cuMemAllocAsync(Address* address, size_t bytes, Handle) {
  if (recording || bytes == 0) return recording ? kNotWhileRecording : kInvalid;
  if (usedBytes + bytes > totalBytes()) return kOutOfMemory;
  *address = reinterpret_cast<Address>(memset(malloc(bytes), -1, bytes));
  usedBytes += allocations[*address] = bytes;
  return 0;
}

int cuMemFreeAsync(Address address, Handle) {
  if (recording || !allocations.contains(address)) return recording ? kNotWhileRecording : kInvalid;
  usedBytes -= allocations.extract(address).mapped();
  return free(at(address)), 0;
}

int cuMemHostAlloc(void** data, size_t bytes, unsigned) { return give(data, malloc(bytes)); }

int cuMemsetD8Async(Address to, unsigned char value, size_t bytes, Handle) {
  return enqueue([=] { memset(at(to), value, bytes); });
}

int cuMemcpyDtoDAsync_v2(Address to, Address from, size_t bytes, Handle) {
  return enqueue([=] { memcpy(at(to), at(from), bytes); });
}

// A graph could hold these two, but would replay them on host memory that has since been put to other use.
int cuMemcpyHtoDAsync_v2(Address to, const void* from, size_t bytes, Handle) {
  return memcpy(at(to), from, bytes), unlessRecording();
}

int cuMemcpyDtoHAsync_v2(void* to, Address from, size_t bytes, Handle) {
  return memcpy(to, at(from), bytes), unlessRecording();
}

int cuStreamCreate(Handle* stream, unsigned) { return giveHandle(stream); }
int cuStreamSynchronize(Handle) { return unlessRecording(); }
int cuStreamQuery(Handle) { return unlessRecording(); }

// An event is not ready when it is first asked, so that callers wait as they would for a GPU.
int cuEventCreate(Handle* event, unsigned) { return give<Handle>(event, new bool(false)); }
int cuEventRecord(Handle event, Handle) { return give(static_cast<bool*>(event), true), unlessRecording(); }
int cuEventQuery(Handle event) { return std::exchange(*static_cast<bool*>(event), false) ? kNotReady : 0; }
int cuEventSynchronize(Handle) { return unlessRecording(); }
int cuEventElapsedTime(float* milliseconds, Handle, Handle) { return give(milliseconds, 0.0f); }

int cuModuleLoad(Handle* module, const char* path) { return (*module = dlopen(path, RTLD_NOW)) ? 0 : kNotFound; }

int cuModuleGetFunction(Handle* function, Handle module, const char* name) {
  const auto find = [&](const char* suffix) { return dlsym(module, (std::string(name) + suffix).c_str()); };
  if (!find("Entry")) return kNotFound;
  return give<Handle>(
      function, new Function{reinterpret_cast<void (*)(void**)>(find("Entry")), *static_cast<int*>(find("Arguments"))});
}

int cuModuleGetGlobal_v2(Address* address, size_t*, Handle module, const char* name) {
  return (*address = reinterpret_cast<Address>(dlsym(module, name))) ? 0 : kNotFound;
}

int cuFuncSetAttribute(Handle, int, int bytes) { return unsigned(bytes) <= kSharedBytes ? 0 : kInvalid; }

int cuLaunchKernelEx(const LaunchConfig* config, Handle handle, void** arguments, void**) {
  const Function function = *static_cast<Function*>(handle);
  const Extent grid{config->grid[0], config->grid[1], config->grid[2]};
  if (!grid.x || !grid.y || !grid.z || grid.y > 65535 || grid.z > 65535) return kInvalid;
  std::vector<uint64_t> values(function.argumentCount);
  for (size_t index = 0; index < values.size(); index++) memcpy(&values[index], arguments[index], sizeof(uint64_t));
  return enqueue([=, threads = config->block[0], sharedBytes = config->sharedBytes]() mutable {
    std::vector<void*> pointers;
    for (uint64_t& value : values) pointers.push_back(&value);
    emulator::runGrid(function.entry, pointers.data(), grid, threads, sharedBytes);
  });
}

int cuStreamBeginCapture_v2(Handle, int) { return recording ? kNotWhileRecording : give(&recording, new Graph); }
int cuStreamEndCapture(Handle, Handle* graph) { return give<Handle>(graph, std::exchange(recording, nullptr)); }

int cuGraphInstantiateWithFlags(Handle* graph, Handle recorded, unsigned long long) {
  return give<Handle>(graph, new Graph(*static_cast<Graph*>(recorded)));
}

int cuGraphLaunch(Handle graph, Handle) {
  for (const auto& work : *static_cast<Graph*>(graph)) work();
  return unlessRecording();
}

int cuGraphDestroy(Handle graph) { return delete static_cast<Graph*>(graph), 0; }
int cuGraphExecDestroy(Handle graph) { return cuGraphDestroy(graph); }
