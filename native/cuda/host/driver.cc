// The CUDA addon's entry point, and the driver: memory, copies, launches and graphs. src/device/cuda/addon.ts declares
// it.
#include <algorithm>
#include <cstring>
#include <map>
#include <vector>

#include "host.h"

namespace rlr {

Handle stream;

namespace {

RLR_DRIVER_CALLS(RLR_DECLARE)

Handle pool, stopwatch[2];

void check(int status) {
  if (status == 0) return;
  const char* text = nullptr;
  cuGetErrorString(status, &text);
  throw std::runtime_error(std::string(text ? text : "unknown error") + " (CUDA error " + std::to_string(status) + ")");
}

// Host memory that the GPU copies to or from while the host goes on. The event marks its latest copy.
struct Pinned {
  void* data;
  size_t size;
  Handle event;

  explicit Pinned(size_t bytes) : size(bytes) {
    check(cuMemHostAlloc(&data, size, 0));
    check(cuEventCreate(&event, 0));
  }
};

// Uploads pass through these in turn.
constexpr size_t kStagingBytes = 4 << 20, kStagingCount = 4;
std::vector<Pinned> staging;
size_t currentStaging = 0, stagedBytes = 0;
std::multimap<size_t, Pinned*> idleReads;

int openDriver(std::string path) {
  void* library = openLibrary(path);
  int version = 0;
  check(reinterpret_cast<int (*)(int*)>(findSymbol(library, "cuDriverGetVersion"))(&version));
  // An older driver lacks some calls. The caller refuses it by its version.
  if (version < 12000) return version;
  RLR_DRIVER_CALLS(RLR_FIND)
  check(cuInit(0));
  return version;
}

std::string gpuName() {
  char name[256];
  check(cuDeviceGetName(name, sizeof name, 0));
  return name;
}

int capability() {
  int major, minor;
  check(cuDeviceGetAttribute(&major, kCapabilityMajor, 0));
  check(cuDeviceGetAttribute(&minor, kCapabilityMinor, 0));
  return 10 * major + minor;
}

void openContext() {
  if (stream) return;
  Handle context;
  check(cuDevicePrimaryCtxRetain(&context, 0));
  check(cuCtxSetCurrent(context));
  // Freed memory stays with the pool, so that a step allocates nothing from the driver.
  uint64_t everything = UINT64_MAX;
  check(cuDeviceGetDefaultMemPool(&pool, 0));
  check(cuMemPoolSetAttribute(pool, kReleaseThreshold, &everything));
  for (Handle& event : stopwatch) check(cuEventCreate(&event, 0));
  while (staging.size() < kStagingCount) staging.emplace_back(kStagingBytes);
  check(cuStreamCreate(&stream, 1));
}

size_t memoryBytes(bool onlyFree) {
  size_t free, total;
  check(cuMemGetInfo_v2(&free, &total));
  return onlyFree ? free : total;
}

void synchronize() { check(cuStreamSynchronize(stream)); }

// Returns unused memory to the driver, which needs some of its own for kernels and graphs.
void trim() {
  synchronize();
  check(cuMemPoolTrimTo(pool, 0));
}

template <class Call>
int withRoom(Call call) {
  const int status = call();
  if (status != kOutOfMemory) return status;
  trim();
  return call();
}

Address allocate(size_t bytes) {
  Address address;
  const int status = withRoom([&] { return cuMemAllocAsync(&address, bytes, stream); });
  if (status == kOutOfMemory) return 0;
  check(status);
  return address;
}

void release(Address address) { check(cuMemFreeAsync(address, stream)); }
void clear(Address address, size_t bytes) { check(cuMemsetD8Async(address, 0, bytes, stream)); }
void copy(Address to, Address from, size_t bytes) { check(cuMemcpyDtoDAsync_v2(to, from, bytes, stream)); }

void upload(Address to, Bytes from) {
  for (size_t done = 0; done < from.size;) {
    if (stagedBytes == kStagingBytes) {
      check(cuEventRecord(staging[currentStaging].event, stream));
      currentStaging = (currentStaging + 1) % kStagingCount;
      check(cuEventSynchronize(staging[currentStaging].event));
      stagedBytes = 0;
    }
    const size_t bytes = std::min(from.size - done, kStagingBytes - stagedBytes);
    char* place = static_cast<char*>(staging[currentStaging].data) + stagedBytes;
    std::memcpy(place, from.data + done, bytes);
    check(cuMemcpyHtoDAsync_v2(to + done, place, bytes, stream));
    stagedBytes += (bytes + 255) / 256 * 256;
    done += bytes;
  }
}

void readNow(Bytes to, Address from) {
  check(cuMemcpyDtoHAsync_v2(to.data, from, to.size, stream));
  synchronize();
}

Pinned* startRead(Address from, size_t bytes) {
  size_t size = 4096;
  while (size < bytes) size *= 2;
  const auto idle = idleReads.find(size);
  Pinned* read = idle == idleReads.end() ? new Pinned(size) : idleReads.extract(idle).mapped();
  check(cuMemcpyDtoHAsync_v2(read->data, from, bytes, stream));
  check(cuEventRecord(read->event, stream));
  return read;
}

bool finishRead(Pinned* read, Bytes to) {
  const int status = cuEventQuery(read->event);
  if (status == kNotReady) return false;
  check(status);
  std::memcpy(to.data, read->data, std::min(to.size, read->size));
  idleReads.emplace(read->size, read);
  return true;
}

void startStopwatch() { check(cuEventRecord(stopwatch[0], stream)); }

float stopStopwatch() {
  float milliseconds;
  check(cuEventRecord(stopwatch[1], stream));
  check(cuEventSynchronize(stopwatch[1]));
  check(cuEventElapsedTime(&milliseconds, stopwatch[0], stopwatch[1]));
  return milliseconds;
}

Handle loadModule(std::string path) {
  Handle module;
  check(cuModuleLoad(&module, path.c_str()));
  return module;
}

struct Kernel {
  Handle function;
  std::string kinds;  // of its arguments: p for a pointer, i for an int, f for a float and d for a double
  bool overlaps;
  unsigned launch[2];  // threads, and bytes of shared memory
};

Kernel* findKernel(Handle module, std::string name, std::string kinds, bool overlaps) {
  Kernel kernel{nullptr, kinds, overlaps, {}};
  Address launch;
  check(cuModuleGetFunction(&kernel.function, module, name.c_str()));
  check(cuModuleGetGlobal_v2(&launch, nullptr, module, (name + "Launch").c_str()));
  readNow({reinterpret_cast<char*>(kernel.launch), sizeof kernel.launch}, launch);
  check(cuFuncSetAttribute(kernel.function, kMostSharedBytes, kernel.launch[1]));
  return new Kernel(kernel);
}

// `call` is float64: the grid's three sizes, then the arguments.
void launch(Kernel* kernel, Bytes call) {
  constexpr size_t kMostArguments = 32;
  const double* numbers = reinterpret_cast<const double*>(call.data);
  const size_t count = kernel->kinds.size();
  if (count > kMostArguments || call.size < (3 + count) * sizeof(double))
    throw std::runtime_error("too many arguments");
  union {
    Address p;
    int i;
    float f;
    double d;
  } values[kMostArguments];
  void* pointers[kMostArguments];
  for (size_t at = 0; at < count; at++) {
    const char kind = kernel->kinds[at];
    if (kind == 'p') values[at].p = numbers[3 + at];
    if (kind == 'i') values[at].i = numbers[3 + at];
    if (kind == 'f') values[at].f = numbers[3 + at];
    if (kind == 'd') values[at].d = numbers[3 + at];
    pointers[at] = values + at;
  }
  LaunchAttribute overlap{kOverlapsEarlierKernel, 0, {1}};
  LaunchConfig config{{}, {kernel->launch[0], 1, 1}, kernel->launch[1], stream, &overlap, kernel->overlaps};
  std::copy_n(numbers, 3, config.grid);
  check(withRoom([&] { return cuLaunchKernelEx(&config, kernel->function, pointers, nullptr); }));
}

// In the relaxed mode, since a library may set itself up meanwhile.
void beginGraph() { check(cuStreamBeginCapture_v2(stream, 2)); }

Handle endGraph() {
  Handle recorded, graph;
  check(cuStreamEndCapture(stream, &recorded));
  const int status = withRoom([&] { return cuGraphInstantiateWithFlags(&graph, recorded, 0); });
  cuGraphDestroy(recorded);
  check(status);
  return graph;
}

void abandonGraph() {
  Handle recorded;
  if (cuStreamEndCapture(stream, &recorded) == 0) cuGraphDestroy(recorded);
}

void launchGraph(Handle graph) { check(cuGraphLaunch(graph, stream)); }
void releaseGraph(Handle graph) { check(cuGraphExecDestroy(graph)); }

Napi::Object initialise(Napi::Env, Napi::Object exports) {
  RLR_EXPORT(openDriver), RLR_EXPORT(gpuName), RLR_EXPORT(capability), RLR_EXPORT(openContext);
  RLR_EXPORT(memoryBytes), RLR_EXPORT(allocate), RLR_EXPORT(release), RLR_EXPORT(trim);
  RLR_EXPORT(clear), RLR_EXPORT(copy), RLR_EXPORT(upload);
  RLR_EXPORT(readNow), RLR_EXPORT(startRead), RLR_EXPORT(finishRead);
  RLR_EXPORT(startStopwatch), RLR_EXPORT(stopStopwatch);
  RLR_EXPORT(loadModule), RLR_EXPORT(findKernel), RLR_EXPORT(launch);
  RLR_EXPORT(beginGraph), RLR_EXPORT(endGraph), RLR_EXPORT(abandonGraph);
  RLR_EXPORT(launchGraph), RLR_EXPORT(releaseGraph);
  exportNccl(exports);
  exportProducts(exports);
  exportCompiler(exports);
  return exports;
}

}  // namespace

bool isStreamIdle() {
  const int status = cuStreamQuery(stream);
  if (status != kNotReady) check(status);
  return status == 0;
}

NODE_API_MODULE(cuda, initialise)

}  // namespace rlr
