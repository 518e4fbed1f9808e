#pragma once

namespace warpwise::cuda {

/// Reports the call, and returns cudaErrorNotSupported.
int unsupported_call(const char* name);

}  // namespace warpwise::cuda
