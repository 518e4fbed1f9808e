#include "exec/matrix/block_sum.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace warpwise::exec {
namespace {

constexpr int kSingleFraction = alu::kF32Format.fraction_bits;

/// A subnormal number has the exponent of the smallest normal one.
int stored_exponent(float value, alu::FloatFormat format) {
  return std::max(std::ilogb(value), 1 - format.bias());
}

float narrow_sum(double sum, const SumRules& rules) {
  if (sum == 0) return 0;
  const alu::FloatFormat format = rules.to_half ? alu::kF16Format : alu::kF32Format;
  const int last_place = std::max(std::ilogb(sum), 1 - format.bias()) -
                         std::min(format.fraction_bits, rules.fraction_bits);
  const double units = std::ldexp(sum, -last_place);
  const double result =
      std::ldexp(rules.to_half ? std::nearbyint(units) : std::trunc(units), last_place);
  const bool overflows = std::abs(result) >= std::ldexp(2.0, format.bias());
  return static_cast<float>(overflows ? std::copysign(HUGE_VAL, result) : result);
}

}  // namespace

SumRules::SumRules(const spec::Gpu& gpu, const lower::Product& product)
    : block_bytes(gpu.tensor.sum_bytes),
      fraction_bits(kSingleFraction + static_cast<int>(gpu.tensor.extra_bits)),
      to_half(product.d == lower::Element::kF16),
      skips_zeros(product.sparse) {
  least_exponent = (to_half ? -19 : -131) - static_cast<int>(gpu.tensor.extra_bits);
  if (widens_fp8(gpu, product)) {
    block_bytes = std::max(block_bytes / 2, 8U);
  } else if (bits_of(product.a) == 8) {
    fraction_bits = static_cast<int>(gpu.tensor.fp8_fraction_bits);
  }
  if (product.sparse) block_bytes *= 2;
}

float sum_block(const lower::Product& product, const SumRules& rules, std::span<const float> a,
                std::span<const float> b, float c) {
  int largest = rules.least_exponent;
  double plain = c;  // Finite unless some term is not.
  if (c != 0 && std::isfinite(c)) largest = std::max(largest, stored_exponent(c, alu::kF32Format));
  for (size_t k = 0; k < a.size(); ++k) {
    if (rules.skips_zeros && a[k] == 0) continue;
    const double term = double{a[k]} * b[k];
    plain += term;
    if (term == 0 || !std::isfinite(term)) continue;
    largest = std::max(largest, stored_exponent(a[k], format_of(product.a)) +
                                    stored_exponent(b[k], format_of(product.b)));
  }
  if (std::isnan(plain)) {
    return std::bit_cast<float>(static_cast<uint32_t>(alu::kF32Format.canonical_nan()));
  }
  if (std::isinf(plain)) return static_cast<float>(plain);

  const double scale = std::ldexp(1.0, rules.fraction_bits - largest);
  double sum = std::trunc(c * scale);
  for (size_t k = 0; k < a.size(); ++k) {
    if (a[k] != 0) sum += std::trunc(scale * a[k] * b[k]);
  }
  return narrow_sum(sum / scale, rules);
}

}  // namespace warpwise::exec
