#pragma once

#include <functional>

#include "../cuda/host/libraries.h"

#define RLR_DECLARE(name, ...) extern "C" int name(__VA_ARGS__);
RLR_DRIVER_CALLS(RLR_DECLARE)
RLR_PRODUCT_CALLS(RLR_DECLARE)
RLR_NCCL_CALLS(RLR_DECLARE)

// Does the work now or, while a graph is being recorded, each time that it is launched.
int enqueue(std::function<void()> work);

template <class T = void>
T* at(Address address) {
  return reinterpret_cast<T*>(address);
}
