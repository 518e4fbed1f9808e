#include <doctest/doctest.h>

#include <cmath>
#include <numbers>

#include "alu/float_reference.h"
#include "alu/harness.h"
#include "base/error.h"

namespace warpwise::alu::test {
namespace {

using Function = Real (*)(Real);

Real reciprocal(Real a) { return 1 / a; }
Real reciprocal_root(Real a) { return 1 / std::sqrt(a); }

/// The usual cases, and an even spread over all bit patterns.
std::vector<Values> spread(std::string_view type) {
  const ptx::Type operand = ptx::type_named(type).value();
  std::vector<Values> cases = cases_for({operand});
  for (uint64_t i = 0; i < 3000; ++i) {
    cases.push_back({i * 0x9E37'79B9'7F4A'7C15 >> (64 - 8 * ptx::size_of(operand))});
  }
  return cases;
}

/// Zeros, infinities and NaNs must be exact. Other results must be within `ulps` last places or
/// within `absolute`, for sources up to `range`.
void check_error(const std::string& mnemonic, Function function, Real ulps, Real absolute = 0,
                 Real range = INFINITY) {
  const Float format(last_part(mnemonic));
  const bool ftz = has(mnemonic, "ftz");
  const auto flushed = [&](Real number) { return ftz ? format.flushed(number) : number; };
  const auto acceptable = [&](uint64_t source, uint64_t result) {
    const Real a = flushed(format.value(source));
    const Real exact = function(a);
    const Real found = format.value(result);
    if (std::isnan(exact) && format.bits == 64) return std::isnan(found);
    const Real nearest = flushed(format.value(format.rounded(exact)));
    if (!std::isnormal(a) || !std::isnormal(nearest)) return result == format.rounded(nearest);
    if (std::abs(a) > range) return std::isfinite(found);
    const Real ulp =
        std::ldexp(1.0L, std::max(std::ilogb(exact), format.min_exponent) + 1 - format.precision);
    return std::abs(found - exact) <= std::max(ulps * ulp, absolute);
  };

  const std::vector<Values> cases = spread(last_part(mnemonic));
  const std::vector<Values> found = run(mnemonic, cases);
  std::string failure;
  for (size_t i = 0; i < cases.size(); ++i) {
    const uint64_t a = cases[i][0];
    const uint64_t d = found[i][0];
    if (mnemonic.ends_with("x2") ? acceptable(a, d & 0xFFFF) && acceptable(a >> 16, d >> 16)
                                 : acceptable(a, d))
      continue;
    failure = text("{} of {:#x} gave {:#x}", mnemonic, a, d);
  }
  CHECK_MESSAGE(failure.empty(), failure);
}

// Far tighter than the manual asks.
constexpr Real kNearlyRounded = 0.52;

TEST_CASE("f32 approximations are nearly correctly rounded") {
  for (const std::string suffix : {".approx.f32", ".approx.ftz.f32"}) {
    check_error("ex2" + suffix, exp2l, kNearlyRounded);
    check_error("lg2" + suffix, log2l, kNearlyRounded);
    check_error("rcp" + suffix, reciprocal, kNearlyRounded);
    check_error("sqrt" + suffix, sqrtl, kNearlyRounded);
    check_error("rsqrt" + suffix, reciprocal_root, 1.5);
    check_error("sin" + suffix, sinl, kNearlyRounded, 1e-12, 100 * std::numbers::pi);
    check_error("cos" + suffix, cosl, kNearlyRounded, 1e-12, 100 * std::numbers::pi);
  }
  check_error("tanh.approx.f32", tanhl, kNearlyRounded);
}

TEST_CASE("half approximations are nearly correctly rounded") {
  for (const std::string& mnemonic :
       mnemonics({{"ex2.approx"}, {"f16", "f16x2", "ftz.bf16", "ftz.bf16x2"}})) {
    check_error(mnemonic, exp2l, kNearlyRounded);
  }
  for (const std::string& mnemonic :
       mnemonics({{"tanh.approx"}, {"f16", "f16x2", "bf16", "bf16x2"}})) {
    check_error(mnemonic, tanhl, kNearlyRounded);
  }
}

TEST_CASE("rsqrt.approx.f64 is nearly correctly rounded") {
  check_error("rsqrt.approx.f64", reciprocal_root, kNearlyRounded);
}

TEST_CASE("the gross f64 approximations use only the high word") {
  Float high_word("f64");
  high_word.bits -= 32;
  high_word.precision -= 32;
  for (const Function function : {reciprocal, reciprocal_root}) {
    const char* mnemonic = function == reciprocal ? "rcp.approx.ftz.f64" : "rsqrt.approx.ftz.f64";
    check(mnemonic, spread("f64"), [&](const Values& in) {
      const Real exact = function(high_word.flushed(high_word.value(in[0] >> 32)));
      return values(high_word.rounded(high_word.flushed(exact)) << 32);
    });
  }
}

TEST_CASE("div.approx loses the largest divisors, and div.full does not") {
  const Float f32("f32");
  for (const std::string& mnemonic :
       mnemonics({{"div"}, {"approx", "full"}, {"", "ftz"}, {"f32"}})) {
    const bool ftz = has(mnemonic, "ftz");
    const bool full = has(mnemonic, "full");
    const auto read = [&](uint64_t pattern) {
      return ftz ? f32.flushed(f32.value(pattern)) : f32.value(pattern);
    };
    check(mnemonic, [&](const Values& in) {
      const Real b = read(in[1]);
      const Real divisor = full || !(std::abs(b) > 0x1p126) ? b : b * INFINITY;
      return values(f32.rounded(read(f32.rounded(read(in[0]) / divisor))));
    });
  }
}

}  // namespace
}  // namespace warpwise::alu::test
