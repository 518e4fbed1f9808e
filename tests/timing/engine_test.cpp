// Dispatch, occupancy, and results that do not depend on the host.
#include "timing/measure.h"

namespace warpwise::test {
namespace {

constexpr uint64_t kSleepCycles = 100'000;

/// Blocks that only sleep, so that the time counts waves.
exec::Timing sleep_in_waves(const Shape& shape) {
  Simulator simulator(timed({"compute.clock_mhz=1000", "sm.count=4"}));
  return timing_of(simulator.run(text("nanosleep.u32 {};", kSleepCycles), shape));
}

uint64_t waves(const Shape& shape) { return sleep_in_waves(shape).cycles / kSleepCycles; }

TEST_CASE("the scarcest resource decides how many blocks are resident") {
  const auto check_capacity = [](Shape shape, uint32_t blocks_per_sm) {
    shape.grid = {4 * blocks_per_sm};
    CHECK(waves(shape) == 1);
    ++shape.grid.x;
    CHECK(waves(shape) == 2);
  };
  check_capacity({.block = {32}}, 32);
  check_capacity({.block = {1024}}, 2);
  check_capacity({.block = {256}, .registers = 128}, 2);
  check_capacity({.block = {32}, .dynamic_shared_bytes = 70'000}, 3);
}

TEST_CASE("achieved occupancy is the share of warp slots in use while an SM is active") {
  CHECK(sleep_in_waves({.grid = {1}, .block = {512}}).achieved_occupancy == within_3_percent(0.25));
  CHECK(sleep_in_waves({.grid = {8}, .block = {1024}}).achieved_occupancy == within_3_percent(1));
  // A full wave, then a half-empty one.
  CHECK(sleep_in_waves({.grid = {12}, .block = {1024}}).achieved_occupancy ==
        within_3_percent(0.75));
}

TEST_CASE("the first wave goes round the SMs, and later blocks go where one has ended") {
  Simulator simulator(timed({"sm.count=3", "sm.max_blocks=2"}));
  const Buffer<uint32_t> sms = simulator.buffer(9);
  timing_of(
      simulator.run("mov.u32 %r0, %smid; mad.wide.u32 %rd0, %g, 4, %a0; st.global.u32 [%rd0], %r0;"
                    "setp.ne.u32 %p0, %r0, 1; @%p0 nanosleep.u32 100000;",
                    {.grid = {9}, .block = {1}}, {sms.address()}));
  CHECK(sms.contents() == std::vector<uint32_t>{0, 1, 2, 0, 1, 2, 1, 1, 1});
}

TEST_CASE("the dispatcher starts blocks at its own rate") {
  Simulator simulator(timed({"launch.blocks_per_cycle=0.1"}));
  CHECK(timing_of(simulator.run("", {.grid = {1000}})).cycles == within_3_percent(10'000));
}

TEST_CASE("a launch that is stopped leaves the engine fit for the next") {
  Simulator simulator(timed());
  const Buffer<uint32_t> counter = simulator.buffer(1);
  const std::string count = "red.global.inc.u32 [%a0], 1000000000;";
  const Shape shape{.grid = {300}, .block = {64}, .max_cycles = 50'000};
  const Run endless = simulator.run("again:" + count + "bra again;", shape, {counter.address()});
  CHECK(endless.outcome == exec::Outcome::kCycleLimit);
  CHECK(endless.timing.value_or(exec::Timing{}).cycles == 50'000);
  CHECK(endless.timing.value_or(exec::Timing{}).achieved_occupancy ==
        within_3_percent(300.0 * 2 / (132 * 64)));
  CHECK(simulator.run(count, shape, {0}).outcome == exec::Outcome::kIllegalAddress);

  counter[0] = 0;
  const uint64_t cycles = timing_of(simulator.run(count, shape, {counter.address()})).cycles;
  CHECK(counter[0] == 300 * 64);
  CHECK(cycles == within_3_percent(300 * 64 * simulator.gpu().l2.atomic_interval));
}

TEST_CASE("a few waves predict the traffic that blocks leave behind them") {
  const auto check = [](const std::string& body) {
    INFO(body);
    const auto timing = [&](uint64_t max_waves) {
      Simulator simulator(timed({"sm.count=8", "l2.bytes=2621440", "dram.bus_bits=128"}));
      return timing_of(simulator.run(body,
                                     {.grid = {64 * 60}, .block = {256}, .max_waves = max_waves},
                                     {simulator.buffer(size_t{2} << 20).address()}));
    };
    const exec::Timing whole = timing(0);
    const exec::Timing sampled = timing(4);
    CHECK(sampled.cycles == doctest::Approx(whole.cycles).epsilon(0.1));
    CHECK(sampled.dram_write_bytes == doctest::Approx(whole.dram_write_bytes).epsilon(0.1));
  };
  const std::string address = "mad.wide.u32 %rd0, %g, 4, %a0;";
  check("red.global.add.f32 [%a0], 0f3F800000;");
  check(address + "st.global.u32 [%rd0], %g;");
  check(address + "ld.global.u32 %r0, [%rd0]; st.global.u32 [%rd0+4194304], %r0;");
}

/// Every thread races with others through loads, stores and atomics at pseudo-random addresses.
constexpr std::string_view kRaces = R"(
  mov.u32 %r0, %g; mov.u32 %r9, 0;
again:
  mad.lo.u32 %r0, %r0, 1664525, 1013904223; shr.u32 %r1, %r0, 18;
  mad.wide.u32 %rd0, %r1, 4, %a0;
  and.b32 %r2, %r0, 0x300;
  setp.eq.u32 %p0, %r2, 0;     @%p0 st.global.u32 [%rd0], %g;
  setp.eq.u32 %p1, %r2, 0x100; @%p1 atom.global.exch.b32 %r3, [%rd0], %r0;
  @!%p1 ld.global.u32 %r3, [%rd0];
  mov.u32 %r4, %clock; add.u32 %r0, %r0, %r3; xor.b32 %r0, %r0, %r4;
  add.u32 %r9, %r9, 1; and.b32 %r5, %r0, 7; setp.lt.u32 %p2, %r9, %r5; @%p2 bra again;
  red.global.add.f32 [%a0], 0f3DCCCCCD;
)";

TEST_CASE("even a racy kernel gives the same bytes and figures on any threads and SIMD target") {
  const auto race = [](const Setup& setup) {
    Simulator simulator(setup);
    const Buffer<uint32_t> data = simulator.buffer(1 << 14);
    simulator.run(kRaces, {.grid = {150}, .block = {128}}, {data.address()});
    const exec::LaunchResult second =
        simulator.run(kRaces, {.grid = {400}, .block = {256}}, {data.address()});
    REQUIRE(second.outcome == exec::Outcome::kCompleted);
    return std::pair(second, data.contents());
  };
  const auto expected = race(timed({"sm.count=24"}));
  for (const unsigned threads : {2U, 3U, 7U}) {
    INFO(threads);
    CHECK(race(timed({"sm.count=24"}, threads)) == expected);
  }
  for (const alu::SimdTarget target : alu::supported_targets()) {
    INFO(alu::name_of(target));
    Setup setup = timed({"sm.count=24"});
    setup.target = target;
    CHECK(race(setup) == expected);
  }
}

TEST_CASE("of several faults, the earliest is reported on any number of threads") {
  for (const unsigned threads : {1U, 4U}) {
    Simulator simulator(timed({"launch.blocks_per_cycle=1000"}, threads));
    const Run run = simulator.run(
        "mov.u32 %r0, %ctaid.x; mov.u32 %r1, 0; setp.eq.u32 %p1, %r0, 77; selp.u32 %r2, 98, 99, "
        "%p1;"
        "again: add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, %r2; @%p0 bra again; trap;",
        {.grid = {132}, .block = {128}});
    CHECK(run.outcome == exec::Outcome::kTrap);
    CHECK(run.message.find("block (77, 0, 0)") != std::string::npos);
  }
}

/// Runs `first` and `second` on two SMs, in many alignments to the windows, and returns what each
/// thread's %r8 and %r9 held. %rd0 and %rd1 are the addresses of two words that start at zero.
std::vector<std::array<uint32_t, 4>> litmus(const std::string& first, const std::string& second) {
  Simulator simulator(timed({"compute.clock_mhz=1000"}));
  const auto program = simulator.load(
      "mov.u64 %rd0, %a0; add.u64 %rd1, %a0, 128; mov.u32 %r8, 0; mov.u32 %r9, 0;"
      "setp.eq.u32 %p0, %g, 0; @!%p0 bra other; nanosleep.u32 800;" +
      first + "bra done; other: cvt.u32.u64 %r0, %a2; nanosleep.u32 %r0;" + second +
      "done: mad.wide.u32 %rd2, %g, 8, %a1; st.global.v2.u32 [%rd2], {%r8, %r9};");
  std::vector<std::array<uint32_t, 4>> outcomes;
  for (uint64_t delay = 0; delay < 2400; delay += 13) {
    const Buffer<uint32_t> seen = simulator.buffer(4);
    timing_of(simulator.run(program, {.grid = {2}, .block = {1}},
                            {simulator.buffer(64).address(), seen.address(), delay}));
    outcomes.push_back({seen[0], seen[1], seen[2], seen[3]});
  }
  return outcomes;
}

TEST_CASE("data written before a release is there after the acquire") {
  unsigned flags_seen = 0;
  for (const auto& seen :
       litmus("st.global.u32 [%rd0], 42; st.release.gpu.global.u32 [%rd1], 1;",
              "atom.acquire.gpu.global.add.u32 %r8, [%rd1], 0; ld.global.u32 %r9, [%rd0];")) {
    flags_seen += seen[2];
    CHECK((seen[2] == 0 || seen[3] == 42));
  }
  CHECK(flags_seen > 0);
}

TEST_CASE("with fences, two threads cannot both miss the other's store") {
  for (const auto& seen : litmus(
           "st.volatile.global.u32 [%rd0], 1; fence.sc.gpu; ld.volatile.global.u32 %r8, [%rd1];",
           "st.volatile.global.u32 [%rd1], 1; fence.sc.gpu; ld.volatile.global.u32 %r8, [%rd0];")) {
    CHECK(seen[0] + seen[2] >= 1);
  }
}

}  // namespace
}  // namespace warpwise::test
