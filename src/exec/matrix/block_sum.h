#pragma once

#include <cstdint>
#include <span>

#include "alu/float_format.h"
#include "lower/matrix/product.h"
#include "spec/gpu.h"

namespace warpwise::exec {

/// How a tensor core adds floating-point products: see docs/tensor-cores.md.
struct SumRules {
  unsigned block_bytes = 0;  // Of a row of A, whose products are added in one step.
  int fraction_bits = 0;     // That each term keeps below the largest exponent.
  int least_exponent = 0;    // That the largest is taken to have.
  bool to_half = false;      // Each step rounds to the nearest f16. Otherwise it truncates.
  bool skips_zeros = false;  // A zero of A stands for no product at all.

  SumRules(const spec::Gpu& gpu, const lower::Product& product);
};

inline bool widens_fp8(const spec::Gpu& gpu, const lower::Product& product) {
  return gpu.tensor.mma_widens_fp8 && !product.by_warpgroup && !is_integral(product.a) &&
         bits_of(product.a) == 8;
}

constexpr alu::FloatFormat format_of(lower::Element element) {
  switch (element) {
    case lower::Element::kF16: return alu::kF16Format;
    case lower::Element::kBf16: return alu::kBf16Format;
    case lower::Element::kTf32: return alu::kTf32Format;
    case lower::Element::kE4m3: return alu::kE4m3Format;
    case lower::Element::kE5m2: return alu::kE5m2Format;
    default: return alu::kF32Format;
  }
}

/// One step, on any values. This is the definition, which the vectorised code only hastens.
float sum_block(const lower::Product& product, const SumRules& rules, std::span<const float> a,
                std::span<const float> b, float c);

}  // namespace warpwise::exec
