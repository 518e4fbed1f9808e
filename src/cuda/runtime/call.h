#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <optional>

#include "cuda/front/arguments.h"
#include "cuda/runtime/on_behalf.h"

namespace warpwise::cuda {

/// Makes it this thread's last error, unless the driver is the caller, and returns it.
cudaError_t remember(Status status);

/// Runs the body of the CUDA function `name`, and turns what it throws into an error code.
template <typename Body>
cudaError_t call(const char* name, Body body) {
  note_call(name);
  try {
    body();
    return cudaSuccess;
  } catch (...) {
    return remember(report_exception(name_for_user(name)));
  }
}

/// The same for a query, whose body says whether the work is done. Not being done is no error.
template <typename Body>
cudaError_t query(const char* name, Body body) {
  bool done = true;
  const cudaError_t error = call(name, [&] { done = body(); });
  return done ? error : cudaErrorNotReady;
}

/// The shared-memory carve-out, in percent, that a cache configuration stands for.
std::optional<uint32_t> carveout_of(cudaFuncCache preference);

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
