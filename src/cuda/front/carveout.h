#pragma once

#include <driver_types.h>

#include <cstdint>
#include <optional>

namespace warpwise::cuda {

/// The shared-memory carve-out that a cache configuration stands for.
inline std::optional<uint32_t> carveout_percent_of(cudaFuncCache preference) {
  switch (preference) {
    case cudaFuncCachePreferShared: return 100;
    case cudaFuncCachePreferEqual: return 50;
    case cudaFuncCachePreferL1: return 0;
    default: return std::nullopt;
  }
}

}  // namespace warpwise::cuda
