// What a scheduler is told, by the counts that the test's own publishes.
#include "progression/pacing.h"

namespace warpwise::test {
namespace {

uint64_t told(const Run& run, const std::string& name) {
  return timing_of(run).counters.at("scheduler." + name);
}

TEST_CASE("a scheduler sees each warp come and go, and each issue as it was announced") {
  Simulator simulator(paced());
  const std::string code = "div.u32 %r1, %t, %g; ex2.approx.ftz.f32 %f1, %f1;" + busy_loop(3);
  simulator.run(code);  // Its counts are not the next launch's.
  const Run run = simulator.run(code, {{3}, {128}});
  CHECK(told(run, "arrivals") == 12);
  CHECK(told(run, "exits") == 12);
  CHECK(told(run, "instructions") == run.counts.warp_instructions);
  CHECK(told(run, "sfu_issues") >= 12);
  CHECK(told(run, "surprises") == 0);
  for (const char* name : {"data", "texture", "constant", "code", "memory", "barrier", "other"}) {
    CHECK(told(run, name) == 0);
  }
}

TEST_CASE("a scheduler sees the lines that miss, in each cache") {
  Simulator simulator(paced({"texture.bytes=12288", "texture.serves_read_only=true",
                             "instruction.l0_bytes=1024", "instruction.prefetch_lines=0"}));
  const uint64_t data = simulator.buffer(4096).address();
  const std::string scatter = "mad.wide.u32 %rd0, %t, 128, %a0;";
  const Run loads = simulator.run(
      scatter + repeat("ld.global.u32 %r0, [%rd0];", 2) + "st.global.u32 [%rd0], %r0;", {}, {data});
  CHECK(told(loads, "data") == 32);
  CHECK(told(loads, "texture") == 0);

  const Run fetches = simulator.run(scatter + "ld.global.nc.u32 %r0, [%rd0];", {}, {data});
  CHECK(told(fetches, "data") == 0);
  CHECK(told(fetches, "texture") == 32);

  const std::string lookup = "mov.u64 %rd0, table; mad.wide.u32 %rd0, %t, 8, %rd0;" +
                             repeat("ld.const.u32 %r0, [%rd0];", 2);
  CHECK(told(simulator.run(kernel_module(lookup, ".const .b32 table[64];")), "constant") == 4);

  const Run straight = simulator.run(repeat("add.rn.f32 %f0, %f0, %f0;", 160));
  CHECK(told(straight, "code") == divide_up(straight.counts.warp_instructions, 8));
}

TEST_CASE("a scheduler sees long stalls, by their cause") {
  Simulator simulator(paced());
  const uint64_t data = simulator.buffer(64).address();
  const auto stalls = [&](const std::string& code) {
    const Run run = simulator.run(code, {.block = {64}}, {data});
    return std::vector{told(run, "memory"), told(run, "barrier"), told(run, "other")};
  };
  using Counts = std::vector<uint64_t>;
  // Only the first of the loads leaves the SM.
  CHECK(stalls(repeat("ld.global.u32 %r0, [%a0]; add.u32 %r1, %r1, %r0;", 3)) == Counts{2, 0, 0});
  // The last warp to arrive has nobody to wait for.
  CHECK(stalls("bar.sync 0; bar.sync 0;") == Counts{0, 2, 0});
  CHECK(stalls("nanosleep.u32 500; membar.gl;") == Counts{0, 0, 4});
}

TEST_CASE("events are for those that want them, and change no time") {
  const auto run = [](const std::string& watches) {
    Simulator simulator(paced({"scheduler.pacing.watches=" + watches}));
    return simulator.run("ld.global.u32 %r1, [%a0]; bar.sync 0; st.global.u32 [%a0], %r1;",
                         {.block = {128}}, {simulator.buffer(1).address()});
  };
  const Run unwatched = run("false");
  for (const char* name : {"instructions", "data", "barrier"}) CHECK(told(unwatched, name) == 0);
  CHECK(timing_of(unwatched).stalls == timing_of(run("true")).stalls);
}

TEST_CASE("the cycles in which a scheduler idles count as not selected") {
  Simulator simulator(
      paced({"scheduler.pacing.gap=1000000", "launch.warp_interval=0", "pipe.alu.interval=1"}));
  const uint64_t alone = timing_of(simulator.run(busy_loop(10))).cycles;
  const Run run = simulator.run(busy_loop(10), {.block = {64}});
  const exec::Timing timing = timing_of(run);
  CHECK(timing.cycles == 2 * alone);
  CHECK(stalled(timing, exec::Stall::kNotSelected) == alone);
  CHECK(std::accumulate(timing.stalls.begin(), timing.stalls.end(), run.counts.warp_instructions) ==
        alone + timing.cycles);
}

TEST_CASE("a scheduler's first failure ends the launch, on any number of threads") {
  const auto fail_on = [](unsigned threads) {
    Simulator simulator(paced({"sm.count=16", "scheduler.pacing.fails_at=2100"}, threads));
    return simulator.run(busy_loop(500), {{16}, {512}});
  };
  const Run run = fail_on(1);
  CHECK(run.outcome == exec::Outcome::kPluginFailure);
  for (const char* part : {"pacing", "out of ideas", "sub-core 0", "cycle"}) {
    CHECK(doctest::String(run.message.c_str()) == doctest::Contains(part));
  }
  CHECK(fail_on(4).message == run.message);
}

}  // namespace
}  // namespace warpwise::test
