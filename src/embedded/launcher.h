#pragma once

#include <cuda_runtime_api.h>

// Neither call changes the thread's last CUDA error, its errno or its floating-point state.

namespace warpwise::embedded {

/// Launches a placed copy of the kernel. If it returns false it has not, and the caller launches
/// the program's own. `null_stream` is what a null stream stands for.
bool launch_placed(const void* function, cudaLaunchConfig_t config, void** arguments,
                   cudaStream_t null_stream) noexcept;

/// The program has called cudaFuncSetCacheConfig.
void note_cache_preference(const void* function, cudaFuncCache preference) noexcept;

}  // namespace warpwise::embedded
