// Logic, shifts, bit fields and moves. The references go one bit at a time.

#include <doctest/doctest.h>

#include <algorithm>

#include "alu/harness.h"

namespace warpwise::alu::test {
namespace {

const Choices kBitTypes = {"b16", "b32", "b64"};
const Choices kFieldTypes = {"u32", "s32", "u64", "s64"};
constexpr int64_t kNotFound = -1;

bool bit(uint64_t word, uint64_t index) { return index < 64 && (word >> index & 1) != 0; }

Values from_bits(const std::function<bool(uint64_t index)>& bit_at) {
  uint64_t word = 0;
  for (uint64_t i = 0; i < 64; ++i) word |= uint64_t{bit_at(i)} << i;
  return {word};
}

uint64_t limited(uint64_t count, bool clamp) {
  return clamp ? std::min<uint64_t>(count, 32) : count % 32;
}

TEST_CASE("logic works on bits and on predicates") {
  for (const std::string type : {".pred", ".b16", ".b32", ".b64"}) {
    check("and" + type, [](const Values& in) { return values(in[0] & in[1]); });
    check("or" + type, [](const Values& in) { return values(in[0] | in[1]); });
    check("xor" + type, [](const Values& in) { return values(in[0] ^ in[1]); });
    check("not" + type, [](const Values& in) { return values(~in[0]); });
  }
  for (const std::string& mnemonic : mnemonics({{"cnot"}, kBitTypes})) {
    check(mnemonic, [](const Values& in) { return values(in[0] == 0); });
  }
}

TEST_CASE("lop3 looks each bit up in its table") {
  const auto looked_up = [](const Values& in) {
    return from_bits([&](uint64_t i) {
      return i < 32 && bit(in[3], 4U * bit(in[0], i) + 2U * bit(in[1], i) + bit(in[2], i));
    });
  };
  check("lop3.b32", looked_up);
  for (const bool is_and : {true, false}) {
    const auto reference = [&](const Values& in) {
      const uint64_t d = looked_up(in)[0];
      return values(d, is_and ? d != 0 && in[4] != 0 : d != 0 || in[4] != 0);
    };
    check(is_and ? "lop3.and.b32" : "lop3.or.b32", reference, 2);
  }
}

TEST_CASE("shifts by the width or more leave only the fill") {
  for (const std::string& mnemonic : mnemonics({{"shl"}, kBitTypes})) {
    check(mnemonic, [](const Values& in) { return values(in[1] < 64 ? in[0] << in[1] : 0); });
  }
  for (const Choices& types : {kBitTypes, kFieldTypes, {"u16", "s16"}}) {
    for (const std::string& mnemonic : mnemonics({{"shr"}, types})) {
      const Integer type(last_part(mnemonic));
      check(mnemonic, [&](const Values& in) {
        return values(type.value(in[0]) >> std::min<uint64_t>(in[1], 100));
      });
    }
  }
}

TEST_CASE("funnel shifts clamp or wrap their amount") {
  for (const std::string& mnemonic : mnemonics({{"shf"}, {"l", "r"}, {"clamp", "wrap"}, {"b32"}})) {
    const bool left = has(mnemonic, "l");
    const bool clamp = has(mnemonic, "clamp");
    check(mnemonic, [&](const Values& in) {
      const uint64_t both = in[1] << 32 | in[0];
      return values(left ? both << limited(in[2], clamp) >> 32 : both >> limited(in[2], clamp));
    });
  }
}

TEST_CASE("prmt picks bytes, or their signs") {
  check("prmt.b32", [](const Values& in) {
    return from_bits([&](uint64_t i) {
      const uint64_t selector = in[2] >> (i / 8 * 4) & 15;
      return bit(in[1] << 32 | in[0], selector % 8 * 8 + (selector >= 8 ? 7 : i % 8));
    });
  });
  const auto check_mode = [](const char* mnemonic,
                             uint64_t (*source_of)(uint64_t byte, uint64_t c)) {
    check(mnemonic, [&](const Values& in) {
      return from_bits([&](uint64_t i) {
        return bit(in[1] << 32 | in[0], source_of(i / 8, in[2] % 4) * 8 + i % 8);
      });
    });
  };
  check_mode("prmt.b32.f4e", [](uint64_t byte, uint64_t c) { return c + byte; });
  check_mode("prmt.b32.b4e", [](uint64_t byte, uint64_t c) { return (c - byte) % 8; });
  check_mode("prmt.b32.rc8", [](uint64_t, uint64_t c) { return c; });
  check_mode("prmt.b32.ecl", [](uint64_t byte, uint64_t c) { return std::max(byte, c); });
  check_mode("prmt.b32.ecr", [](uint64_t byte, uint64_t c) { return std::min(byte, c); });
  check_mode("prmt.b32.rc16", [](uint64_t byte, uint64_t c) { return c % 2 * 2 + byte % 2; });
}

/// The highest position below `bits` whose bit is `wanted`.
int64_t highest(uint64_t word, unsigned bits, bool wanted) {
  for (unsigned i = bits; i-- > 0;) {
    if (bit(word, i) == wanted) return i;
  }
  return kNotFound;
}

TEST_CASE("bits are counted, found and reversed") {
  for (const unsigned bits : {32U, 64U}) {
    const std::string type = ".b" + std::to_string(bits);
    check("popc" + type, [](const Values& in) {
      unsigned count = 0;
      for (unsigned i = 0; i < 64; ++i) count += bit(in[0], i);
      return values(count);
    });
    check("clz" + type,
          [&](const Values& in) { return values(bits - 1 - highest(in[0], bits, true)); });
    check("brev" + type, [&](const Values& in) {
      return from_bits([&](uint64_t i) { return bit(in[0], bits - 1 - i); });
    });
  }
  for (const std::string& mnemonic : mnemonics({{"bfind"}, {"", "shiftamt"}, kFieldTypes})) {
    const Integer type(last_part(mnemonic));
    const bool as_shift = has(mnemonic, "shiftamt");
    check(mnemonic, [&](const Values& in) {
      const int64_t found = highest(in[0], type.bits, type.value(in[0]) >= 0);
      return values(as_shift && found != kNotFound ? type.bits - 1 - found : found);
    });
  }
}

TEST_CASE("fns finds the nth set bit in either direction") {
  std::vector<Values> cases;
  for (const uint64_t mask : {0U, 0xAAAA'AAAAU, 0x8001'0F01U, 0xFFFF'FFFFU}) {
    for (uint64_t base = 0; base < 32; ++base) {
      for (const int offset : {0, 1, 2, 5, 32, 33, -1, -2, -5, -32, INT32_MIN, INT32_MAX}) {
        cases.push_back({mask, base, static_cast<uint32_t>(offset)});
      }
    }
  }
  check("fns.b32", cases, [](const Values& in) {
    const int64_t offset = static_cast<int32_t>(in[2]);
    if (offset == 0) return bit(in[0], in[1]) ? values(in[1]) : values(kNotFound);
    std::vector<uint64_t> passed;
    for (uint64_t i = in[1]; i<32; offset> 0 ? ++i : --i) {
      if (bit(in[0], i)) passed.push_back(i);
    }
    const auto nth = static_cast<size_t>(std::abs(offset));
    return nth <= passed.size() ? values(passed[nth - 1]) : values(kNotFound);
  });
}

TEST_CASE("bit fields may run past the end of the word") {
  for (const std::string& mnemonic : mnemonics({{"bfe"}, kFieldTypes})) {
    const Integer type(last_part(mnemonic));
    check(mnemonic, [&](const Values& in) {
      const uint64_t start = in[1] % 256;
      const uint64_t length = in[2] % 256;
      const bool fill = type.is_signed && length > 0 &&
                        bit(in[0], std::min<uint64_t>(start + length, type.bits) - 1);
      return from_bits([&](uint64_t i) {
        return i < length && start + i < type.bits ? bit(in[0], start + i) : fill;
      });
    });
  }
  for (const char* mnemonic : {"bfi.b32", "bfi.b64"}) {
    check(mnemonic, [](const Values& in) {
      const uint64_t start = in[2] % 256;
      return from_bits([&](uint64_t i) {
        return i - start < in[3] % 256 ? bit(in[0], i - start) : bit(in[1], i);
      });
    });
  }
}

TEST_CASE("szext and bmsk clamp or wrap their counts") {
  for (const std::string mode : {"clamp", "wrap"}) {
    const bool clamp = mode == "clamp";
    for (const bool is_signed : {false, true}) {
      check("szext." + mode + (is_signed ? ".s32" : ".u32"), [&](const Values& in) {
        const uint64_t count = limited(in[1], clamp);
        return from_bits([&](uint64_t i) {
          return i < count ? bit(in[0], i) : is_signed && bit(in[0], count - 1);
        });
      });
    }
    check("bmsk." + mode + ".b32", [&](const Values& in) {
      return from_bits(
          [&](uint64_t i) { return i - limited(in[0], clamp) < limited(in[1], clamp); });
    });
  }
}

TEST_CASE("mov copies every type, even a signalling NaN") {
  const Choices others = {"pred", "b8",   "u8",    "s8",     "u16", "s16",
                          "f16",  "bf16", "f16x2", "bf16x2", "f32", "f64"};
  for (const Choices& types : {kBitTypes, kFieldTypes, others}) {
    for (const std::string& mnemonic : mnemonics({{"mov"}, types})) {
      check(mnemonic, [](const Values& in) { return in; });
    }
  }
}

TEST_CASE("vectors pack and unpack with their first part lowest") {
  for (const std::string types : {"b16.b8", "b32.b8", "b32.b16", "b64.b16", "b64.b32"}) {
    const unsigned width = Integer(last_part(types)).bits;
    const unsigned parts = Integer(last_part(types, 1)).bits / width;
    check("pack." + types, [&](const Values& in) {
      return from_bits(
          [&](uint64_t i) { return i / width < parts && bit(in[i / width], i % width); });
    });
    const auto unpacked = [&](const Values& in) {
      Values out{};
      for (unsigned i = 0; i < parts; ++i) out[i] = in[0] >> (i * width);
      return out;
    };
    check("unpack." + types, unpacked);
    check("unpack." + types, unpacked, parts);
  }
}

}  // namespace
}  // namespace warpwise::alu::test
