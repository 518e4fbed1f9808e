// Latencies and bandwidths, found as microbenchmarks find them, against the description's keys.
#include "timing/memory_probes.h"

namespace warpwise::test {
namespace {

TEST_CASE("a pointer chase sees each level's latency, and its size") {
  Simulator simulator(flat_memory({"l2.bytes=2097152"}));
  const spec::Gpu& gpu = simulator.gpu();
  CHECK(chase_latency(simulator, 16 * kKiB) == within_3_percent(gpu.l1.latency));
  CHECK(chase_latency(simulator, 200 * kKiB) == within_3_percent(gpu.l1.latency));
  CHECK(chase_latency(simulator, 300 * kKiB) == gpu.l2.latency);
  CHECK(chase_latency(simulator, 1800 * kKiB) == gpu.l2.latency);
  CHECK(chase_latency(simulator, 2400 * kKiB) == gpu.l2.latency + gpu.dram.latency);
  CHECK(chase_latency(simulator, 16 * kKiB, "ld.global.cg") == gpu.l2.latency);
  CHECK(chase_latency(simulator, 16 * kKiB, "ld.volatile.global") == gpu.l2.latency);
}

TEST_CASE("shared memory takes its room from L1") {
  Simulator simulator(flat_memory());
  const Chain chase{"mov.u64 %rd0, %a0;",
                    "ld.global.u64 %rd0, [%rd0];",
                    "",
                    {.block = {1}, .dynamic_shared_bytes = 200 * kKiB},
                    {ring_of_lines(simulator, 96 * kKiB)}};
  CHECK(chase.cycles_per_step(simulator, 768) == simulator.gpu().l2.latency);
}

TEST_CASE("each bank conflict adds a cycle to shared memory's latency, and divides its rate") {
  Simulator simulator(flat_memory());
  for (const uint32_t ways : {1U, 2U, 8U, 32U}) {
    INFO(ways);
    const std::string prepare = text(
        ".shared .b32 s[1024]; mov.u32 %r1, s; and.b32 %r0, %t, 31;"
        "mad.lo.u32 %r0, %r0, {}, %r1; st.shared.u32 [%r0], %r0;",
        4 * ways);
    const Chain chase{prepare, "ld.shared.u32 %r0, [%r0];"};
    CHECK(chase.cycles_per_step(simulator) == simulator.gpu().shared.latency + ways - 1);
    const Chain flood{prepare, "ld.shared.u32 %r2, [%r0];", "", {.block = {1024}}};
    CHECK(flood.cycles_per_step(simulator) == within_3_percent(32 * ways));
  }
}

TEST_CASE("constant memory serves one address at a time, and misses once for each line") {
  Simulator simulator(flat_memory());
  const spec::Gpu::Constant& constant = simulator.gpu().constant;
  const auto cycles = [&](uint32_t addresses, unsigned loads) {
    const std::string body =
        text("rem.u32 %r0, %t, {}; mov.u64 %rd1, c; mad.wide.u32 %rd0, %r0, 4, %rd1;", addresses) +
        repeat("ld.const.u32 %r1, [%rd0];", loads);
    return timing_of(simulator.run(kernel_module(body, ".const .align 64 .b32 c[16];"))).cycles;
  };
  CHECK(cycles(1, 20) - cycles(1, 10) == 10 * constant.latency);
  CHECK(cycles(8, 20) - cycles(8, 10) == 10 * (constant.latency + 7 * constant.interval));
  CHECK(cycles(1, 1) >= constant.miss_latency);
}

TEST_CASE("caches fetch only the sectors that are asked for") {
  Simulator simulator(flat_memory());
  const uint64_t data = simulator.buffer(1024).address();
  const std::string first_sectors = "mad.wide.u32 %rd0, %t, 128, %a0; ld.global.u32 %r0, [%rd0];";
  const exec::Timing cold = timing_of(simulator.run(first_sectors, {}, {data}));
  CHECK(cold.dram_read_bytes == 32 * 32);
  CHECK(cold.l2_hits == 0);

  // L2 still has the first sectors. L1 starts empty, and then has them but not the second ones.
  const exec::Timing warm = timing_of(simulator.run(
      first_sectors + "ld.global.u32 %r1, [%rd0+4]; ld.global.u32 %r2, [%rd0+32];", {}, {data}));
  CHECK(warm.l1_sectors == 96);
  CHECK(warm.l1_hits == 32);
  CHECK(warm.l2_sectors == 64);
  CHECK(warm.l2_hits == 32);
  CHECK(warm.dram_read_bytes == 32 * 32);
}

TEST_CASE("a hit on a line that is still on its way waits for it") {
  Simulator simulator(flat_memory());
  const Buffer<uint32_t> data = simulator.buffer(256);
  timing_of(
      simulator.run("mov.u32 %r9, %clock; ld.global.u32 %r0, [%a0]; ld.global.u32 %r1, [%a0+4];"
                    "st.global.u32 [%a0+512], %r1; mov.u32 %r8, %clock; sub.u32 %r8, %r8, %r9;"
                    "st.global.u32 [%a0+516], %r8; st.global.u32 [%a0+520], %r0;",
                    {}, {data.address()}));
  CHECK(data[129] == within_3_percent(simulator.gpu().l2.latency + simulator.gpu().dram.latency));
}

TEST_CASE("streaming reaches DRAM's bandwidth, and writes back what it evicts") {
  Simulator simulator(flat_memory({"l2.bytes=1048576", "dram.bus_bits=1024"}));
  const spec::Gpu& gpu = simulator.gpu();
  const double peak = gpu.dram_peak_bytes_per_second() / (gpu.compute.clock_mhz * 1e6);
  Stream stream{.blocks = 132, .trips = 12};
  const uint64_t data = simulator.buffer<uint8_t>(stream.bytes()).address();

  const exec::Timing reading = stream.run(simulator, data);
  CHECK(reading.dram_read_bytes == stream.bytes());
  CHECK(stream.bytes_per_cycle(reading) == within_3_percent(peak * gpu.dram.efficiency));

  stream.access = "st.global.v4.b32 [%rd0], {%t, %t, %t, %t};";
  stream.run(simulator, data);
  const exec::Timing writing = stream.run(simulator, data);
  CHECK(writing.dram_read_bytes == 0);
  CHECK(writing.dram_write_bytes == stream.bytes());
  CHECK(stream.bytes_per_cycle(writing) == within_3_percent(peak * gpu.dram.efficiency));
}

TEST_CASE("the narrowest link or queue decides the bandwidth from L2") {
  const auto warm_rate = [](const std::vector<std::string>& overrides, const Stream& stream) {
    Simulator simulator(flat_memory(overrides));
    const uint64_t data = simulator.buffer<uint8_t>(stream.bytes()).address();
    stream.run(simulator, data);
    return stream.bytes_per_cycle(stream.run(simulator, data));
  };
  const Stream one_sm{.blocks = 1, .trips = 64};
  CHECK(warm_rate({"interconnect.sm_read_bytes_per_cycle=40"}, one_sm) == within_3_percent(40));
  CHECK(warm_rate({}, {1, 64, "st.global.v4.b32 [%rd0], {%t, %t, %t, %t};"}) ==
        within_3_percent(32));
  CHECK(warm_rate({"l2.slice_bytes_per_cycle=2"}, {.blocks = 32, .trips = 8}) ==
        within_3_percent(2 * 80));
  // Little's law: 16 lines in flight, each for 270 cycles.
  CHECK(warm_rate({"l1.max_misses=16", "l2.latency=270"}, one_sm) ==
        within_3_percent(16.0 * 128 / 270));
  // And four misses in each of two slices, each for 345.
  CHECK(
      warm_rate({"l2.slices=2", "l2.bytes=65536", "l2.max_misses_per_slice=4", "dram.latency=345"},
                one_sm) == within_3_percent(8.0 * 128 / 345));
}

TEST_CASE("atomics on one address take turns at L2, whichever SM sends them") {
  Simulator simulator(flat_memory({"l2.atomic_interval=2"}));
  const spec::Gpu::L2& l2 = simulator.gpu().l2;
  const Buffer<uint32_t> counters = simulator.buffer(size_t{80} * 32);
  const auto reductions = [&](const std::string& address) {
    return Chain{
        address, "red.global.inc.u32 [%rd0], 1000000;", "", {.grid = {80}}, {counters.address()}};
  };
  CHECK(reductions("mov.u64 %rd0, %a0;").cycles_per_step(simulator, 8) ==
        within_3_percent(80 * 32 * 2));
  CHECK(counters[0] == 80 * 32 * (16 + 8 + 16));
  // With a line for each warp and a word for each lane, only a warp's four sectors take turns.
  CHECK(reductions("mad.wide.u32 %rd0, %g, 4, %a0;").cycles_per_step(simulator) <= 2 * 4 * 2);

  // ptxas turns a warp's additions into one, but only where it can see that they share an address.
  Chain additions = reductions("mov.u64 %rd0, %a0;");
  additions.step = "red.global.add.u32 [%rd0], 1;";
  CHECK(additions.cycles_per_step(simulator, 8) == within_3_percent(80 * 2));

  additions.prepare = "ld.global.u32 %r1, [%a0+64]; mad.wide.u32 %rd0, %r1, 0, %a0;";
  CHECK(additions.cycles_per_step(simulator, 8) == within_3_percent(80 * 2));
  Chain increments = additions;
  increments.step = "red.global.inc.u32 [%rd0], -1;";
  CHECK(increments.cycles_per_step(simulator, 8) == within_3_percent(80 * 2));

  additions.prepare = "shr.u32 %r1, %t, 5; mad.wide.u32 %rd0, %r1, 4, %a0;";
  CHECK(additions.cycles_per_step(simulator, 8) == within_3_percent(80 * 32 * 2));

  const Chain dependent{"",
                        "atom.global.add.u32 %r0, [%a0], %r0;",
                        "st.global.u32 [%a0], %r0;",
                        {.block = {1}},
                        {counters.address()}};
  CHECK(dependent.cycles_per_step(simulator) == l2.latency + l2.atomic_latency);
}

TEST_CASE("a device-wide fence takes one round trip, and two after a store") {
  Simulator simulator(flat_memory());
  const double round_trip = simulator.gpu().l2.latency;
  const uint64_t data = simulator.buffer(1).address();
  CHECK(Chain{.step = "membar.gl;"}.cycles_per_step(simulator) == within_3_percent(round_trip));
  CHECK(Chain{.step = "st.global.u32 [%a0], %t; membar.gl;", .arguments = {data}}.cycles_per_step(
            simulator) == within_3_percent(2 * round_trip));
}

}  // namespace
}  // namespace warpwise::test
