// Arithmetic in f32, f64 and the half formats, against the host's own rounding modes.

#include <doctest/doctest.h>

#include <cfenv>
#include <cmath>

#include "alu/float_reference.h"
#include "alu/harness.h"

namespace warpwise::alu::test {
namespace {

const Choices kHalves = {"f16", "f16x2"};
const Choices kBfloats = {"bf16", "bf16x2"};

/// `opcode` applied by the host in the precision of F. Volatile keeps it inside the rounding mode.
template <typename F>
F on_host(std::string_view opcode, const std::array<Real, 3>& in, int rounding) {
  const volatile auto a = static_cast<F>(in[0]);
  const volatile auto b = static_cast<F>(in[1]);
  const volatile auto c = static_cast<F>(in[2]);
  std::fesetround(rounding);
  const volatile F result = opcode == "add"    ? a + b
                            : opcode == "sub"  ? a - b
                            : opcode == "mul"  ? a * b
                            : opcode == "div"  ? a / b
                            : opcode == "rcp"  ? 1 / a
                            : opcode == "sqrt" ? std::sqrt(a)
                            : opcode == "neg"  ? -a
                            : opcode == "abs"  ? std::abs(a)
                                               : std::fma(a, b, c);
  std::fesetround(FE_TONEAREST);
  return result;
}

/// A value that rounds to a half format as the exact result does.
Real for_half(std::string_view opcode, const std::array<Real, 3>& in) {
  const auto below = on_host<Real>(opcode, in, FE_DOWNWARD);
  const auto above = on_host<Real>(opcode, in, FE_UPWARD);
  // An inexact result lies between these. At most one is short enough to look like a tie.
  return below == above || static_cast<double>(below) == below ? above : below;
}

/// The reference for one mnemonic.
class Arithmetic {
 public:
  explicit Arithmetic(const std::string& mnemonic)
      : opcode_(mnemonic.substr(0, mnemonic.find('.'))),
        format_(last_part(mnemonic)),
        pair_(mnemonic.ends_with("x2")),
        ftz_(has(mnemonic, "ftz")),
        sat_(has(mnemonic, "sat")),
        relu_(has(mnemonic, "relu")),
        keeps_nan_(has(mnemonic, "NaN")),
        xorsign_(has(mnemonic, "xorsign")),
        rounding_(has(mnemonic, "rz")   ? FE_TOWARDZERO
                  : has(mnemonic, "rm") ? FE_DOWNWARD
                  : has(mnemonic, "rp") ? FE_UPWARD
                                        : FE_TONEAREST) {}

  Values operator()(const Values& in) const {
    return values(pair_ ? at(in, 0) | at(in, 16) << 16 : at(in, 0));
  }

 private:
  Real flushed(Real number) const { return ftz_ ? format_.flushed(number) : number; }

  Real extreme(Real a, Real b) const {
    if (keeps_nan_ && (std::isnan(a) || std::isnan(b))) return NAN;
    const auto pick = [this](Real x, Real y) {
      if (x == y) return std::signbit(x) == (opcode_ == "min") ? x : y;
      return opcode_ == "min" ? std::fmin(x, y) : std::fmax(x, y);
    };
    if (!xorsign_) return pick(a, b);
    return pick(std::abs(a), std::abs(b)) * (std::signbit(a) == std::signbit(b) ? 1 : -1);
  }

  Real compute(const std::array<Real, 3>& sources) const {
    if (opcode_ == "min" || opcode_ == "max") return extreme(sources[0], sources[1]);
    if (format_.bits == 64) return on_host<double>(opcode_, sources, rounding_);
    if (format_.bits == 32) return on_host<float>(opcode_, sources, rounding_);
    return format_.value(format_.rounded(for_half(opcode_, sources)));
  }

  /// A double's NaN comes from the first source that has one.
  uint64_t double_nan(const Values& in) const {
    if (opcode_ == "abs") return in[0];
    for (const uint64_t source : in) {
      if (std::isnan(format_.value(source))) return source | uint64_t{1} << 51;
    }
    return 0xFFF8'0000'0000'0000;
  }

  uint64_t at(const Values& in, unsigned shift) const {
    const auto source = [&](size_t i) { return flushed(format_.value(in[i] >> shift)); };
    Real result = flushed(compute({source(0), source(1), source(2)}));
    if (sat_) result = saturated(result);
    if (relu_ && result <= 0) result = 0;
    return std::isnan(result) && format_.bits == 64 ? double_nan(in) : format_.rounded(result);
  }

  std::string opcode_;
  Float format_;
  bool pair_;
  bool ftz_;
  bool sat_;
  bool relu_;
  bool keeps_nan_;
  bool xorsign_;
  int rounding_;
};

void check_arithmetic(std::initializer_list<Choices> parts) {
  for (const std::string& mnemonic : mnemonics(parts)) check(mnemonic, Arithmetic(mnemonic));
}

TEST_CASE("f32 arithmetic follows IEEE 754 in every rounding mode") {
  check_arithmetic({{"add", "sub", "mul"}, kFtz, kSat, {"f32"}});
  check_arithmetic({{"add", "sub", "mul", "fma", "mad"}, kRoundings, kFtz, kSat, {"f32"}});
  check_arithmetic({{"div", "rcp", "sqrt"}, kRoundings, kFtz, {"f32"}});
}

TEST_CASE("f64 arithmetic follows IEEE 754 in every rounding mode") {
  check_arithmetic({{"add", "sub", "mul"}, {"f64"}});
  check_arithmetic(
      {{"add", "sub", "mul", "fma", "mad", "div", "rcp", "sqrt"}, kRoundings, {"f64"}});
}

TEST_CASE("half arithmetic rounds once") {
  check_arithmetic({{"add", "sub", "mul", "add.rn", "fma.rn"}, kFtz, kSat, kHalves});
  check_arithmetic({{"fma.rn"}, kFtz, {"relu"}, kHalves});
  check_arithmetic({{"add", "sub", "mul", "mul.rn", "fma.rn", "fma.rn.relu"}, kBfloats});
}

TEST_CASE("fma keeps the whole product when the addend cancels it or is tiny") {
  for (const ptx::Type type :
       {ptx::Type::kF16, ptx::Type::kBf16, ptx::Type::kF32, ptx::Type::kF64}) {
    const std::string name(ptx::name_of(type));
    const Float format(name);
    std::vector<Values> cases;
    for (const Values& factors : cases_for({type, type})) {
      const uint64_t opposite =
          format.rounded(-format.value(factors[0]) * format.value(factors[1]));
      for (const uint64_t addend :
           {opposite, opposite ^ 1, uint64_t{1}, format.rounded(-0.0L) | 1}) {
        cases.push_back({factors[0], factors[1], addend});
      }
    }
    for (const std::string& mnemonic : mnemonics({{"fma"}, kRoundings, {name}})) {
      if (format.bits > 16 || has(mnemonic, "rn")) check(mnemonic, cases, Arithmetic(mnemonic));
    }
  }
}

TEST_CASE("negation and absolute value") {
  check_arithmetic({{"neg", "abs"}, kFtz, {"f32", "f16", "f16x2"}});
  check_arithmetic({{"neg", "abs"}, {"f64", "bf16", "bf16x2"}});
}

TEST_CASE("minimum and maximum order the zeros, and prefer numbers unless told otherwise") {
  check_arithmetic(
      {{"min", "max"}, kFtz, {"", "NaN"}, {"", "xorsign.abs"}, {"f32", "f16", "f16x2"}});
  check_arithmetic({{"min", "max"}, {"", "NaN"}, {"", "xorsign.abs"}, kBfloats});
  check_arithmetic({{"min", "max"}, {"f64"}});
}

TEST_CASE("copysign takes the sign of its first source") {
  for (const unsigned bits : {32U, 64U}) {
    const uint64_t sign = uint64_t{1} << (bits - 1);
    check("copysign.f" + std::to_string(bits),
          [&](const Values& in) { return values(in[0] / sign * sign + in[1] % sign); });
  }
}

}  // namespace
}  // namespace warpwise::alu::test
