#include <bit>
#include <functional>
#include <numeric>

#include "support/checks.h"
#include "support/random.h"

namespace warpwise::test {
namespace {

using Update = std::function<uint64_t(uint64_t old, uint64_t b, uint64_t c)>;
using Values = std::vector<uint64_t>;

struct Atomic {
  std::string_view name;
  unsigned bits;
  Update rule;
  Values values;  // Few, so that operands are often equal.
};

template <typename T, typename Operation>
Update on(Operation operation) {
  return [=](uint64_t old, uint64_t b, uint64_t /*c*/) {
    return static_cast<uint64_t>(operation(static_cast<T>(old), static_cast<T>(b)));
  };
}

template <typename Float, typename Bits>
uint64_t add_floats(uint64_t old, uint64_t b, uint64_t /*c*/) {
  return std::bit_cast<Bits>(std::bit_cast<Float>(static_cast<Bits>(old)) +
                             std::bit_cast<Float>(static_cast<Bits>(b)));
}

/// Adds 16-bit floats that are each 0, or `one`, whose double is `two`.
Update add_halves(uint64_t two) {
  return [=](uint64_t old, uint64_t b, uint64_t /*c*/) {
    const auto half = [&](uint64_t x, uint64_t y) { return x != 0 && y != 0 ? two : x | y; };
    return half(old & 0xFFFF, b & 0xFFFF) | half(old >> 16, b >> 16) << 16;
  };
}

std::vector<Atomic> every_atomic() {
  const Values integers = {0, 1, 5, 0x80000000, 0xFFFFFFFF, 0x1'00000005, ~uint64_t{2}};
  const auto least = [](auto x, auto y) { return std::min(x, y); };
  const auto most = [](auto x, auto y) { return std::max(x, y); };
  const Update exchange = [](uint64_t, uint64_t b, uint64_t) { return b; };
  const Update swap = [](uint64_t old, uint64_t b, uint64_t c) { return old == b ? c : old; };
  const auto up = [](uint32_t old, uint32_t b) { return old >= b ? 0 : old + 1; };
  const auto down = [](uint32_t old, uint32_t b) { return old == 0 || old > b ? b : old - 1; };
  std::vector<Atomic> atomics = {{"and.b32", 32, on<uint32_t>(std::bit_and())},
                                 {"and.b64", 64, on<uint64_t>(std::bit_and())},
                                 {"or.b32", 32, on<uint32_t>(std::bit_or())},
                                 {"or.b64", 64, on<uint64_t>(std::bit_or())},
                                 {"xor.b32", 32, on<uint32_t>(std::bit_xor())},
                                 {"xor.b64", 64, on<uint64_t>(std::bit_xor())},
                                 {"add.u32", 32, on<uint32_t>(std::plus())},
                                 {"add.s32", 32, on<uint32_t>(std::plus())},
                                 {"add.u64", 64, on<uint64_t>(std::plus())},
                                 {"cas.b16", 16, swap},
                                 {"cas.b32", 32, swap},
                                 {"cas.b64", 64, swap},
                                 {"exch.b32", 32, exchange},
                                 {"exch.b64", 64, exchange},
                                 {"inc.u32", 32, on<uint32_t>(up)},
                                 {"dec.u32", 32, on<uint32_t>(down)},
                                 {"min.u32", 32, on<uint32_t>(least)},
                                 {"max.u32", 32, on<uint32_t>(most)},
                                 {"min.s32", 32, on<int32_t>(least)},
                                 {"max.s32", 32, on<int32_t>(most)},
                                 {"min.u64", 64, on<uint64_t>(least)},
                                 {"max.u64", 64, on<uint64_t>(most)},
                                 {"min.s64", 64, on<int64_t>(least)},
                                 {"max.s64", 64, on<int64_t>(most)}};
  for (Atomic& atomic : atomics) atomic.values = integers;
  atomics.insert(
      atomics.end(),
      {{"add.f32", 32, add_floats<float, uint32_t>, {0, 0x3F800000, 0xC0490FDB, 0x33800001}},
       {"add.f64", 64, add_floats<double, uint64_t>, {1, 0x3FF0000000000000, 0xC00921FB54442D18}},
       {"add.noftz.f16", 16, add_halves(0x4000), {0, 0x3C00}},
       {"add.noftz.f16x2", 32, add_halves(0x4000), {0x3C00, 0x3C000000, 0x3C003C00}},
       {"add.noftz.bf16", 16, add_halves(0x4000), {0, 0x3F80}},
       {"add.noftz.bf16x2", 32, add_halves(0x4000), {0x3F80, 0x3F800000, 0x3F803F80}}});
  return atomics;
}

/// Each lane has four wide words at %a0: the memory to update, b, c, and the old value.
std::string atomic_kernel(const Atomic& atomic, std::string_view space, bool in_shared) {
  const std::string_view reg = atomic.bits == 64 ? "%rd" : atomic.bits == 32 ? "%r" : "%h";
  return text(R"(.shared .align 8 .b64 tile[32]; mad.wide.u32 %rd10, %t, 32, %a0;
                 {0}.u64 %rd11, {1}; mad.wide.u32 %rd11, %t, {2}, %rd11;
                 ld.u64 %rd12, [%rd10]; st{3}.u64 [%rd11], %rd12;
                 ld.b{4} {5}1, [%rd10+8]; ld.b{4} {5}2, [%rd10+16];
                 atom{3}.{6} {5}1, [%rd11], {5}1{7}; st.b{4} [%rd10+24], {5}1;
                 ld{3}.u64 %rd12, [%rd11]; st.u64 [%rd10], %rd12;)",
              in_shared && space.empty() ? "cvta.shared" : "mov", in_shared ? "tile" : "%a0",
              in_shared ? 8 : 32, space, atomic.bits, reg, atomic.name,
              atomic.name.starts_with("cas") ? text(", {}2", reg) : "");
}

void check_atomic(Simulator& simulator, const Atomic& atomic, const std::string& kernel,
                  Random& random) {
  INFO(kernel);
  const uint64_t mask = ~uint64_t{0} >> (64 - atomic.bits);
  Values before;
  Values after;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const uint64_t neighbours = random.wide() & ~mask;
    const uint64_t old = random.pick(atomic.values) & mask;
    const uint64_t b = random.pick(atomic.values) & mask;
    const uint64_t c = random.wide() & mask;
    before.insert(before.end(), {neighbours | old, b, c, 0});
    after.insert(after.end(), {neighbours | (atomic.rule(old, b, c) & mask), b, c, old});
  }
  const auto memory = simulator.buffer_of(before);
  require_completed(simulator.run(kernel, {}, {memory.address()}));
  check_each(memory, [&](uint32_t index) { return after[index]; });
}

TEST_CASE("every atomic returns the old value and leaves the new, in every space") {
  Random random(4);
  on_each(both_modes(), [&](Simulator& simulator) {
    for (const Atomic& atomic : every_atomic()) {
      for (const auto& [space, in_shared] :
           {std::pair{".global", false}, {".shared", true}, {"", false}, {"", true}}) {
        check_atomic(simulator, atomic, atomic_kernel(atomic, space, in_shared), random);
      }
    }
  });
}

TEST_CASE("adding floats flushes subnormals in global memory, and not in shared memory") {
  check_threads(R"(.shared .f32 sum; cvta.shared.u64 %rd1, sum; setp.lt.u32 %p1, %t, 8;
                   selp.u64 %rd1, %rd1, %a1, %p1; red.add.f32 [%rd1], 0f00000001;
                   bar.sync 0; ld.u32 %r0, [%rd1];)",
                {}, [](uint32_t t) { return t < 8 ? 8 : 0; });
}

TEST_CASE("a vector atomic updates each element, and may return into its sources") {
  check_threads(R"(mad.wide.u32 %rd1, %t, 8, %a1; st.global.v2.f32 [%rd1], {1.0, 2.0};
                   mov.f32 %f1, 10.0; mov.f32 %f2, 20.0;
                   atom.global.v2.f32.add {%f2, %f1}, [%rd1], {%f1, %f2};
                   ld.global.v2.f32 {%f3, %f4}, [%rd1];
                   fma.rn.f32 %f0, %f1, 10.0, %f2; fma.rn.f32 %f0, %f0, 100.0, %f3;
                   fma.rn.f32 %f0, %f0, 100.0, %f4; cvt.rni.u32.f32 %r0, %f0;)",
                {}, [](uint32_t) { return 21'11'22; });
}

TEST_CASE("threads that contend for a counter each get a different ticket") {
  std::vector<Setup> setups = both_modes();
  setups.push_back({.mode = Mode::kTiming, .threads = 3});
  on_each(setups, [](Simulator& simulator) {
    const Shape shape{.grid = {150}, .block = {70}};
    std::vector<uint32_t> in_order(shape.grid.x * shape.block.x);
    std::iota(in_order.begin(), in_order.end(), 0);
    const auto tickets = simulator.buffer(in_order.size());
    const auto counter = simulator.buffer(1);
    require_completed(simulator.run(
        "atom.add.u32 %r1, [%a1], 1; mad.wide.u32 %rd1, %g, 4, %a0; st.u32 [%rd1], %r1;", shape,
        {tickets.address(), counter.address()}));
    std::ranges::sort(tickets);
    CHECK(tickets.contents() == in_order);
    CHECK(counter[0] == in_order.size());
  });
}

}  // namespace
}  // namespace warpwise::test
