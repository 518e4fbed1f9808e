#pragma once

#include <driver_types.h>

namespace warpwise::cuda {

constexpr const char* kUnrecognized = "unrecognized error code";

/// The driver's codes have the same numbers and words as the runtime's.
const char* describe_error(cudaError_t error);

}  // namespace warpwise::cuda
