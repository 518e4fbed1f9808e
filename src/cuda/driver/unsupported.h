#pragma once

namespace warpwise::cuda {

/// Reports the call, and returns CUDA_ERROR_NOT_SUPPORTED.
int unsupported_driver_call(const char* name);

}  // namespace warpwise::cuda
