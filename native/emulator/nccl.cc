// NCCL among emulated GPUs on one machine, through a file that all ranks map. RLR_EMULATE_NCCL plants a fault on GPU 1:
// `absent` refuses to open, `wrong` spoils each sum, and `fail` and `kill` strike within a model's first broadcast.
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

#include "stream.h"

namespace {

constexpr int kSystemError = 2, kInvalidArgument = 4, kInvalidUsage = 5;
constexpr size_t kPieceBytes = 1 << 14, kMostRanks = 16;

struct Board {
  std::atomic<long> arrivals;
  alignas(8) char pieces[kMostRanks][kPieceBytes];
};

struct Communicator {
  Board* board;
  int rank, ranks;
  long meetings = 0;

  void meet() {
    meetings++, board->arrivals++;
    while (board->arrivals < meetings * ranks) usleep(50);
  }
};

int groupDepth;
std::vector<std::function<void()>> group;

bool strikes(const char* fault) {
  const char *planted = getenv("RLR_EMULATE_NCCL"), *gpu = getenv("CUDA_VISIBLE_DEVICES");
  return planted && strcmp(planted, fault) == 0 && gpu && strcmp(gpu, "1") == 0;
}

// Every rank shows the others its bytes, a piece at a time, and `combine` makes its result of all those.
template <class Combine>
int exchange(const void* from, void* to, size_t bytes, Handle handle, Handle stream, Combine combine) {
  if (!handle || !stream || groupDepth == 0) return kInvalidUsage;
  group.push_back([=, &own = *static_cast<Communicator*>(handle)] {
    for (size_t done = 0; done < bytes; done += kPieceBytes) {
      const size_t size = std::min(kPieceBytes, bytes - done);
      memcpy(own.board->pieces[own.rank], static_cast<const char*>(from) + done, size);
      own.meet();
      combine(own, static_cast<char*>(to) + done, size);
      own.meet();
    }
  });
  return 0;
}

}  // namespace

extern "C" const char* ncclGetErrorString(int) { return "the emulator refused a call"; }
int ncclGetVersion(int* version) { return *version = 23203, strikes("absent") ? kSystemError : 0; }
int ncclCommGetAsyncError(Handle, int* status) { return *status = 0; }

// The id is the path of the file.
int ncclGetUniqueId(NcclId* id) {
  snprintf(id->bytes, sizeof id->bytes, "%s/rlr-nccl-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
  const int file = mkstemp(id->bytes);
  return file < 0 || ftruncate(file, sizeof(Board)) || close(file) ? kSystemError : 0;
}

int ncclCommInitRank(Handle* handle, int ranks, NcclId id, int rank) {
  if (rank >= ranks || size_t(ranks) > kMostRanks) return kInvalidArgument;
  const int file = open(id.bytes, O_RDWR);
  void* board = mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (board == MAP_FAILED || close(file)) return kSystemError;
  auto* own = new Communicator{static_cast<Board*>(board), rank, ranks};
  own->meet();
  if (rank == 0) unlink(id.bytes);
  return *handle = own, 0;
}

int ncclGroupStart() { return groupDepth++, 0; }

int ncclGroupEnd() {
  if (--groupDepth == 0)
    for (const auto& work : std::exchange(group, {})) enqueue(work);
  return 0;
}

int ncclAllReduce(const void* from, void* to, size_t count, int type, int operation, Handle handle, Handle stream) {
  if (type != kNcclFloat32 || operation != kNcclSum) return kInvalidArgument;
  return exchange(from, to, count * sizeof(float), handle, stream, [](Communicator& own, char* result, size_t bytes) {
    const float error = strikes("wrong");
    for (size_t index = 0; index < bytes / sizeof(float); index++) {
      float sum = error;
      for (int rank = 0; rank < own.ranks; rank++) sum += reinterpret_cast<float*>(own.board->pieces[rank])[index];
      reinterpret_cast<float*>(result)[index] = sum;
    }
  });
}

int ncclBroadcast(const void* from, void* to, size_t count, int type, int root, Handle handle, Handle stream) {
  if (type != kNcclBytes) return kInvalidArgument;
  if (strikes("kill")) raise(SIGKILL);
  if (strikes("fail")) return kSystemError;
  return exchange(from, to, count, handle, stream, [=](Communicator& own, char* result, size_t bytes) {
    memcpy(result, own.board->pieces[root], bytes);
  });
}
