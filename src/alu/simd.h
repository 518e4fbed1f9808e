#pragma once

// The Highway targets that warpwise compiles. Include this before any Highway header:
//
//   #include "alu/simd.h"
//   #undef HWY_TARGET_INCLUDE
//   #define HWY_TARGET_INCLUDE "exec/this_file.cpp"
//   #include <hwy/foreach_target.h>
//   #include <hwy/highway.h>
//
// then, under HWY_ONCE, pick a function with WARPWISE_FOR_TARGET(target, name).

#ifdef HIGHWAY_HWY_DETECT_TARGETS_H_
#error "Include alu/simd.h before any Highway header"
#endif

// Without these extensions, Highway's SSE4 target is exactly x86-64-v2.
#define HWY_DISABLE_PCLMUL_AES
// Each further target would add to the build time and little to the speed.
#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_NEON_WITHOUT_AES | HWY_EMU128 | HWY_SCALAR))

#include <cstdint>

#include "alu/simd_target.h"

/// A pointer to the copy of the function `name`, in namespace HWY_NAMESPACE below the current one,
/// that was compiled for `target`.
#define WARPWISE_FOR_TARGET(target, name)                                                          \
  ::warpwise::alu::for_target(target, HWY_AVX3, HWY_CHOOSE_AVX3(name),                             \
                              ::warpwise::alu::for_target(target, HWY_AVX2, HWY_CHOOSE_AVX2(name), \
                                                          &HWY_STATIC_DISPATCH(name)))

namespace warpwise::alu {

/// `candidate` is null where its target was not compiled.
template <typename Candidate, typename Function>
Function for_target(SimdTarget wanted, int64_t target, Candidate candidate, Function otherwise) {
  const Function function = candidate;
  return function != nullptr && static_cast<int64_t>(wanted) == target ? function : otherwise;
}

}  // namespace warpwise::alu
