#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <string_view>

#include "spec/gpu.h"

namespace warpwise::device {

/// 90 for "sm_90a".
inline uint32_t architecture_of(std::string_view target) {
  target.remove_prefix(target.find('_') + 1);
  uint32_t architecture = 0;
  std::from_chars(target.data(), target.data() + target.size(), architecture);
  return architecture;
}

/// 90 for compute capability 9.0.
inline uint32_t own_architecture(const spec::Gpu& gpu) {
  return gpu.compute.major * 10 + gpu.compute.minor;
}

/// A description of a GPU that is too old for nvcc names a newer target than its own capability.
inline bool runs_newer_code(const spec::Gpu& gpu) {
  return architecture_of(gpu.compute.target) > own_architecture(gpu);
}

/// The newest architecture whose code the GPU runs.
inline uint32_t capability_of(const spec::Gpu& gpu) {
  return std::max(own_architecture(gpu), architecture_of(gpu.compute.target));
}

inline uint32_t copy_engines(const spec::Gpu& gpu) { return gpu.compute.major >= 3 ? 2 : 1; }

}  // namespace warpwise::device
