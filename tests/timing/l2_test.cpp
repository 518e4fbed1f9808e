// Partitions and DRAM. Each expectation is a formula over the description's keys.
#include "timing/memory_probes.h"

namespace warpwise::test {
namespace {

constexpr const char* kStore = "st.global.v4.b32 [%rd0], {%t, %t, %t, %t};";

double dram_bytes_per_cycle(const spec::Gpu& gpu) {
  return gpu.dram_peak_bytes_per_second() * gpu.dram.efficiency / (gpu.compute.clock_mhz * 1e6);
}

TEST_CASE("with two partitions, one SM sees half of L2, and then a plateau before DRAM") {
  Simulator simulator(timed({"l2.bytes=2621440", "l2.home_bytes=128", "dram.loaded_latency=0"}));
  const spec::Gpu& gpu = simulator.gpu();
  const double near = gpu.l2.latency;
  CHECK(chase_latency(simulator, 1024 * kKiB) == near);
  // Copies now push out the near lines, and the far ones still hit at home.
  CHECK(chase_latency(simulator, 1600 * kKiB) ==
        within_3_percent(near + (gpu.dram.latency + gpu.l2.far_latency) / 2.0));
  CHECK(chase_latency(simulator, 4096 * kKiB) ==
        within_3_percent(near + gpu.dram.latency + gpu.l2.far_latency / 2.0));
}

TEST_CASE("an atomic runs at its line's home, which is far for one of two SMs") {
  Simulator simulator(timed());
  const spec::Gpu::L2& l2 = simulator.gpu().l2;
  const uint64_t word = simulator.buffer(1).address();
  const auto latency_from = [&](unsigned sm) {
    return Chain{text("setp.ne.u32 %p0, %g, {}; @%p0 ret;", sm),
                 "atom.global.add.u32 %r0, [%a0], %r0;",
                 "st.global.u32 [%a0], %r0;",
                 {.grid = {2}, .block = {1}},
                 {word}}
        .cycles_per_step(simulator);
  };
  const auto [near, far] = std::minmax({latency_from(0), latency_from(1)});
  CHECK(near == l2.latency + l2.atomic_latency);
  CHECK(far == near + l2.far_latency);
}

TEST_CASE("half of a stream crosses the link between the partitions, half of that each way") {
  Simulator simulator(timed({"l2.link_bytes_per_cycle=20", "l2.slices=4", "l2.home_bytes=128"}));
  const Stream stream{.blocks = 32, .trips = 16};
  const uint64_t data = simulator.buffer<uint8_t>(stream.bytes()).address();
  CHECK(stream.bytes_per_cycle(stream.run(simulator, data)) == within_3_percent(4 * 20));
}

TEST_CASE("writes have a rate of their own at L2") {
  Simulator simulator(flat_memory({"l2.slice_write_bytes_per_cycle=2"}));
  const Stream stream{.blocks = 32, .trips = 8, .access = kStore};
  const uint64_t data = simulator.buffer<uint8_t>(stream.bytes()).address();
  CHECK(stream.bytes_per_cycle(stream.run(simulator, data)) == within_3_percent(2 * 80));

  Simulator merging(
      flat_memory({"l2.slice_write_bytes_per_cycle=2", "l2.slice_bytes_per_cycle=2"}));
  const Stream gaps{.blocks = 32, .trips = 8, .access = "st.global.b32 [%rd0], %t;"};
  CHECK(gaps.bytes_per_cycle(gaps.run(merging, merging.buffer<uint8_t>(gaps.bytes()).address())) ==
        within_3_percent(80));
}

TEST_CASE("floating-point atomics on one address have their own interval") {
  Simulator simulator(flat_memory({"l2.float_atomic_interval=5"}));
  const Chain chain{.step = "red.global.add.f32 [%a0], 0f3F800000;",
                    .shape = {.grid = {8}},
                    .arguments = {simulator.buffer(1).address()}};
  CHECK(chain.cycles_per_step(simulator, 8) == within_3_percent(8 * 32 * 5));
}

TEST_CASE("a miss fetches a whole burst") {
  for (const uint32_t burst : {32U, 64U, 128U}) {
    Simulator simulator(timed({text("dram.burst_bytes={}", burst)}));
    const Run run = simulator.run("mad.wide.u32 %rd0, %t, 128, %a0; ld.global.u32 %r0, [%rd0+96];",
                                  {}, {simulator.buffer(1024).address()});
    CHECK(timing_of(run).dram_read_bytes == 32 * burst);
  }
}

TEST_CASE("a copy pays for turning DRAM's bus round") {
  Simulator simulator(flat_memory({"l2.bytes=327680", "dram.bus_bits=512", "dram.turnaround=0.5"}));
  const Stream copy{.blocks = 66,
                    .trips = 12,
                    .access =
                        "ld.global.v4.b32 {%r1, %r2, %r3, %r4}, [%rd0];"
                        "st.global.v4.b32 [%rd0], {%r2, %r1, %r3, %r4};"};
  const uint64_t data = simulator.buffer<uint8_t>(copy.bytes()).address();
  copy.run(simulator, data);
  CHECK(copy.bytes_per_cycle(copy.run(simulator, data)) ==
        within_3_percent(dram_bytes_per_cycle(simulator.gpu()) / 2.5));
}

TEST_CASE("DRAM's latency grows with its load") {
  // 64 lines in flight. By Little's law, half of the bandwidth means a latency of 1,024 cycles.
  Simulator simulator(
      flat_memory({"l1.max_misses=64", "l2.slices=1", "l2.bytes=65536", "l2.latency=200",
                   "dram.latency=424", "dram.loaded_latency=400", "dram.efficiency=1",
                   "dram.bus_bits=64", "dram.clock_mhz=1000", "compute.clock_mhz=1000"}));
  REQUIRE(dram_bytes_per_cycle(simulator.gpu()) == 16);
  const Stream stream{.blocks = 1, .trips = 128};
  const uint64_t data = simulator.buffer<uint8_t>(stream.bytes()).address();
  // Unloaded, it would be 13.1. The lines come in bursts, which also queue for the bus.
  CHECK(stream.bytes_per_cycle(stream.run(simulator, data)) ==
        doctest::Approx(8).epsilon(0.15).scale(0));
}

}  // namespace
}  // namespace warpwise::test
