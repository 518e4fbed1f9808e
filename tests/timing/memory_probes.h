#pragma once

#include "timing/measure.h"

namespace warpwise::test {

constexpr uint64_t kKiB = 1024;

/// Each line holds the address of the next, and the last that of the first.
inline uint64_t ring_of_lines(Simulator& simulator, uint64_t bytes) {
  const Buffer<uint64_t> ring = simulator.buffer<uint64_t>(bytes / 8);
  for (uint64_t offset = 0; offset < bytes; offset += 128) {
    ring[offset / 8] = ring.address() + (offset + 128) % bytes;
  }
  return ring.address();
}

/// Cycles for each load of a pointer chase, once it has been round the ring.
inline double chase_latency(Simulator& simulator, uint64_t bytes,
                            const std::string& load = "ld.global") {
  const auto program = simulator.load(
      "mov.u64 %rd0, %a0; mov.u64 %rd1, %a1; again:" + repeat(load + ".u64 %rd0, [%rd0];", 4) +
      "sub.u64 %rd1, %rd1, 4; setp.ne.u64 %p0, %rd1, 0; @%p0 bra again;");
  const uint64_t ring = ring_of_lines(simulator, bytes);
  const auto cycles = [&](uint64_t laps) {
    return timing_of(simulator.run(program, {.block = {1}}, {ring, laps * bytes / 128})).cycles;
  };
  cycles(1);
  const uint64_t one_lap = cycles(1);
  return static_cast<double>(cycles(2) - one_lap) / (static_cast<double>(bytes) / 128);
}

/// Every thread accesses 16 bytes of each of `trips` pieces of a buffer.
struct Stream {
  uint32_t blocks;
  uint32_t trips;
  std::string access = "ld.global.v4.b32 {%r1, %r2, %r3, %r4}, [%rd0];";

  uint64_t bytes() const { return uint64_t{blocks} * 1024 * 16 * trips; }

  exec::Timing run(Simulator& simulator, uint64_t address) const {
    const std::string body = text(
        "mad.wide.u32 %rd0, %g, 16, %a0; mov.u32 %r0, {}; again: {} add.u64 %rd0, %rd0, {};"
        "sub.u32 %r0, %r0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra again;",
        trips, access, bytes() / trips);
    return timing_of(simulator.run(body, {.grid = {blocks}, .block = {1024}}, {address}));
  }

  double bytes_per_cycle(const exec::Timing& timing) const {
    return static_cast<double>(bytes()) / static_cast<double>(timing.cycles);
  }
};

/// One partition, and DRAM that fetches single sectors in a fixed time.
inline Setup flat_memory(std::vector<std::string> overrides = {}) {
  overrides.insert(overrides.begin(), {"l2.partitions=1", "dram.burst_bytes=32",
                                       "dram.loaded_latency=0", "dram.mixed_latency=0"});
  return timed(std::move(overrides));
}

}  // namespace warpwise::test
