#pragma once

#include "cuda/graph/graph.h"
#include "cuda/runtime/call.h"

namespace warpwise::cuda {

/// As `call`, with the graphs' lock.
template <typename Body>
cudaError_t graph_call(const char* name, Body body) {
  bool declined = false;
  const cudaError_t error = call(name, [&] {
    const auto held = graph::lock();
    try {
      body();
    } catch (const graph::Declined&) {
      declined = true;
      throw;
    }
  });
  return declined ? remember(Status::kNotSupported) : error;
}

}  // namespace warpwise::cuda
