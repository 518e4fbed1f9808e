#pragma once

#include "cuda/runtime/call.h"
#include "device/work.h"

namespace warpwise::cuda {

/// A host function, in a stream or a graph. It is not called after a fault.
inline device::HostCall host_call_of(cudaHostFn_t function, void* data) {
  at(function);
  const auto unless_faulted = [=](Status fault) {
    if (fault == Status::kSuccess) function(data);
  };
  return {unless_faulted, function, data};
}

}  // namespace warpwise::cuda
