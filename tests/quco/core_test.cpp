// clang encodes the instructions, and the host's own arithmetic says what they must give.

#include <algorithm>
#include <array>
#include <bit>
#include <cfenv>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "alu/float_mode.h"
#include "fixtures.h"
#include "support/random.h"

namespace warpwise::quco {
namespace {

constexpr uint32_t kSignBit = 1U << 31;
constexpr uint32_t kNearestAway = 4;
constexpr std::array kHostRoundings = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
constexpr std::array kHostFlags = {FE_INEXACT, FE_UNDERFLOW, FE_OVERFLOW, FE_DIVBYZERO, FE_INVALID};

uint32_t raw(float x) { return std::bit_cast<uint32_t>(x); }
bool is_nan(float x) { return raw(x) % kSignBit > 0x7f800000; }
bool signals(float x) { return is_nan(x) && (raw(x) & 1U << 22) == 0; }
uint32_t bits_of(float x) { return is_nan(x) ? 0x7fc00000 : raw(x); }

uint32_t fused(float x, float y, float z) {
  // IEEE 754 leaves it open whether this is invalid when z is a NaN, and RISC-V says that it is.
  if ((std::isinf(x) && y == 0) || (x == 0 && std::isinf(y))) std::feraiseexcept(FE_INVALID);
  return bits_of(std::fma(x, y, z));
}

std::pair<uint32_t, uint32_t> in_order(float x, float y) {
  if (signals(x) || signals(y)) std::feraiseexcept(FE_INVALID);
  if (is_nan(x)) x = y;
  if (is_nan(y)) y = x;
  if (!is_nan(x) && (y < x || (x == y && std::signbit(y)))) std::swap(x, y);
  return {bits_of(x), bits_of(y)};
}

uint32_t class_of(float x) {
  if (is_nan(x)) return signals(x) ? 0x100 : 0x200;
  switch (std::fpclassify(x)) {
    case FP_INFINITE: return std::signbit(x) ? 0x01 : 0x80;
    case FP_NORMAL: return std::signbit(x) ? 0x02 : 0x40;
    case FP_SUBNORMAL: return std::signbit(x) ? 0x04 : 0x20;
    default: return std::signbit(x) ? 0x08 : 0x10;
  }
}

template <typename Integer>
uint32_t saturated(float x) {
  constexpr double kLowest = std::numeric_limits<Integer>::min();
  constexpr double kHighest = std::numeric_limits<Integer>::max();
  const double whole = is_nan(x) ? HUGE_VAL : std::nearbyint(x);
  const double kept = std::clamp(whole, kLowest, kHighest);
  if (kept != x) std::feraiseexcept(kept != whole ? FE_INVALID : FE_INEXACT);
  return static_cast<Integer>(kept);
}

struct Operation {
  std::string_view assembly;
  uint32_t (*expected)(uint32_t a, uint32_t b, uint32_t c, float x, float y, float z);
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define OPERATION(assembly, expected)                                                            \
  {assembly, []([[maybe_unused]] uint32_t a, [[maybe_unused]] uint32_t b,                        \
                [[maybe_unused]] uint32_t c, [[maybe_unused]] float x, [[maybe_unused]] float y, \
                [[maybe_unused]] float z) { return static_cast<uint32_t>(expected); }},
// NOLINTEND(bugprone-macro-parentheses)
const std::vector<Operation> kOperations = {
#include "firmware/operations.inc"
};

using Operands = std::array<uint32_t, 3>;
using Outcome = std::pair<uint32_t, uint32_t>;  // The result and the flags.

Outcome on_core(Unit& unit, uint32_t operation, Operands operands, uint32_t rounding) {
  const auto [a, b, c] = operands;
  const Request request{
      .jobs = operation, .length = c, .splits = rounding, .fixed_tile = a, .fixed_slots = b};
  const Configuration answer = unit.run(request).configuration;
  return {answer.tile, answer.blocks};
}

Outcome on_host(const Operation& operation, Operands operands, uint32_t rounding) {
  const auto [a, b, c] = operands;
  const auto [x, y, z] = std::bit_cast<std::array<float, 3>>(operands);
  const alu::FloatModeGuard restore;
  std::fesetround(kHostRoundings[rounding]);
  Outcome outcome{operation.expected(a, b, c, x, y, z), 0};
  for (size_t bit = 0; bit < kHostFlags.size(); ++bit) {
    if (std::fetestexcept(kHostFlags[bit]) != 0) outcome.second |= 1U << bit;
  }
  return outcome;
}

uint32_t telling_word(test::Random& random) {
  const uint32_t sign = random.below(2) * kSignBit;
  switch (random.below(4)) {
    case 0:
      return sign | random.pick<uint32_t>(
                        {0,          0,          1,          31,         32,         0x007fffff,
                         0x00800000, 0x3f000000, 0x3f7fffff, 0x3f800000, 0x3fc00000, 0x40200000,
                         0x4effffff, 0x4f000000, 0x4f800000, 0x7f7fffff, 0x7f800000, 0x7f800000,
                         0x7f800001, 0x7fc00000, 0x7fffffff});
    case 1: return sign | (random.below(26) + 115) << 23 | random.below(16) << 19;  // Often ties.
    case 2:
      return sign | random.pick({0U, 1U, 64U, 126U, 127U, 190U, 254U}) << 23 | random.word() >> 9;
    default: return random.word();
  }
}

bool agree(Outcome core, Outcome host) {
#ifndef __x86_64__
  // Other hosts judge underflow before rounding, and RISC-V after.
  if (host.first % kSignBit == 0x00800000) host.second = (host.second & ~2U) | (core.second & 2U);
#endif
  return core == host;
}

TEST_CASE("every instruction gives the host's result and flags, in each of its rounding modes") {
  Unit unit = unit_with("operations");
  test::Random random(1);
  for (uint32_t number = 0; number < kOperations.size(); ++number) {
    const Operation& operation = kOperations[number];
    std::string mismatch;
    for (int left = operation.assembly.starts_with('f') ? 8000 : 1000; left > 0; --left) {
      Operands operands = {telling_word(random), telling_word(random), telling_word(random)};
      if (random.one_in(8)) operands[1] = operands[0] ^ random.pick({0U, 1U, kSignBit});
      const uint32_t rounding = random.below(kHostRoundings.size());
      const Outcome core = on_core(unit, number, operands, rounding);
      const Outcome host = on_host(operation, operands, rounding);
      if (agree(core, host)) continue;
      mismatch =
          text("{} on {:#x} {:#x} {:#x} in mode {} gave {:#x} with flags {}, not {:#x} with {}",
               operation.assembly, operands[0], operands[1], operands[2], rounding, core.first,
               core.second, host.first, host.second);
    }
    CHECK_MESSAGE(mismatch.empty(), mismatch);
  }
}

TEST_CASE("the rounding that the host lacks takes ties away from zero") {
  Unit unit = unit_with("operations");
  const auto result = [&](std::string_view mnemonic, uint32_t a, uint32_t b = 0) {
    const auto found = std::ranges::find_if(
        kOperations, [&](const Operation& each) { return each.assembly.starts_with(mnemonic); });
    return on_core(unit, found - kOperations.begin(), {a, b, 0}, kNearestAway).first;
  };
  CHECK(result("fadd.s", raw(1), raw(0x1p-24F)) == raw(1) + 1);
  CHECK(result("fadd.s", raw(-1), raw(-0x1p-24F)) == raw(-1) + 1);
  CHECK(result("fadd.s", raw(1), raw(0x1p-24F) - 1) == raw(1));
  CHECK(result("fmul.s", 1, raw(0.5F)) == 1);
  CHECK(result("fdiv.s", 5, raw(2)) == 3);
  CHECK(result("fsqrt.s", raw(2)) == raw(std::sqrt(2.0F)));
  CHECK(result("fcvt.w.s", raw(-2.5F)) == static_cast<uint32_t>(-3));
  CHECK(result("fcvt.s.w", (1 << 24) + 1) == raw(0x1p24F) + 1);
}

struct Scenario {
  std::string_view assembly;
  std::string_view fault;
  uint32_t cycles;
};

#define FAULT(assembly, words) {assembly, words, 0},
#define TIMED(assembly, cycles) {assembly, "", cycles},
const std::vector<Scenario> kScenarios = {
#include "firmware/scenarios.inc"
};

TEST_CASE("a fault names the file, the place and the cause, and hazards take their cycles") {
  Unit unit = unit_with("scenarios");
  for (uint32_t number = 0; number < kScenarios.size(); ++number) {
    const Scenario& scenario = kScenarios[number];
    INFO(std::string(scenario.assembly));
    if (scenario.fault.empty()) {
      CHECK(unit.run({.jobs = number}).configuration.predicted_cycles == scenario.cycles);
      continue;
    }
    const std::string message = error_of([&] { unit.run({.jobs = number}); });
    check_has(message, "(scenarios) stopped at pc 0x10");
    check_has(message, "(in quco_main)");
    check_has(message, scenario.fault);
  }
}

TEST_CASE("variables get their initial values once, and last from run to run") {
  Unit unit = unit_with("scenarios");
  CHECK(unit.run({.jobs = 1000}).configuration.tile == 101);
  CHECK(unit.run({.jobs = 1000}).configuration.tile == 102);
}

TEST_CASE("any words at all either run or give an error") {
  test::Random random(2);
  int ended = 0;
  for (int trial = 0; trial < 20000; ++trial) {
    const std::array<uint32_t, 2> words = {random.word() | 3, 0x00000073};
    // No jump or branch, which could spin for long.
    if ((words[0] & 0x70) == 0x60) continue;
    const std::string rom(reinterpret_cast<const char*>(words.data()), sizeof words);
    Unit unit({"random", rom, kRom.start}, {});
    ended += error_of([&] { unit.run({}); }) == "no error";
  }
  CHECK(ended > 1000);
}

}  // namespace
}  // namespace warpwise::quco
