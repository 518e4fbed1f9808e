#include "alu/instructions/approximate.h"

#include "alu/form.h"
#include "alu/instructions/floating.h"

namespace warpwise::alu {
namespace approximate {
namespace {

using enum spec::Pipe;

double rsqrt_f64(double a) {
  // Scaling keeps the residuals from underflowing.
  const double scale = a < 0x1p-500 ? 0x1p100 : 1;
  const double x = a * scale * scale;
  const double root = std::sqrt(x);
  const double estimate = 1 / root;
  if (!std::isnormal(estimate)) return estimate;
  const double error = std::fma(-estimate, root, 1) - std::fma(-root, root, x) / x / 2;
  return std::fma(estimate, error, estimate) * scale;
}

/// The .approx.ftz.f64 forms read and write only the high word of a double.
template <auto Operation>
uint64_t on_high_word(uint64_t a) {
  constexpr uint64_t kHighWord = 0xFFFF'FFFF'0000'0000;
  constexpr double kSmallestNormal = std::numeric_limits<double>::min();
  const double result =
      Operation(flush_below(std::bit_cast<double>(a & kHighWord), kSmallestNormal));
  if (std::isnan(result)) return kF64Format.canonical_nan() & kHighWord;
  return (bits_of(flush_below(result, kSmallestNormal)) + (~kHighWord >> 1)) & kHighWord;
}

void add_f32_forms(FormTable& table, const char* modifiers, uint8_t extra_operations) {
  const auto sfu = [extra_operations](uint8_t operations) {
    const auto total = static_cast<uint8_t>(operations + extra_operations);
    return Cost{kSfu, total, 1, static_cast<uint8_t>(total > 2 ? 2 : 1)};
  };
  table.add(
      {
          {"rcp.approx.M.T", "T = T", by_lane<kModified<floating::rcp<float>>>,
           sfu(extra_operations == 0 ? 1 : 4)},
          {"sqrt.approx.M.T", "T = T", by_lane<kModified<floating::sqrt<float>>>, sfu(1)},
          {"rsqrt.approx.M.T", "T = T", by_lane<kModified<rsqrt>>, sfu(1)},
          {"ex2.approx.M.T", "T = T", by_lane<kModified<ex2>>, sfu(1)},
          {"lg2.approx.M.T", "T = T", by_lane<kModified<lg2>>, sfu(1)},
          {"div.approx.M.T", "T = T T", by_lane<kModified<div>>, sfu(2)},
          {"div.full.M.T", "T = T T", by_lane<kModified<floating::div<float>>>, sfu(5)},
      },
      "f32", modifiers);
}

void add_other_forms(FormTable& table) {
  constexpr Cost kScaledFirst{kSfu, 2, 1, 1};
  table.add({
      {"sin.approx.ftz?.f32", "T = T", by_lane<kModified<sin>>, kScaledFirst},
      {"cos.approx.ftz?.f32", "T = T", by_lane<kModified<cos>>, kScaledFirst},
      {"tanh.approx.f32", "T = T", by_lane<kPlain<tanh>>, kSfuOp},
      {"rcp.approx.ftz.f64", "T = T", by_lane<on_high_word<floating::rcp<double>>>, kSfuOp},
      {"rsqrt.approx.ftz.f64", "T = T", by_lane<on_high_word<rsqrt_f64>>, kSfuOp},
      {"rsqrt.approx.f64", "T = T", by_lane<kPlain<rsqrt_f64>>, {kFp64, 14, 5, 10}},
  });
}

}  // namespace
}  // namespace approximate

void add_approximate_forms(FormTable& table) {
  approximate::add_f32_forms(table, "ftz", 0);
  // The unit flushes subnormals. Keeping them takes a test, and a scaling before and after.
  approximate::add_f32_forms(table, "", 3);
  approximate::add_other_forms(table);
}

}  // namespace warpwise::alu
