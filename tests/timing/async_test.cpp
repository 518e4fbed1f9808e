#include "support/async.h"

#include "timing/copy_groups.h"
#include "timing/measure.h"

namespace warpwise::test {
namespace {

using exec::Stall;
using Overrides = std::vector<std::string>;

/// The second run of `body`, which finds its 64 KiB at %a0 in an L2 of one partition.
Run warm_run(const std::string& body, Overrides overrides = {}, const Shape& shape = {}) {
  overrides.insert(overrides.begin(), {"l2.partitions=1", "l2.latency=280"});
  Simulator simulator(timed(overrides));
  const auto program = simulator.load(with_mbarrier(body));
  const uint64_t data = simulator.buffer(16384).address();
  simulator.run(program, shape, {data});
  return simulator.run(program, shape, {data});
}

double cycles_of(const std::string& body, const Overrides& overrides = {}) {
  return static_cast<double>(timing_of(warm_run(body, overrides)).cycles);
}

/// What raising a key by 100 adds.
double effect_of(const std::string& key, const std::string& body) {
  return cycles_of(body, {key + "=300"}) - cycles_of(body, {key + "=200"});
}

std::string bulk_trip(unsigned bytes) { return load_tile("%a0", bytes) + await_phase("0"); }

constexpr const char* kSmallCopy = "cp.async.cg.shared.global [tile], [%a0], 16;";

TEST_CASE("each latency is paid once") {
  CHECK(effect_of("l2.latency", bulk_trip(16)) == 100);
  CHECK(effect_of("tma.latency", bulk_trip(16)) == 100);
  CHECK(effect_of("async.wake_latency", bulk_trip(16)) == 100);
  CHECK(effect_of("async.barrier_latency", await_phase("1")) == 100);
  CHECK(effect_of("async.wait_timeout", "mbarrier.try_wait.parity.b64 %p1, [bar], 0;") == 100);
  CHECK(effect_of("async.copy_latency", text("{} cp.async.wait_all;", kSmallCopy)) == 100);
  CHECK(effect_of("async.copy_latency",
                  text("@%p0 {} @%p0 cp.async.mbarrier.arrive.noinc.b64 [bar]; {}", kSmallCopy,
                       await_phase("0"))) == 100);
  CHECK(effect_of("async.proxy_fence_latency", "fence.proxy.async;") == 100);
  CHECK(effect_of("async.shared_proxy_fence_latency", "fence.proxy.async.shared::cta;") == 100);
}

TEST_CASE("a bulk load goes at the unit's rate, unless too few lines can be in flight") {
  const auto second_half = [](const Overrides& overrides) {
    return cycles_of(bulk_trip(32768), overrides) - cycles_of(bulk_trip(16384), overrides);
  };
  CHECK(second_half({"tma.bytes_per_cycle=128"}) == within_3_percent(16384 / 128.0));
  CHECK(second_half({"tma.bytes_per_cycle=10"}) == within_3_percent(16384 / 10.0));
  CHECK(second_half({"tma.max_lines=16"}) == within_3_percent(128 / 16.0 * 280));
}

TEST_CASE("each copy holds its warp") {
  const Overrides slow = {"tma.issue_cycles=100"};
  const std::string copy = "@%p0 cp.async.bulk.prefetch.L2.global [%a0], 16;";
  CHECK(cycles_of(repeat(copy, 9), slow) - cycles_of(repeat(copy, 4), slow) == 5 * 100);
}

TEST_CASE("a bulk store goes at the link's rate, and frees its source before it is complete") {
  const auto wait = [](unsigned bytes, std::string_view kind) {
    return cycles_of(
        text("{} cp.async.bulk.wait_group{} 0; nanosleep.u32 1000;", store_tile("%a0", bytes),
             kind),
        {"interconnect.sm_write_bytes_per_cycle=32", "shared.latency=20", "tma.latency=10"});
  };
  CHECK(wait(32768, "") - wait(16384, "") == within_3_percent(16384 / 32.0));
  CHECK(wait(16384, "") - wait(16384, ".read") == doctest::Approx(280 + 10 - 20).epsilon(0.05));
}

TEST_CASE("a warp that outruns the unit's queue waits for it") {
  const exec::Timing timing = timing_of(
      warm_run(repeat(store_tile("%a0", 4096), 200), {"interconnect.sm_write_bytes_per_cycle=32"}));
  CHECK(static_cast<double>(timing.cycles) == within_3_percent(200 * 4096 / 32.0));
  CHECK(stalled(timing, Stall::kMioThrottle) > 130 * 4096 / 32);
}

TEST_CASE("suspended warps issue nothing, and stall as for memory") {
  const Run quick = warm_run(bulk_trip(16), {"tma.latency=0"}, {.block = {128}});
  const Run slow = warm_run(bulk_trip(16), {"tma.latency=1000"}, {.block = {128}});
  CHECK(slow.counts == quick.counts);
  CHECK(stalled(timing_of(slow), Stall::kLongScoreboard) -
            stalled(timing_of(quick), Stall::kLongScoreboard) ==
        4 * 1000);
}

TEST_CASE("polling for a slow copy is no deadlock") {
  const Run run = warm_run(load_tile("%a0", 32768) + await_phase("0", "test_wait"),
                           {"tma.bytes_per_cycle=0.125"}, {.block = {1024}});
  CHECK(timing_of(run).cycles > 8 * 32000);
  CHECK(run.counts.warp_instructions > 200'000);
}

TEST_CASE("copies count as traffic, and only cp.async.ca can hit in L1") {
  const Run bulk = warm_run(load_tile("%a0+32", 1024) + await_phase("0"));
  CHECK(bulk.counts.global_requests == 9);
  CHECK(bulk.counts.global_sectors == 32);
  CHECK(timing_of(bulk).l1_sectors == 0);
  CHECK(timing_of(bulk).l2_hits == 32);
  for (const bool cached : {false, true}) {
    const std::string copy = text("cp.async.{}.shared.global [%r1], [%rd1], 16; cp.async.wait_all;",
                                  cached ? "ca" : "cg");
    const Run run = warm_run(
        text("mad.lo.u32 %r1, %t, 16, %r100; mad.wide.u32 %rd1, %t, 16, %a0; {0}{0}", copy));
    CHECK(run.counts.global_requests == 2);
    CHECK(run.counts.global_sectors == 32);
    CHECK(timing_of(run).l2_sectors == (cached ? 16 : 32));
  }
}

TEST_CASE("each lane has its own groups") {
  timing::CopyGroups groups;
  groups.add(0b11, 100, 0);
  groups.commit(0b01, 0);
  groups.add(0b01, timing::kNever, 0);
  groups.commit(0b11, 0);
  groups.add(0b10, 300, 0);
  CHECK(groups.groups_done(0b01, 0) == timing::kNever);
  CHECK(groups.groups_done(0b01, 1) == 100);
  CHECK(groups.groups_done(0b10, 0) == 100);
  CHECK(groups.groups_done(0b10, 1) == 0);
  groups.finish(2, 200);
  CHECK(groups.groups_done(0b11, 0) == 200);
  CHECK(groups.copies_done(0b10, groups.next()) == 300);
  CHECK(groups.copies_done(0b11, 2) == 100);
}

/// Blocks read and overwrite each other's data, and leave a load and a store in flight.
std::string racing_copies() {
  return with_mbarrier("and.b32 %r1, %block, 15; mad.wide.u32 %rd1, %r1, 1040, %a0;" +
                       load_tile("%rd1", 8192) + await_phase("0") +
                       "mad.lo.u32 %r2, %t, 4, %r100; red.shared.add.u32 [%r2], %g; bar.sync 0;" +
                       store_tile("%rd1+2048", 8192) + load_tile("%rd1", 4096));
}

TEST_CASE("racing copies give the same bytes and figures on any number of threads") {
  const auto race = [](unsigned threads) {
    Simulator simulator(timed({"sm.count=24"}, threads));
    const auto data = simulator.buffer(8192);
    const exec::LaunchResult result =
        simulator.run(racing_copies(), {.grid = {300}, .block = {256}}, {data.address()});
    REQUIRE(result.outcome == exec::Outcome::kCompleted);
    return std::pair(result, data.contents());
  };
  CHECK(race(1) == race(3));
}

TEST_CASE("a launch that stops with copies in flight leaves none to the next") {
  Simulator simulator(timed({"sm.count=2"}));
  const uint64_t data = simulator.buffer(16384).address();
  const auto cycles = [&] {
    return timing_of(simulator.run(with_mbarrier(bulk_trip(4096)), {}, {data})).cycles;
  };
  cycles();
  const uint64_t usual = cycles();
  const std::string stopped = with_mbarrier(
      load_tile("%a0", 32768) + store_tile("%a0+32768", 32768) + kSmallCopy + await_phase("0"));
  CHECK(simulator.run(stopped, {.max_cycles = 300}, {data}).outcome == exec::Outcome::kCycleLimit);
  CHECK(cycles() == usual);
}

TEST_CASE("a sample of waves scales the traffic of copies") {
  Simulator simulator(timed({"sm.count=2"}));
  const Run run = simulator.run(racing_copies(), {.grid = {240}, .max_waves = 2},
                                {simulator.buffer(8192).address()});
  CHECK(timing_of(run).sampled_blocks == 24);
  CHECK(static_cast<double>(run.counts.global_sectors) == within_3_percent(240 * 20480 / 32.0));
}

}  // namespace
}  // namespace warpwise::test
