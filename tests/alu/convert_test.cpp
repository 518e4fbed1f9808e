#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "alu/float_reference.h"
#include "alu/harness.h"

namespace warpwise::alu::test {
namespace {

const Choices kIntegers = {"u8", "s8", "u16", "s16", "u32", "s32", "u64", "s64"};
const Choices kToIntegral = {"rni", "rzi", "rmi", "rpi"};
const Choices kRelu = {"", "relu"};
const Choices kSatFinite = {"", "satfinite"};

/// The type of a source or a result: exactly one of the members is set.
struct Side {
  explicit Side(std::string_view name) : is_pair(name.ends_with("x2")) {
    if (name[0] == 'u' || name[0] == 's') {
      integer.emplace(name);
    } else {
      format.emplace(name);
    }
  }

  unsigned bits() const { return integer ? integer->bits : static_cast<unsigned>(format->bits); }

  std::optional<Integer> integer;
  std::optional<Float> format;
  bool is_pair;
};

/// The reference for one mnemonic.
class Conversion {
 public:
  explicit Conversion(const std::string& mnemonic)
      : to_(last_part(mnemonic, 1)),
        from_(last_part(mnemonic)),
        rounding_(rounding_of(mnemonic)),
        ftz_(has(mnemonic, "ftz")),
        sat_(has(mnemonic, "sat")),
        relu_(has(mnemonic, "relu")),
        satfinite_(has(mnemonic, "satfinite")) {}

  Values operator()(const Values& in) const {
    if (!to_.is_pair) return values(element(in[0]));
    const uint64_t high = from_.is_pair ? in[0] >> from_.bits() : in[0];
    return values(element(high) << to_.bits() | element(from_.is_pair ? in[0] : in[1]));
  }

 private:
  Real flushed(const Float& format, Real number) const {
    return ftz_ && format.bits == 32 ? format.flushed(number) : number;
  }

  uint64_t element(uint64_t pattern) const {
    if (from_.integer) {
      const Int128 number = from_.integer->value(pattern);
      if (to_.format) return to_float(static_cast<Real>(number));
      return static_cast<uint64_t>(sat_ ? to_.integer->clamp(number) : number);
    }
    Real number = flushed(*from_.format, from_.format->value(pattern));
    if (rounding_.ends_with('i')) number = round_to_integer(number, rounding_);
    if (to_.integer) return to_integer(number);
    if (!std::isnan(number) || to_.bits() < 64 || sat_) return to_float(number);
    const uint64_t payload = pattern << (65 - from_.format->precision) >> 12;
    return payload | (std::signbit(number) ? 0xFFF8ULL : 0x7FF8ULL) << 48;
  }

  uint64_t to_integer(Real number) const {
    if (std::isnan(number))
      return from_.bits() == 64 || to_.bits() == 64 ? 1ULL << (to_.bits() - 1) : 0;
    return static_cast<uint64_t>(
        to_.integer->clamp(static_cast<Int128>(std::clamp(number, -1e30L, 1e30L))));
  }

  uint64_t to_float(Real number) const {
    const Float& format = *to_.format;
    if (sat_) number = saturated(number);
    if (relu_ && number <= 0) number = 0;
    if (satfinite_) number = std::clamp(number, -format.largest(), format.largest());
    const uint64_t pattern =
        format.rounded(flushed(format, format.value(format.rounded(number, rounding_))));
    return format.bits == 19 ? pattern << 13 : pattern;
  }

  Side to_;
  Side from_;
  std::string_view rounding_;
  bool ftz_;
  bool sat_;
  bool relu_;
  bool satfinite_;
};

void check_conversions(std::initializer_list<Choices> parts) {
  for (const std::string& suffix : mnemonics(parts)) check("cvt." + suffix, Conversion(suffix));
}

TEST_CASE("integers are extended by the source's sign, then cut or saturated") {
  check_conversions({kIntegers, kIntegers});
  for (const std::string& types : mnemonics({kIntegers, kIntegers})) {
    const Integer to(last_part(types, 1));
    const Integer from(last_part(types));
    const auto fits = [&](Int128 far) { return to.clamp(from.clamp(far)) == from.clamp(far); };
    if (!fits(Int128{1} << 100) || !fits(-(Int128{1} << 100)))
      check_conversions({{"sat"}, {types}});
  }
}

TEST_CASE("integers round to floats") {
  check_conversions({kRoundings, {"f16", "bf16", "f32", "f64"}, kIntegers});
  check_conversions({{"rn"}, {"sat.f16", "ftz.f32", "sat.f32", "sat.f64"}, {"s8", "s32", "u64"}});
}

TEST_CASE("floats round to integers, and saturate") {
  check_conversions({kToIntegral, kIntegers, {"f16", "bf16", "f32", "f64"}});
  check_conversions({{"rmi.ftz", "rpi.ftz.sat"}, kIntegers, {"f32"}});
}

TEST_CASE("floats round to integral values") {
  check_conversions({kToIntegral, kFtz, kSat, {"f32.f32"}});
  check_conversions({kToIntegral, kSat, {"f64.f64", "f16.f16"}});
  check_conversions({kToIntegral, {"bf16.bf16"}});
}

TEST_CASE("floats widen exactly") {
  check_conversions({kFtz, kSat, {"f32.f32", "f64.f32", "f32.f16"}});
  check_conversions({kSat, {"f64.f64", "f64.f16", "f16.f16"}});
  check_conversions({{"f32.bf16", "ftz.f32.bf16", "f64.bf16", "bf16.bf16"}});
  check_conversions({{"rn"}, kRelu, {"f16x2"}, {"e4m3x2", "e5m2x2"}});
}

TEST_CASE("floats narrow in every rounding mode") {
  check_conversions({kRoundings, kFtz, kSat, {"f32.f64", "f16.f32"}});
  check_conversions(
      {kRoundings, {"f16.f64", "sat.f16.f64", "bf16.f64", "bf16.f32", "ftz.bf16.f32"}});
  check_conversions({{"", "rn", "rz", "rm", "rp"}, {"f16.bf16", "bf16.f16"}});
}

TEST_CASE("the formats of machine learning take .relu and .satfinite") {
  check_conversions(
      {{"rn", "rz"}, kRelu, kSatFinite, {"f16", "bf16", "f16x2", "bf16x2", "tf32"}, {"f32"}});
  check_conversions({{"rna"}, kSatFinite, {"tf32.f32"}});
  check_conversions({{"rn.satfinite"}, kRelu, {"e4m3x2", "e5m2x2"}, {"f32", "f16x2"}});
}

TEST_CASE("every f16 widens, and every tie between two narrows to the even one") {
  const Float f16("f16");
  std::vector<Values> halves;
  std::vector<Values> ties;
  for (uint64_t pattern = 0; pattern < 0x8000; ++pattern) {
    halves.push_back({pattern});
    ties.push_back({Float("f32").rounded((f16.value(pattern) + f16.value(pattern + 1)) / 2)});
  }
  check("cvt.f32.f16", halves, Conversion("f32.f16"));
  check("cvt.rn.f16.f32", ties, Conversion("rn.f16.f32"));
}

TEST_CASE("cvt.pack saturates two integers and puts them below a third") {
  for (const std::string name : {"u2", "s2", "u4", "s4", "u8", "s8", "u16", "s16"}) {
    const Integer to(name);
    const Integer from("s32");
    const auto field = [&](uint64_t pattern) {
      return to.clamp(from.value(pattern)) & ((1 << to.bits) - 1);
    };
    check("cvt.pack.sat." + name + (to.bits == 16 ? ".s32" : ".s32.b32"), [&](const Values& in) {
      return values((Int128{in[2]} << to.bits | field(in[0])) << to.bits | field(in[1]));
    });
  }
}

}  // namespace
}  // namespace warpwise::alu::test
