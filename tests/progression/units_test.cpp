// Conflicts and busy cycles, on kernels that are simple enough to work them out by hand.
#include "progression/pacing.h"

namespace warpwise::test {
namespace {

using exec::UnitUse;
using spec::Pipe;

constexpr unsigned kSteps = 20;

UnitUse use_of(const exec::Timing& timing, Pipe pipe) {
  return timing.units[static_cast<size_t>(pipe)];
}

/// So many instructions of the special-function unit that wait for no operand, and the exit.
std::string independent(unsigned count = kSteps) {
  std::string body;
  for (unsigned step = 0; step < count; ++step) {
    body += text("ex2.approx.ftz.f32 %f{0}, %f{0};", step % 32);
  }
  return ".entry kernel() { .reg .f32 %f<32>; " + body + " ret; }";
}

TEST_CASE("a slow pipe makes all but its first instruction wait") {
  Simulator simulator(timed({"pipe.sfu.interval=8"}));
  const exec::Timing timing = timing_of(simulator.run(independent()));
  CHECK(use_of(timing, Pipe::kSfu) == UnitUse{kSteps - 1, (kSteps - 1) * 7, kSteps * 8});
  CHECK(use_of(timing, Pipe::kFp64) == UnitUse{});
  CHECK(timing.units[exec::kIssueSlot] == UnitUse{0, 0, kSteps + 1});
  CHECK(timing.subcore_cycles == 4 * timing.cycles);
}

TEST_CASE("waiting for an operand is no conflict") {
  Simulator simulator(timed({"pipe.sfu.interval=8"}));
  const exec::Timing timing =
      timing_of(simulator.run(repeat("ex2.approx.ftz.f32 %f0, %f0;", kSteps)));
  CHECK(use_of(timing, Pipe::kSfu) == UnitUse{0, 0, kSteps * 8});
}

TEST_CASE("two warps compete for one issue slot") {
  const auto issue_slot = [](const std::string& scheduler) {
    Simulator simulator(timed({"sm.subcores=1", "launch.warp_interval=0", "pipe.sfu.interval=1",
                               "pipe.control.interval=1", "sm.scheduler=" + scheduler}));
    const exec::Timing timing = timing_of(simulator.run(independent(), {.block = {64}}));
    CHECK(use_of(timing, Pipe::kSfu) == UnitUse{0, 0, 2 * kSteps});
    CHECK(timing.subcore_cycles == 2 * (kSteps + 1));
    return timing.units[exec::kIssueSlot];
  };
  constexpr unsigned kLength = kSteps + 1;
  CHECK(issue_slot("gto") == UnitUse{1, kLength, 2 * kLength});
  CHECK(issue_slot("lrr") == UnitUse{2 * kLength - 1, 2 * kLength - 1, 2 * kLength});
}

TEST_CASE("a fetch is a conflict only while nothing else holds the warp") {
  // L0 holds the first 8 lines. Each later one comes from L2 when it is needed.
  Simulator simulator(timed({"instruction.l0_bytes=1024", "instruction.l1_bytes=1024",
                             "instruction.prefetch_lines=0", "instruction.l1_latency=1",
                             "pipe.sfu.interval=1", "pipe.sfu.latency=18"}));
  const uint64_t trip = simulator.gpu().l2.latency;
  constexpr unsigned kLines = 12;
  const auto fetches = [&](const std::string& code) {
    return timing_of(simulator.run(code)).units[exec::kInstructionCache];
  };
  const UnitUse straight = fetches(independent(8 * kLines - 1));
  CHECK(straight.conflicts == kLines);
  CHECK(straight.conflict_cycles == 8 + 4 * trip);

  // The 17 cycles that it waits for its operand anyway hide the hits in L1.
  const UnitUse chained =
      fetches(".entry kernel() { .reg .f32 %f0; " +
              repeat("ex2.approx.ftz.f32 %f0, %f0;", 8 * kLines - 1) + "ret; }");
  CHECK(chained.conflicts == 1 + 4);
  CHECK(chained.conflict_cycles == 1 + 4 * (trip - 17));
}

TEST_CASE("a sample of waves scales the counts, and keeps the shares") {
  const auto run = [](uint64_t max_waves) {
    Simulator simulator(paced({"sm.count=2", "sm.max_blocks=1"}));
    return timing_of(
        simulator.run(independent(), {.grid = {20}, .block = {64}, .max_waves = max_waves}));
  };
  const exec::Timing whole = run(0);
  const exec::Timing sampled = run(2);
  REQUIRE(sampled.sampled_blocks == 4);
  CHECK(sampled.units == whole.units);
  CHECK(sampled.subcore_cycles == whole.subcore_cycles);
  CHECK(sampled.counters == whole.counters);
  CHECK(sampled.progression.wps == within_3_percent(whole.progression.wps));
}

}  // namespace
}  // namespace warpwise::test
