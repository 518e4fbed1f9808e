#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <optional>

#include "cuda/core/process.h"

namespace warpwise::cuda {

using device::refuse;
using device::Status;

constexpr uint64_t kMaxPitch = 0x7fffffff;

/// Makes it this thread's last error, and returns it.
cudaError_t remember(Status status);

/// Runs the body of the CUDA function `name`, and turns what it throws into an error code.
template <typename Body>
cudaError_t call(const char* name, Body body) {
  try {
    body();
    return cudaSuccess;
  } catch (...) {
    return remember(report_exception(name));
  }
}

/// The same for a query, whose body says whether the work is done. Not being done is no error.
template <typename Body>
cudaError_t query(const char* name, Body body) {
  bool done = true;
  const cudaError_t error = call(name, [&] { done = body(); });
  return done ? error : cudaErrorNotReady;
}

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
/// The shared-memory carve-out, in percent, that a cache configuration stands for.
std::optional<uint32_t> carveout_of(cudaFuncCache preference);

// Device addresses and handles are numbers that CUDA's types hold as pointers.
inline uint64_t number(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }

template <typename Pointer = void*, typename Number>
Pointer as_pointer(Number value) {
  return reinterpret_cast<Pointer>(value);  // NOLINT(performance-no-int-to-ptr)
}

/// The null stream is the legacy one, unless the call came through a per-thread twin.
device::StreamId stream_of(cudaStream_t stream);

/// While it lives, this thread's null stream is its per-thread stream.
class PerThreadDefault {
 public:
  PerThreadDefault();
  ~PerThreadDefault();
  PerThreadDefault(const PerThreadDefault&) = delete;
  PerThreadDefault& operator=(const PerThreadDefault&) = delete;
};

}  // namespace warpwise::cuda
