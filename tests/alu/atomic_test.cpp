#include "alu/atomic.h"

#include <doctest/doctest.h>

#include "alu/harness.h"

namespace warpwise::alu::test {
namespace {

using enum ptx::Type;
using ptx::Space;

uint64_t apply(std::string_view operation, ptx::Type type, uint64_t old, uint64_t b,
               uint64_t c = 0) {
  return atomic_rule(operation, type, Space::kGlobal)(old, b, c);
}

/// The instructions have references of their own.
void check_like(const std::string& mnemonic, Space space) {
  const ptx::Type type = ptx::type_named(last_part(mnemonic)).value();
  const AtomicRule rule = atomic_rule(mnemonic.substr(0, mnemonic.find('.')), type, space);
  REQUIRE_MESSAGE(rule != nullptr, mnemonic);
  const uint64_t junk =
      ptx::size_of(type) == 8 ? 0 : 0xA5A5'A5A5'A5A5ULL << (8 * ptx::size_of(type));
  check(mnemonic,
        [&](const Values& in) { return values(rule(in[0] | junk, in[1] | junk << 1, junk)); });
}

TEST_CASE("atomics compute what the instructions of the same name do") {
  const Choices numbers = {"u32", "s32", "u64", "s64", "f16", "f16x2", "bf16", "bf16x2"};
  for (const std::string& mnemonic : mnemonics({{"add", "min", "max"}, numbers}))
    check_like(mnemonic, Space::kGlobal);
  for (const std::string& mnemonic : mnemonics({{"and", "or", "xor"}, {"b32", "b64"}}))
    check_like(mnemonic, Space::kShared);
  check_like("add.f64", Space::kGlobal);
}

TEST_CASE("atom.add.f32 flushes subnormals in global memory only") {
  check_like("add.ftz.f32", Space::kGlobal);
  check_like("add.f32", Space::kShared);
}

TEST_CASE("inc and dec wrap at their limit") {
  CHECK(apply("inc", kU32, 4, 5) == 5);
  CHECK(apply("inc", kU32, 5, 5) == 0);
  CHECK(apply("inc", kU32, 9, 5) == 0);
  CHECK(apply("dec", kU32, 5, 5) == 4);
  CHECK(apply("dec", kU32, 0, 5) == 5);
  CHECK(apply("dec", kU32, 9, 5) == 5);
}

TEST_CASE("cas compares only the bits of its type, and exch always stores") {
  CHECK(apply("cas", kB16, 0x1'0007, 0x2'0007, 9) == 9);
  CHECK(apply("cas", kB32, 0x1'0007, 0x2'0007, 9) == 0x1'0007);
  CHECK(apply("cas", kB32, 0x1'0000'0007, 7, 9) == 9);
  CHECK(apply("cas", kB64, 0x1'0000'0007, 7, 9) == 0x1'0000'0007);
  CHECK(apply("exch", kB32, 1, 2) == 2);
  CHECK(apply("exch", kB64, 1, 0x2'0000'0000) == 0x2'0000'0000);
}

TEST_CASE("atomics that PTX lacks have no rule") {
  CHECK(atomic_rule("min", kF32, Space::kGlobal) == nullptr);
  CHECK(atomic_rule("inc", kU64, Space::kGlobal) == nullptr);
  CHECK(atomic_rule("mul", kU32, Space::kShared) == nullptr);
}

}  // namespace
}  // namespace warpwise::alu::test
