#pragma once

#include <optional>

#include "cuda/runtime/call.h"

// What the calls that copy and fill have in common.

namespace warpwise::cuda {

/// The stream of an asynchronous call. Without one, the call uses the null stream and waits.
using Async = std::optional<cudaStream_t>;

void submit(const device::Copy& copy, device::StreamId stream);
void submit(const std::vector<device::Copy>& copies, device::StreamId stream);
void submit(const device::Fill& fill, device::StreamId stream);

/// `describe` gives what to submit.
template <typename Describe>
cudaError_t transfer(const char* name, Async async, Describe describe) {
  return call(name, [&] {
    const device::StreamId stream = stream_of(async.value_or(nullptr));
    submit(describe(), stream);
    if (!async) the_device().synchronize(stream);
  });
}

device::Copy linear(const void* to, const void* from, size_t bytes, cudaMemcpyKind kind);
device::Copy to_symbol(const void* symbol, const void* from, size_t bytes, size_t offset,
                       cudaMemcpyKind kind);
device::Copy from_symbol(void* to, const void* symbol, size_t bytes, size_t offset,
                         cudaMemcpyKind kind);
device::Copy solid(const cudaMemcpy3DParms& parameters);

device::Direction direction_of(cudaMemcpyKind kind);
void check_pitch(size_t pitch, size_t width, bool one_row);
device::Place place_of(const cudaPitchedPtr& pitched, cudaPos position = {});

/// A cudaMemcpy3D with a CUDA array at one end or both.
device::Copy solid_with_array(const cudaMemcpy3DParms& parameters);

}  // namespace warpwise::cuda
