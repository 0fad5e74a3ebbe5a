// The MPI calls that src/mpi/addon.ts declares. It is compiled on first use, against the MPI that is installed.
#include <mpi.h>
#include <napi.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <list>
#include <thread>
#include <vector>

#include "watch.h"

namespace rlr {
namespace {

using Clock = std::chrono::steady_clock;
using Call = const Napi::CallbackInfo&;

// A piece stays in cache while it is summed, and MPI's own scratch stays small.
constexpr size_t kPieceFloats = 1 << 18;
// Letters have the tag 0.
constexpr int kValuesTag = 1;
constexpr auto kSpin = std::chrono::microseconds(200);
constexpr auto kNap = std::chrono::microseconds(50);

struct Letter {
  int peer;
  std::vector<char> bytes;
  MPI_Request request = MPI_REQUEST_NULL;
};

std::list<Letter> outbox, inbox;
// Never freed: its thread may outlive the static destructors.
Watch* watch = nullptr;

void check(Call call, int code) {
  if (code == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(code, text, &length);
  throw Napi::Error::New(call.Env(), std::string(text, length));
}

bool isDone(Call call, MPI_Request& request) {
  int done = 0;
  check(call, MPI_Test(&request, &done, MPI_STATUS_IGNORE));
  return done;
}

// MPI's own waits spin, which takes the core from whoever is being waited for.
template <class Condition>
void waitUntil(Condition condition) {
  for (const auto start = Clock::now(); !condition();) {
    if (Clock::now() - start > kSpin) std::this_thread::sleep_for(kNap);
  }
}

void exchangeLetters(Call call) {
  outbox.remove_if([&](Letter& letter) { return isDone(call, letter.request); });
  // A probe that finds nothing then reads the network, so only the second in a row shows that nothing has come.
  for (int misses = 0; misses < 2;) {
    int found = 0, size = 0;
    MPI_Message message;
    MPI_Status status;
    check(call, MPI_Improbe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, &message, &status));
    misses = found ? 0 : misses + 1;
    if (!found) continue;
    MPI_Get_count(&status, MPI_BYTE, &size);
    Letter& letter = inbox.emplace_back(Letter{status.MPI_SOURCE, std::vector<char>(size)});
    check(call, MPI_Imrecv(letter.bytes.data(), size, MPI_BYTE, &message, &letter.request));
  }
}

Napi::Value start(Call call) {
  int threading = 0, rank = 0, size = 0;
  check(call, MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &threading));
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (threading == MPI_THREAD_MULTIPLE) watch = new Watch(rank, size, call[0].As<Napi::Number>());
  auto world = Napi::Object::New(call.Env());
  world["rank"] = rank;
  world["size"] = size;
  return world;
}

void finish(Call call) {
  if (watch) watch->stop();
  check(call, MPI_Finalize());
}

void setLastWords(Call call) {
  if (watch) watch->setLastWords(call[0].As<Napi::Number>(), call[1].As<Napi::String>());
}

void send(Call call) {
  const auto bytes = call[1].As<Napi::Buffer<char>>();
  if (bytes.Length() > INT_MAX) throw Napi::Error::New(call.Env(), "a message is larger than 2 GB");
  Letter& letter =
      outbox.emplace_back(Letter{call[0].As<Napi::Number>(), {bytes.Data(), bytes.Data() + bytes.Length()}});
  check(call,
        MPI_Isend(letter.bytes.data(), letter.bytes.size(), MPI_BYTE, letter.peer, 0, MPI_COMM_WORLD, &letter.request));
}

void flush(Call call) {
  waitUntil([&] {
    exchangeLetters(call);
    return outbox.empty();
  });
}

Napi::Value receive(Call call) {
  exchangeLetters(call);
  if (inbox.empty()) return call.Env().Undefined();
  Letter& letter = inbox.front();
  for (const auto start = Clock::now(); !isDone(call, letter.request);) {
    if (Clock::now() - start > kSpin) return call.Env().Undefined();
  }
  auto result = Napi::Object::New(call.Env());
  result["from"] = letter.peer;
  result["bytes"] = Napi::Buffer<char>::Copy(call.Env(), letter.bytes.data(), letter.bytes.size());
  inbox.pop_front();
  return result;
}

void barrier(Call call) {
  MPI_Request everyone;
  check(call, MPI_Ibarrier(MPI_COMM_WORLD, &everyone));
  waitUntil([&] { return isDone(call, everyone); });
}

template <class Collective>
void inPieces(Call call, Collective collective) {
  barrier(call);
  auto values = call[0].As<Napi::Float32Array>();
  for (size_t at = 0; at < values.ElementLength(); at += kPieceFloats) {
    check(call, collective(values.Data() + at, std::min(kPieceFloats, values.ElementLength() - at)));
  }
}

void broadcast(Call call) {
  inPieces(call, [](float* piece, int count) { return MPI_Bcast(piece, count, MPI_FLOAT, 0, MPI_COMM_WORLD); });
}

void sum(Call call) {
  inPieces(call, [](float* piece, int count) {
    return MPI_Allreduce(MPI_IN_PLACE, piece, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  });
}

void gather(Call call) {
  auto values = call[0].As<Napi::TypedArray>();
  const auto starts = call[1].As<Napi::Int32Array>();
  std::vector<int> counts;
  for (size_t rank = 1; rank < starts.ElementLength(); rank++) counts.push_back(starts[rank] - starts[rank - 1]);
  char* data = static_cast<char*>(values.ArrayBuffer().Data()) + values.ByteOffset();
  const MPI_Datatype type = values.ElementSize() == 2 ? MPI_UINT16_T : MPI_UINT32_T;
  barrier(call);
  check(call, MPI_Allgatherv(MPI_IN_PLACE, 0, type, data, counts.data(), starts.Data(), type, MPI_COMM_WORLD));
}

// An empty message goes first, so that neither side spins while the other is busy.
template <class Start>
void withPeer(Call call, Start start) {
  const int peer = call[0].As<Napi::Number>();
  auto values = call[1].As<Napi::Float32Array>();
  for (const size_t count : {size_t(0), values.ElementLength()}) {
    MPI_Request request;
    check(call, start(values.Data(), count, MPI_FLOAT, peer, kValuesTag, MPI_COMM_WORLD, &request));
    if (count == 0) waitUntil([&] { return isDone(call, request); });
    check(call, MPI_Wait(&request, MPI_STATUS_IGNORE));
  }
}

void sendValues(Call call) { withPeer(call, MPI_Issend); }
void receiveValues(Call call) { withPeer(call, MPI_Irecv); }

Napi::Object initialise(Napi::Env env, Napi::Object exports) {
  exports["start"] = Napi::Function::New(env, start);
  exports["finish"] = Napi::Function::New(env, finish);
  exports["setLastWords"] = Napi::Function::New(env, setLastWords);
  exports["send"] = Napi::Function::New(env, send);
  exports["flush"] = Napi::Function::New(env, flush);
  exports["receive"] = Napi::Function::New(env, receive);
  exports["broadcast"] = Napi::Function::New(env, broadcast);
  exports["sum"] = Napi::Function::New(env, sum);
  exports["barrier"] = Napi::Function::New(env, barrier);
  exports["gather"] = Napi::Function::New(env, gather);
  exports["sendValues"] = Napi::Function::New(env, sendValues);
  exports["receiveValues"] = Napi::Function::New(env, receiveValues);
  return exports;
}

}  // namespace
}  // namespace rlr

using rlr::initialise;
NODE_API_MODULE(rlr_mpi, initialise)
