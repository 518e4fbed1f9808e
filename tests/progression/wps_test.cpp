// The closed forms are those of docs/wps.md.
#include "progression/pacing.h"
#include "timing/wps_tally.h"

namespace warpwise::test {
namespace {

using timing::ProgressMeter;
using timing::Similarities;
using timing::WpsTally;

constexpr uint32_t kDistance = 256;

double staggered_wps(unsigned warps, unsigned gap) {
  double sum = 0;
  for (unsigned apart = 1; apart < warps; ++apart) {
    sum += (warps - apart) * std::max(0.0, 1 - 1.0 * apart * gap / kDistance);
  }
  return 2 * sum / (warps * (warps - 1));
}

double serial_wps(uint64_t length) { return kDistance / (2.0 * static_cast<double>(length)); }

doctest::Approx within(double error, double expected) {
  return doctest::Approx(expected).epsilon(error / expected).scale(0);
}

struct Metered {
  void issue(uint32_t warp, uint32_t times = 1, uint32_t instructions = 1) {
    for (; times > 0; --times) {
      if (meter.advance(warp, instructions)) seen += meter.sample(warp, now);
    }
  }

  ProgressMeter meter{64, kDistance};
  Similarities seen;
  timing::Cycle now = 0;
};

TEST_CASE("the meter gives the closed form of an even stagger, and 1 for lockstep") {
  for (const unsigned warps : {2, 7, 48, 64}) {
    for (const unsigned gap : {0, 3, 32, 200}) {
      INFO(warps, " warps, ", gap, " apart");
      Metered sm;
      sm.meter.start_block(0, warps, 0, 0);
      for (unsigned warp = 0; warp < warps; ++warp) sm.issue(warp, (warps - 1 - warp) * gap);
      sm.seen = {};
      for (unsigned issue = 0; issue < 61 * 2 * warps; ++issue) sm.issue(issue % warps);
      // Warps take turns, so each is up to one instruction out of step.
      CHECK(sm.seen.mean() == within(1.0 / kDistance, staggered_wps(warps, gap)));
    }
  }
}

TEST_CASE_FIXTURE(Metered, "the meter gives the closed form of serial warps") {
  constexpr uint32_t kLength = 4000;
  meter.start_block(8, 16, 0, 0);
  for (uint32_t warp = 8; warp < 24; ++warp) issue(warp, kLength);
  CHECK(seen.mean() == within(0.001, serial_wps(kLength)));
}

TEST_CASE_FIXTURE(Metered, "a warp is compared only with resident warps of its launch") {
  meter.start_block(0, 1, 0, 0);
  meter.start_block(1, 4, 1, 0);
  meter.start_block(5, 1, 0, 100);
  issue(0, 1000);
  CHECK(seen.samples == 0);

  now = 100;
  issue(0, 61);
  CHECK(seen.samples == 1);
  CHECK(seen.mean() == 0);

  meter.end_block(0, 1, now);
  issue(5, 61);
  CHECK(seen.samples == 1);

  meter.start_block(0, 1, 0, now);
  issue(0, 1, 61);
  CHECK(seen.samples == 2);
  CHECK(seen.mean() == 0.5);
}

TEST_CASE_FIXTURE(Metered, "an operation weighs as much as its instructions") {
  meter.start_block(0, 2, 0, 0);
  issue(0, 61, 200);
  CHECK(seen.samples == 200);
}

TEST_CASE("tallies add up to the same, however they were split") {
  WpsTally whole;
  std::array<WpsTally, 2> parts;
  for (uint64_t step = 0; step < 1000; ++step) {
    const Similarities sample{step < 512 ? Similarities::kOne : 0, 1};
    const uint32_t sm = step % 2 == 0 ? 0 : 2;
    whole.add(sm, step * 128, sample);
    parts[step < 100 ? 0 : 1].add(sm, step * 128, sample);
  }
  const exec::Progression result = whole.result();
  CHECK((WpsTally(parts[0]) += parts[1]).result() == result);
  CHECK((WpsTally(parts[1]) += parts[0]).result() == result);

  CHECK(result.wps == 0.512);
  CHECK(result.by_sm == std::vector<std::optional<float>>{0.512F, std::nullopt, 0.512F});
  CHECK(result.span_cycles == 2048);
  REQUIRE(result.over_time.size() == 63);
  CHECK(result.over_time[31] == 1.0F);
  CHECK(result.over_time[32] == 0.0F);
}

TEST_CASE("launches that a scheduler paces have the closed forms") {
  constexpr unsigned kWarps = 6;
  const auto run = [](unsigned gap) {
    Simulator simulator(paced({text("scheduler.pacing.gap={}", gap)}));
    return simulator.run(busy_loop(500), {.block = {32 * kWarps}});
  };
  CHECK(timing_of(run(0)).progression.wps == within(1.0 / kDistance, 1));
  // The stagger takes a few gaps to form, and to end.
  CHECK(timing_of(run(32)).progression.wps == within(0.01, staggered_wps(kWarps, 32)));
  CHECK(timing_of(run(100)).progression.wps == within(0.02, staggered_wps(kWarps, 100)));
  const Run serial = run(1'000'000);
  CHECK(timing_of(serial).progression.wps ==
        within(0.002, serial_wps(serial.counts.warp_instructions / kWarps)));
}

TEST_CASE("each SM and each span has its own figure") {
  Simulator simulator(timed());
  // In the second block, the second warp sleeps until the first has ended.
  const exec::Timing timing = timing_of(simulator.run(
      "setp.ge.u32 %p1, %g, 96; @%p1 nanosleep.u32 20000;" + busy_loop(500), {{2}, {64}}));
  const exec::Progression& progression = timing.progression;
  REQUIRE(progression.by_sm.size() == 2);
  CHECK(progression.by_sm[0] > 0.99F);
  CHECK(progression.by_sm[1].value_or(1) == within(0.004, serial_wps(4000)));
  CHECK(progression.wps == within(0.01, (1 + serial_wps(4000)) / 2));

  CHECK(progression.over_time.size() == divide_up(timing.cycles, progression.span_cycles));
  CHECK(progression.over_time[10].value_or(0) == within(0.1, 2.0 / 3));
  CHECK_FALSE(progression.over_time[30000 / progression.span_cycles].has_value());
}

TEST_CASE("the distance is the description's, and a lone warp has no sample") {
  Simulator simulator(paced({"wps.distance=64", "scheduler.pacing.gap=16"}));
  CHECK(timing_of(simulator.run(busy_loop(500), {.block = {64}})).progression.wps ==
        within(0.02, 0.75));
  const exec::Progression alone = timing_of(simulator.run(busy_loop(100))).progression;
  CHECK(alone.wps == 1);
  CHECK(alone.by_sm.empty());
  CHECK(alone.over_time.empty());
}

TEST_CASE("the metrics are the same on any number of threads") {
  const auto run = [](unsigned threads) {
    Simulator simulator(timed({"sm.count=7"}, threads));
    return timing_of(simulator.run(busy_loop(30), {{120}, {256}}));
  };
  const exec::Timing alone = run(1);
  CHECK(alone.progression.by_sm.size() == 7);
  CHECK(alone.progression.wps < 0.95);
  CHECK(run(4) == alone);
}

}  // namespace
}  // namespace warpwise::test
