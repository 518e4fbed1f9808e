#include <doctest/doctest.h>

#include "alu/harness.h"

namespace warpwise::alu::test {
namespace {

const Choices kTypes = {"u16", "s16", "u32", "s32", "u64", "s64"};
const Choices kCarryTypes = {"u32", "s32", "u64", "s64"};
const Choices kWords = {"u32", "s32"};

using ExactRule = Int128 (*)(Int128 a, Int128 b, Int128 c);

Int128 magnitude(Int128 a) { return a < 0 ? -a : a; }
Int128 smaller(Int128 a, Int128 b, Int128 /*c*/) { return a < b ? a : b; }
Int128 larger(Int128 a, Int128 b, Int128 /*c*/) { return a > b ? a : b; }
Int128 sum(Int128 a, Int128 b, Int128 /*c*/) { return a + b; }
Int128 difference(Int128 a, Int128 b, Int128 /*c*/) { return a - b; }
Int128 distance(Int128 a, Int128 b, Int128 c) { return magnitude(a - b) + c; }

/// Checks instructions that are `exact` on unbounded integers, then wrap or saturate.
void check_exact(std::initializer_list<Choices> parts, ExactRule exact) {
  for (const std::string& mnemonic : mnemonics(parts)) {
    const Integer type(last_part(mnemonic));
    const bool sat = has(mnemonic, "sat");
    const bool relu = has(mnemonic, "relu");
    const bool pair = mnemonic.ends_with("x2");
    check(mnemonic, [&](const Values& in) {
      const auto at = [&](unsigned shift) {
        const Int128 result =
            exact(type.value(in[0] >> shift), type.value(in[1] >> shift), type.value(in[2]));
        return sat ? type.clamp(result) : relu && result < 0 ? 0 : result;
      };
      return values(pair ? (at(0) & 0xFFFF) + at(16) * 0x10000 : at(0));
    });
  }
}

/// The product modulo 2^128, without its lowest `dropped` bits.
uint64_t product(const Integer& type, const Values& in, unsigned dropped) {
  return static_cast<uint64_t>(
      static_cast<Uint128>(type.value(in[0])) * static_cast<Uint128>(type.value(in[1])) >> dropped);
}

TEST_CASE("sums and differences wrap, or saturate") {
  check_exact({{"add"}, kTypes}, sum);
  check_exact({{"add"}, {"sat.s32", "u16x2", "s16x2"}}, sum);
  check_exact({{"sub"}, kTypes}, difference);
  check_exact({{"sub.sat.s32"}}, difference);
  check_exact({{"sad"}, kTypes}, distance);
  check_exact({{"neg"}, {"s16", "s32", "s64"}}, [](Int128 a, Int128, Int128) { return -a; });
  check_exact({{"abs"}, {"s16", "s32", "s64"}},
              [](Int128 a, Int128, Int128) { return magnitude(a); });
}

TEST_CASE("minimum and maximum respect the sign of the type") {
  for (const Choices& types : {kTypes, {"u16x2", "s16x2", "relu.s32", "relu.s16x2"}}) {
    check_exact({{"min"}, types}, smaller);
    check_exact({{"max"}, types}, larger);
  }
}

TEST_CASE("division truncates, and gives all ones for a zero divisor") {
  check_exact({{"div"}, kTypes}, [](Int128 a, Int128 b, Int128) { return b == 0 ? -1 : a / b; });
  check_exact({{"rem"}, kTypes}, [](Int128 a, Int128 b, Int128) { return b == 0 ? -1 : a % b; });
}

TEST_CASE("products give their low half, their high half or both") {
  for (const std::string& mnemonic : mnemonics({{"mul", "mad"}, {"lo", "hi", "wide"}, kTypes})) {
    const Integer type(last_part(mnemonic));
    if (type.bits == 64 && has(mnemonic, "wide")) continue;
    const unsigned dropped = has(mnemonic, "hi") ? type.bits : 0;
    check(mnemonic, [&](const Values& in) { return values(product(type, in, dropped) + in[2]); });
  }
  check_exact({{"mad.hi.sat.s32"}}, [](Int128 a, Int128 b, Int128 c) { return (a * b >> 32) + c; });
}

TEST_CASE("24-bit products ignore the top byte of their factors") {
  for (const std::string& mnemonic : mnemonics({{"mul24", "mad24"}, {"lo", "hi"}, kWords})) {
    const Integer type(has(mnemonic, "s32") ? "s24" : "u24");
    const unsigned dropped = has(mnemonic, "hi") ? 16 : 0;
    check(mnemonic, [&](const Values& in) { return values(product(type, in, dropped) + in[2]); });
  }
  const Integer word("s32");
  check("mad24.hi.sat.s32", [&](const Values& in) {
    return values(word.clamp(word.value(product(Integer("s24"), in, 16)) + word.value(in[2])));
  });
}

TEST_CASE("additions carry in and out") {
  for (const std::string& mnemonic : mnemonics({{"add.cc", "addc", "addc.cc"}, kCarryTypes})) {
    const unsigned bits = Integer(last_part(mnemonic)).bits;
    check(mnemonic, [&](const Values& in) {
      const Int128 total = Int128{in[0]} + in[1] + in[2];
      return values(total, total >> bits);
    });
  }
  for (const std::string& mnemonic :
       mnemonics({{"mad.cc", "madc", "madc.cc"}, {"lo", "hi"}, kCarryTypes})) {
    const Integer type(last_part(mnemonic));
    const unsigned dropped = has(mnemonic, "hi") ? type.bits : 0;
    check(mnemonic, [&](const Values& in) {
      const Int128 total = product(type, in, dropped) % (Int128{1} << type.bits) + in[2] + in[3];
      return values(total, total >> type.bits);
    });
  }
}

TEST_CASE("subtractions borrow when the carry flag is clear") {
  for (const std::string& mnemonic : mnemonics({{"sub.cc", "subc", "subc.cc"}, kCarryTypes})) {
    const bool reads_flag = has(mnemonic, "subc");
    check(mnemonic, [&](const Values& in) {
      const Int128 total = Int128{in[0]} - in[1] - (reads_flag && in[2] == 0 ? 1 : 0);
      return values(total, total >= 0);
    });
  }
}

/// The type of the elements, of `bits` bits, in a word of type `word`.
Integer element_of(std::string_view word, unsigned bits) {
  return Integer(word[0] + std::to_string(bits));
}

TEST_CASE("dot products extend each source by its own type") {
  for (const std::string& mnemonic : mnemonics({{"dp4a", "dp2a.lo", "dp2a.hi"}, kWords, kWords})) {
    const Integer a = element_of(last_part(mnemonic, 1), has(mnemonic, "dp4a") ? 8 : 16);
    const Integer b = element_of(last_part(mnemonic), 8);
    const unsigned skipped = has(mnemonic, "hi") ? 16 : 0;
    check(mnemonic, [&](const Values& in) {
      Int128 total = in[2];
      for (unsigned i = 0; i * a.bits < 32; ++i) {
        total += a.value(in[0] >> (i * a.bits)) * b.value(in[1] >> (skipped + 8 * i));
      }
      return values(total);
    });
  }
}

void check_video(const std::string& mnemonic, ExactRule exact) {
  const unsigned bits = mnemonic[mnemonic.find('.') - 1] == '4' ? 8 : 16;
  const Integer a = element_of(last_part(mnemonic, 1), bits);
  const Integer b = element_of(last_part(mnemonic), bits);
  const bool accumulates = has(mnemonic, "add");
  const bool sat = has(mnemonic, "sat");
  const Integer d = sat ? element_of(last_part(mnemonic, 2), bits) : Integer("s64");
  check(mnemonic, [&](const Values& in) {
    Int128 result = accumulates ? in[2] : 0;
    for (unsigned shift = 0; shift < 32; shift += bits) {
      const Int128 element = d.clamp(exact(a.value(in[0] >> shift), b.value(in[1] >> shift), 0));
      result += accumulates ? element : (element & ((1 << bits) - 1)) << shift;
    }
    return values(result);
  });
}

TEST_CASE("video instructions work on each element, then pack or accumulate") {
  const auto check_all = [](Choices opcodes, ExactRule exact) {
    const Choices types = {"u32.u32.u32", "s32.s32.s32", "u32.s32.u32", "s32.u32.s32"};
    for (const std::string& mnemonic : mnemonics({opcodes, {"", "sat", "add"}, types}))
      check_video(mnemonic, exact);
  };
  check_all({"vadd2", "vadd4"}, sum);
  check_all({"vsub2", "vsub4"}, difference);
  check_all({"vabsdiff2", "vabsdiff4"}, distance);
  check_all({"vmin2", "vmin4"}, smaller);
  check_all({"vmax2", "vmax4"}, larger);
  check_all({"vavrg2", "vavrg4"},
            [](Int128 a, Int128 b, Int128) { return (a + b) / 2 + (a + b) % 2; });
  for (const std::string& mnemonic :
       mnemonics({{"vset2.le", "vset4.le"}, {"", "add"}, kWords, kWords})) {
    check_video(mnemonic, [](Int128 a, Int128 b, Int128) -> Int128 { return a <= b; });
  }
}

}  // namespace
}  // namespace warpwise::alu::test
