#pragma once

#include <cstdint>

#include "cuda/core/process.h"

// What the runtime and the driver both do with their arguments.

namespace warpwise::cuda {

using device::refuse;
using device::Status;

constexpr uint64_t kMaxPitch = 0x7fffffff;

/// What an argument points to.
template <typename T>
T& at(T* pointer) {
  if (pointer == nullptr) refuse(Status::kInvalidValue, "an argument is a null pointer");
  return *pointer;
}

void check_device(int ordinal);
void check_flags(uint64_t flags, uint64_t allowed);
void check_range(const char* what, int64_t value, int64_t least, int64_t most);

/// The nearest priority that the GPU has. A smaller number is a higher priority.
int clamp_priority(int priority);

// Device addresses and handles are numbers that CUDA's types hold as pointers.
inline uint64_t number(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }

template <typename Pointer = void*, typename Number>
Pointer as_pointer(Number value) {
  return reinterpret_cast<Pointer>(value);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace warpwise::cuda
