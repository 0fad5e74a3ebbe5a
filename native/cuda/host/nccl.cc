// NCCL, with one communicator for the process. Its collectives go down the stream, like all other work.
#include <chrono>
#include <thread>

#include "host.h"

namespace rlr {
namespace {

RLR_NCCL_CALLS(RLR_DECLARE)
const char* (*ncclGetErrorString)(int);

Handle communicator;

void check(int status) {
  if (status != 0) throw std::runtime_error(ncclGetErrorString(status));
}

int openNccl(std::string path) {
  void* library = openLibrary(path);
  RLR_NCCL_CALLS(RLR_FIND)
  RLR_FIND(ncclGetErrorString)
  int version;
  check(ncclGetVersion(&version));
  return version;
}

NcclId* idIn(Bytes bytes) {
  if (bytes.size != sizeof(NcclId)) throw std::runtime_error("an id has 128 bytes");
  return reinterpret_cast<NcclId*>(bytes.data);
}

void makeNcclId(Bytes id) { check(ncclGetUniqueId(idIn(id))); }
void joinNccl(Bytes id, int rank, int ranks) { check(ncclCommInitRank(&communicator, ranks, *idIn(id), rank)); }

// `calls` is float64, three numbers each: an address, its bytes, and the rank to copy from, or -1 to sum float32.
void runNccl(Bytes calls, double patienceSeconds) {
  const double* numbers = reinterpret_cast<const double*>(calls.data);
  check(ncclGroupStart());
  for (size_t at = 0; at + 3 <= calls.size / sizeof(double); at += 3) {
    void* data = reinterpret_cast<void*>(Address(numbers[at]));
    const size_t bytes = numbers[at + 1];
    const int root = numbers[at + 2];
    check(root < 0 ? ncclAllReduce(data, data, bytes / sizeof(float), kNcclFloat32, kNcclSum, communicator, stream)
                   : ncclBroadcast(data, data, bytes, kNcclBytes, root, communicator, stream));
  }
  check(ncclGroupEnd());
  // After a fault of the network the stream waits for ever, and only the communicator tells.
  for (const auto start = std::chrono::steady_clock::now(); !isStreamIdle();) {
    int status;
    check(ncclCommGetAsyncError(communicator, &status));
    check(status);
    const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - start;
    if (waited.count() > patienceSeconds) throw std::runtime_error("the other GPUs did not answer");
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
}

}  // namespace

void exportNccl(Napi::Object exports) {
  RLR_EXPORT(openNccl), RLR_EXPORT(makeNcclId), RLR_EXPORT(joinNccl), RLR_EXPORT(runNccl);
}

}  // namespace rlr
