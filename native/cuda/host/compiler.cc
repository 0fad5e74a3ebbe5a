// Compiles kernels with NVRTC, off the main thread. It needs no driver and no GPU.
#include <vector>

#include "host.h"

namespace rlr {
namespace {

RLR_COMPILER_CALLS(RLR_DECLARE)

// NVRTC looks for its builtins by name alone, and finds them only if they are open already.
void openCompiler(std::string builtins, std::string path) {
  openLibrary(builtins);
  void* library = openLibrary(path);
  RLR_COMPILER_CALLS(RLR_FIND)
}

class Compilation : public Napi::AsyncWorker {
 public:
  Napi::Promise::Deferred done;

  Compilation(std::string source, Napi::Array options)
      : AsyncWorker(options.Env()), done(options.Env()), source_(source) {
    for (uint32_t at = 0; at < options.Length(); at++) options_.push_back(fromValue<std::string>(options[at]));
  }

  void Execute() override {
    std::vector<const char*> options;
    for (const std::string& option : options_) options.push_back(option.c_str());
    Handle program;
    if (nvrtcCreateProgram(&program, source_.c_str(), "rlr.cu", 0, nullptr, nullptr))
      return SetError("NVRTC did not start");
    const int status = nvrtcCompileProgram(program, options.size(), options.data());
    log_ = fetch(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog).c_str();
    if (status == 0) binary_ = fetch(program, nvrtcGetCUBINSize, nvrtcGetCUBIN);
    if (binary_.empty()) SetError(log_.empty() ? "NVRTC failed with status " + std::to_string(status) : log_);
    nvrtcDestroyProgram(&program);
  }

  void OnOK() override {
    Napi::Object result = Napi::Object::New(Env());
    result.Set("binary", Napi::Buffer<char>::Copy(Env(), binary_.data(), binary_.size()));
    result.Set("log", log_);
    done.Resolve(result);
  }

  void OnError(const Napi::Error& error) override { done.Reject(error.Value()); }

 private:
  static std::string fetch(Handle program, int (*measure)(Handle, size_t*), int (*read)(Handle, char*)) {
    size_t size = 0;
    measure(program, &size);
    std::string bytes(size, '\0');
    return read(program, bytes.data()) == 0 ? bytes : "";
  }

  std::string source_, log_, binary_;
  std::vector<std::string> options_;
};

Napi::Promise compile(std::string source, Napi::Array options) {
  auto* compilation = new Compilation(source, options);
  compilation->Queue();
  return compilation->done.Promise();
}

}  // namespace

void exportCompiler(Napi::Object exports) { RLR_EXPORT(openCompiler), RLR_EXPORT(compile); }

}  // namespace rlr
