#include <doctest/doctest.h>

#include <cmath>
#include <optional>

#include "alu/float_reference.h"
#include "alu/harness.h"
#include "base/error.h"

namespace warpwise::alu::test {
namespace {

const Choices kOrdered = {"eq", "ne", "lt", "le", "gt", "ge"};
const Choices kUnordered = {"equ", "neu", "ltu", "leu", "gtu", "geu", "num", "nan"};
const Choices kComparedIntegers = {"u16", "s16", "u32", "s32", "u64", "s64"};
const Choices kFloats = {"f32", "ftz.f32", "f64", "f16", "ftz.f16", "bf16"};
const Choices kPairs = {"f16x2", "ftz.f16x2", "bf16x2"};
const Choices kSelectable = {"b16", "u16", "s16", "b32", "u32", "s32",
                             "f32", "b64", "u64", "s64", "f64"};

/// What a mnemonic of set or setp says. The operator follows the opcode.
class Comparison {
 public:
  explicit Comparison(const std::string& mnemonic) : ftz_(has(mnemonic, "ftz")) {
    const size_t start = mnemonic.find('.') + 1;
    operator_ = mnemonic.substr(start, mnemonic.find('.', start) - start);
    const std::string_view type = last_part(mnemonic);
    if (type.find('f') == std::string_view::npos) {
      integer_.emplace(type);
    } else {
      float_.emplace(type);
    }
    for (const char* name : {"and", "or", "xor"}) {
      if (has(mnemonic, name)) boolean_ = name[0];
    }
  }

  bool of(const Values& in, unsigned shift = 0) const {
    const Real a = value(in[0] >> shift);
    const Real b = value(in[1] >> shift);
    if (std::isnan(a) || std::isnan(b)) return operator_.ends_with('u') || operator_ == "nan";
    const std::string_view name = std::string_view(operator_).substr(0, 2);
    if (name == "eq") return a == b;
    if (name == "ne") return a != b;
    if (name == "lt" || name == "lo") return a < b;
    if (name == "le" || name == "ls") return a <= b;
    if (name == "gt" || name == "hi") return a > b;
    if (name == "ge" || name == "hs") return a >= b;
    return operator_ == "num";
  }

  bool combined(bool truth, const Values& in) const {
    const bool c = in[2] != 0;
    if (boolean_ == 'a') return truth && c;
    if (boolean_ == 'o') return truth || c;
    return boolean_ == 'x' ? truth != c : truth;
  }

 private:
  Real value(uint64_t pattern) const {
    if (integer_) return static_cast<Real>(integer_->value(pattern));
    return ftz_ ? float_->flushed(float_->value(pattern)) : float_->value(pattern);
  }

  std::string operator_;
  std::optional<Integer> integer_;
  std::optional<Float> float_;
  bool ftz_;
  char boolean_ = 0;
};

void check_setp(std::initializer_list<Choices> parts, unsigned results) {
  for (const std::string& mnemonic : mnemonics(parts)) {
    const Comparison comparison(mnemonic);
    const bool pair = mnemonic.ends_with("x2");
    const auto reference = [&](const Values& in) {
      const bool first = comparison.of(in);
      return values(comparison.combined(first, in),
                    comparison.combined(pair ? comparison.of(in, 16) : !first, in));
    };
    check(mnemonic, reference, results);
  }
}

void check_set(std::initializer_list<Choices> parts) {
  for (const std::string& mnemonic : mnemonics(parts)) {
    const Comparison comparison(mnemonic);
    const std::string_view result = last_part(mnemonic, 1);
    const uint64_t truth =
        result[0] == 'u' || result[0] == 's' ? ~uint64_t{0} : Float(result).rounded(1);
    const bool pair = mnemonic.ends_with("x2");
    check(mnemonic, [&](const Values& in) {
      const auto at = [&](unsigned shift) {
        return comparison.combined(comparison.of(in, shift), in) ? truth : 0;
      };
      return values(pair ? (at(0) & 0xFFFF) | at(16) << 16 : at(0));
    });
  }
}

TEST_CASE("setp knows every operator of every type") {
  check_setp({{"setp"}, {"eq", "ne"}, {"b16", "b32", "b64"}}, 1);
  check_setp({{"setp"}, kOrdered, kComparedIntegers}, 1);
  check_setp({{"setp"}, {"lo", "ls", "hi", "hs"}, {"u16", "u32", "u64"}}, 1);
  for (const Choices& operators : {kOrdered, kUnordered}) {
    check_setp({{"setp"}, operators, kFloats}, 1);
    check_setp({{"setp"}, operators, kPairs}, 2);
  }
}

TEST_CASE("setp combines with a predicate, and gives the complement as a second result") {
  for (const Choices& types : {kComparedIntegers, kFloats}) {
    check_setp({{"setp.le"}, {"and", "or", "xor"}, types}, 1);
    check_setp({{"setp.gt"}, {"", "and", "or", "xor"}, types}, 2);
  }
  check_setp({{"setp.ltu"}, {"and", "or", "xor"}, kPairs}, 2);
}

TEST_CASE("set writes all ones, or one in a floating-point type") {
  check_set({{"set.lt", "set.ge.and"},
             {"u32", "s32", "f32", "f16", "bf16"},
             {"s16", "u32", "s64", "f32", "f64"}});
  check_set({{"set.gtu", "set.eq.or"},
             {"ftz.u32.f32", "ftz.f16.f32", "u16.f16", "ftz.s16.f16", "f16.f16", "s32.bf16"}});
  check_set(
      {{"set.neu", "set.le.xor"}, {"f16x2.f16x2", "ftz.u32.f16x2", "bf16x2.bf16x2", "s32.bf16x2"}});
}

TEST_CASE("selp and slct copy the chosen source unchanged") {
  for (const std::string& mnemonic : mnemonics({{"selp"}, kSelectable})) {
    check(mnemonic, [](const Values& in) { return values(in[2] != 0 ? in[0] : in[1]); });
  }
  for (const std::string& mnemonic : mnemonics({{"slct"}, kSelectable, {"s32"}})) {
    check(mnemonic, [](const Values& in) { return values(in[2] < 0x8000'0000 ? in[0] : in[1]); });
  }
  const Float f32("f32");
  for (const std::string& mnemonic : mnemonics({{"slct", "slct.ftz"}, kSelectable, {"f32"}})) {
    const bool ftz = has(mnemonic, "ftz");
    check(mnemonic, [&](const Values& in) {
      const Real c = f32.value(in[2]);
      return values((ftz ? f32.flushed(c) : c) >= 0 ? in[0] : in[1]);
    });
  }
}

TEST_CASE("testp classifies, and counts zero as normal") {
  for (const std::string type : {"f32", "f64"}) {
    const Float format(type);
    const auto check_property = [&](const std::string& name,
                                    const std::function<bool(Real)>& holds) {
      check(text("testp.{}.{}", name, type),
            [&](const Values& in) { return values(holds(format.value(in[0]))); });
    };
    check_property("finite", [](Real a) { return std::isfinite(a); });
    check_property("infinite", [](Real a) { return std::isinf(a); });
    check_property("number", [](Real a) { return !std::isnan(a); });
    check_property("notanumber", [](Real a) { return std::isnan(a); });
    check_property("normal", [&](Real a) { return std::isfinite(a) && format.flushed(a) == a; });
    check_property("subnormal", [&](Real a) { return a != 0 && format.flushed(a) == 0; });
  }
}

}  // namespace
}  // namespace warpwise::alu::test
