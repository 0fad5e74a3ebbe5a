// What the files of the CUDA addon share: opening a library, and exporting a C++ function by its signature.
#pragma once

#include <dlfcn.h>
#include <napi.h>

#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

#include "libraries.h"

#define RLR_DECLARE(name, ...) static int (*name)(__VA_ARGS__);
#define RLR_FIND(name, ...) name = reinterpret_cast<decltype(name)>(rlr::findSymbol(library, #name));

namespace rlr {

inline void* openLibrary(const std::string& path) {
  if (void* library = dlopen(path.c_str(), RTLD_NOW)) return library;
  throw std::runtime_error(dlerror());
}

inline void* findSymbol(void* library, const char* name) {
  if (void* symbol = dlsym(library, name)) return symbol;
  throw std::runtime_error(dlerror());
}

// All work goes down this one stream, in order.
extern Handle stream;
bool isStreamIdle();

// The memory of a typed array.
struct Bytes {
  char* data;
  size_t size;
};

template <class T>
T fromValue(Napi::Value value) {
  if constexpr (std::is_same_v<T, std::string>) {
    return value.As<Napi::String>().Utf8Value();
  } else if constexpr (std::is_same_v<T, bool>) {
    return value.As<Napi::Boolean>().Value();
  } else if constexpr (std::is_same_v<T, Bytes>) {
    const auto array = value.As<Napi::TypedArray>();
    return {static_cast<char*>(array.ArrayBuffer().Data()) + array.ByteOffset(), array.ByteLength()};
  } else if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<T>(value.As<Napi::Number>().Int64Value());
  } else if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<T>(value.As<Napi::Number>().DoubleValue());
  } else {
    return value.As<T>();
  }
}

template <class Result, class... Parameters, size_t... At>
Napi::Value callWith(Result (*function)(Parameters...), const Napi::CallbackInfo& info, std::index_sequence<At...>) {
  if constexpr (std::is_void_v<Result>) {
    function(fromValue<Parameters>(info[At])...);
    return info.Env().Undefined();
  } else if constexpr (std::is_pointer_v<Result>) {
    return Napi::Value::From(info.Env(), reinterpret_cast<Address>(function(fromValue<Parameters>(info[At])...)));
  } else {
    return Napi::Value::From(info.Env(), function(fromValue<Parameters>(info[At])...));
  }
}

// Addresses and handles travel as numbers. A C++ exception becomes a JavaScript one.
template <class Result, class... Parameters>
void exportFunction(Napi::Object exports, const char* name, Result (*function)(Parameters...)) {
  const auto call = [function](const Napi::CallbackInfo& info) {
    try {
      return callWith(function, info, std::index_sequence_for<Parameters...>{});
    } catch (const std::runtime_error& error) {
      throw Napi::Error::New(info.Env(), error.what());
    }
  };
  exports.Set(name, Napi::Function::New(exports.Env(), call, name));
}

#define RLR_EXPORT(name) exportFunction(exports, #name, name)

void exportNccl(Napi::Object exports);
void exportProducts(Napi::Object exports);
void exportCompiler(Napi::Object exports);

}  // namespace rlr
