#pragma once

#include <cstddef>
#include <vector>

#include "cuda/runtime/call.h"

// What the calls that take a batch of operations have in common.

namespace warpwise::cuda {

/// Throws a Refusal for the legacy stream, which takes no batch, and for an empty batch.
device::StreamId stream_for_batch(cudaStream_t stream, size_t count);

/// Which of the `settings` applies to each of `count` operations. `starts` says where each begins.
std::vector<size_t> spread_over_batch(const size_t* starts, size_t settings, size_t count);

}  // namespace warpwise::cuda
