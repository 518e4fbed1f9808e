#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace warpwise::alu {

/// One of Highway's target bits, such as HWY_AVX2. Results never depend on it.
enum class SimdTarget : int64_t {};

/// The targets that were compiled and that this host can run, best first.
std::vector<SimdTarget> supported_targets();

/// The best of them, or the one that the environment variable WARPWISE_SIMD names.
SimdTarget default_target();

std::string_view name_of(SimdTarget target);

}  // namespace warpwise::alu
