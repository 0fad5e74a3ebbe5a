// Reads a call's arguments in order, and throws unless each has the type and length that the kernel will assume.
#pragma once

#include <napi.h>

#include <stdexcept>
#include <string>

#include "../kernels.h"

namespace rlr {

template <class T>
struct Span {
  T* data;
  size_t length;
};

class Arguments {
 public:
  // Leaves room to round any size up without overflowing an int.
  static constexpr int kLargestSize = 1 << 30;

  Arguments(const Napi::CallbackInfo& info, const Kernels* kernels) : info_(info), kernels_(kernels) {}

  Napi::Env env() const { return info_.Env(); }
  const Kernels& kernels() const { return *kernels_; }

  static void check(bool condition, const char* problem) {
    if (!condition) throw std::invalid_argument(problem);
  }

  double number(const char* name) {
    const Napi::Value value = info_[next_++];
    if (!value.IsNumber()) fail(name, "must be a number");
    return value.As<Napi::Number>().DoubleValue();
  }

  int integer(const char* name, int lowest, int highest) {
    const double value = number(name);
    if (!(value >= lowest && value <= highest) || value != static_cast<int>(value)) {
      fail(name, "must be a whole number from " + std::to_string(lowest) + " to " + std::to_string(highest));
    }
    return static_cast<int>(value);
  }

  int size(const char* name) { return integer(name, 1, kLargestSize); }

  template <class T>
  Span<T> span(const char* name) {
    constexpr auto kWanted = std::is_same_v<T, float>    ? napi_float32_array
                             : std::is_same_v<T, double> ? napi_float64_array
                                                         : napi_int32_array;
    napi_typedarray_type type;
    size_t length = 0;
    void* data = nullptr;
    const auto status = napi_get_typedarray_info(env(), info_[next_++], &type, &length, &data, nullptr, nullptr);
    if (status != napi_ok || type != kWanted) fail(name, "is not the right kind of typed array");
    return {static_cast<T*>(data), length};
  }

  template <class T = float>
  T* array(const char* name, size_t rows, size_t columns = 1) {
    const Span<T> found = span<T>(name);
    if (found.length != rows * columns) {
      fail(name, "has " + std::to_string(found.length) + " elements, not " + std::to_string(rows * columns));
    }
    return found.data;
  }

  float* optionalArray(const char* name, size_t rows, size_t columns = 1) {
    if (!info_[next_].IsUndefined()) return array(name, rows, columns);
    next_++;
    return nullptr;
  }

  // `count` whole numbers, each from 0 to limit - 1.
  const int32_t* indices(const char* name, size_t count, int64_t limit) {
    const int32_t* values = array<int32_t>(name, count);
    for (size_t at = 0; at < count; at++) {
      if (values[at] < 0 || values[at] >= limit) fail(name, "holds " + std::to_string(values[at]) + ", out of range");
    }
    return values;
  }

  // `count` + 1 boundaries that start at 0 and never fall.
  const int32_t* offsets(const char* name, size_t count) {
    const int32_t* values = array<int32_t>(name, count + 1);
    if (values[0] != 0) fail(name, "must start at 0");
    for (size_t at = 0; at < count; at++) {
      if (values[at + 1] < values[at]) fail(name, "must not fall");
    }
    return values;
  }

 private:
  [[noreturn]] static void fail(const char* name, const std::string& problem) {
    throw std::invalid_argument(std::string(name) + " " + problem);
  }

  const Napi::CallbackInfo& info_;
  const Kernels* kernels_;
  size_t next_ = 0;
};

// Adds functions to a JavaScript object. A C++ exception becomes a JavaScript one that names the function.
class Exporter {
 public:
  explicit Exporter(Napi::Object target, const Kernels* kernels = nullptr) : target_(target), kernels_(kernels) {}

  // Adds an object, and then to that.
  Exporter within(const char* name) {
    const Napi::Object inner = Napi::Object::New(target_.Env());
    target_.Set(name, inner);
    return Exporter(inner, kernels_);
  }

  template <class Result>
  void add(const char* name, Result (*function)(Arguments&)) {
    const auto call = [name, function, kernels = kernels_](const Napi::CallbackInfo& info) -> Napi::Value {
      try {
        const Exclusive exclusive;
        Arguments arguments(info, kernels);
        if constexpr (std::is_void_v<Result>) {
          function(arguments);
          return info.Env().Undefined();
        } else {
          return Napi::Value::From(info.Env(), function(arguments));
        }
      } catch (const std::exception& error) {
        throw Napi::Error::New(info.Env(), std::string(name) + ": " + error.what());
      }
    };
    target_.Set(name, Napi::Function::New(target_.Env(), call, name));
  }

 private:
  // Worker threads share the one pool, so their calls take turns.
  struct Exclusive {
    Exclusive();
    ~Exclusive();
  };

  Napi::Object target_;
  const Kernels* kernels_;
};

// The spans of a forest of `rows` new tokens. A stateCount of 0 means that there is no cache.
Span<const ForestSpan> readSpans(Arguments&, int rows, int stateCount);

void exportRecurrent(Exporter&);
void exportDeltaRule(Exporter&);
void exportExperts(Exporter&);
void exportLayers(Exporter&);
void exportAttention(Exporter&);
void exportHead(Exporter&);
void exportOptimizer(Exporter&);
void exportPolicy(Exporter&);

}  // namespace rlr
