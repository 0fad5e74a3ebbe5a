// The addon's entry point. src/device/native.ts declares what it exports.
#include <cstdlib>
#include <mutex>

#include "../pool.h"
#include "arguments.h"

namespace rlr {
namespace {

std::mutex callMutex;

void setThreads(Arguments& in) { setThreadCount(in.integer("threads", 1, kMostThreads)); }

Napi::Value allocate(Arguments& in) {
  const size_t count = in.integer("floats", 1, INT32_MAX);
  const auto release = [](Napi::Env, void* data) { std::free(data); };
  const auto buffer = Napi::ArrayBuffer::New(in.env(), allocateFloats(count), count * sizeof(float), release);
  return Napi::Float32Array::New(in.env(), count, buffer, 0);
}

Napi::Object kernelsObject(Napi::Env env, const Kernels* kernels) {
  Napi::Object object = Napi::Object::New(env);
  object.Set("arithmetic", kernels->arithmetic);
  Exporter exporter(object, kernels);
  exportLayers(exporter);
  exportAttention(exporter);
  exportRecurrent(exporter);
  exportDeltaRule(exporter);
  exportExperts(exporter);
  exportHead(exporter);
  exportOptimizer(exporter);
  return object;
}

}  // namespace

Exporter::Exclusive::Exclusive() { callMutex.lock(); }
Exporter::Exclusive::~Exclusive() { callMutex.unlock(); }

}  // namespace rlr

static Napi::Object initialise(Napi::Env env, Napi::Object exports) {
  Napi::Array sets = Napi::Array::New(env);
  for (auto set = rlr::availableInstructionSets(); *set; set++) {
    Napi::Object entry = Napi::Object::New(env);
    entry.Set("name", (*set)->name);
    entry.Set("float32", rlr::kernelsObject(env, (*set)->float32));
    entry.Set("mixed", rlr::kernelsObject(env, (*set)->mixed));
    sets.Set(sets.Length(), entry);
  }
  exports.Set("instructionSets", sets);
  exports.Set("pageTokens", rlr::kPageTokens);

  rlr::Exporter exporter(exports);
  exporter.add("setThreads", rlr::setThreads);
  exporter.add("allocate", rlr::allocate);
  rlr::exportPolicy(exporter);
  return exports;
}

NODE_API_MODULE(rlr, initialise)
