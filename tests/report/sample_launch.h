#pragma once

#include <string>

#include "device/observer.h"
#include "device/options.h"
#include "spec/load.h"

namespace warpwise::test {

/// Round numbers, so that derived figures can be worked out by eye: a cycle is a nanosecond.
inline device::Options sample_options() {
  return {.gpu = spec::load_gpu("h100", {"sm.count=10", "compute.clock_mhz=1000"}), .threads = 3};
}

inline device::LaunchRecord sample_launch(std::string name = "scale(float*)",
                                          uint64_t cycles = 2000) {
  device::LaunchRecord record{.name = std::move(name),
                              .grid = {8, 4, 1},
                              .block = {128, 1, 1},
                              .registers = 24,
                              .registers_from = "cubin",
                              .shared_bytes = 2048,
                              .theoretical_occupancy = 0.75,
                              .occupancy_limiter = "registers",
                              .stream = 2,
                              .start_ns = 500,
                              .end_ns = 500 + static_cast<double>(cycles),
                              .cpu_seconds = 0.5};
  record.result.counts = {.warp_instructions = 10000,
                          .thread_instructions = 240000,
                          .global_requests = 100,
                          .global_sectors = 450,
                          .shared_requests = 50,
                          .shared_bank_conflicts = 7};
  record.result.timing = exec::Timing{.cycles = cycles,
                                      .achieved_occupancy = 0.5,
                                      .stalls = {60000, 0, 0, 30000},
                                      .l1_sectors = 400,
                                      .l1_hits = 100,
                                      .l2_sectors = 300,
                                      .l2_hits = 150,
                                      .dram_read_bytes = 4096,
                                      .dram_write_bytes = 1024};
  record.result.lines = {
      {"/no/such/scale.cu", 3, {.warp_instructions = 9000}, {0, 0, 0, 30000}},
      {"/no/such/scale.cu", 21, {.warp_instructions = 1000, .global_requests = 100}, {60000}}};
  return record;
}

inline device::LaunchRecord with_scheduling(device::LaunchRecord record, double wps,
                                            uint64_t samples) {
  exec::Timing& timing = record.result.timing.value();
  timing.progression = {wps, samples, {0.12345F, std::nullopt}, {1.0F, 0.5F}, 1024};
  timing.subcore_cycles = 40000;
  timing.units[static_cast<size_t>(spec::Pipe::kSfu)] = {100, 4000, 20000};
  timing.units[exec::kIssueSlot] = {900, 70000, 10000};
  timing.units[exec::kInstructionCache] = {5, 1000, 0};
  timing.counters = {{"scheduler.swaps", 1200}, {"scheduler.timeouts", 0}};
  return record;
}

inline placer::Record sample_placement() {
  return {.arrays = {{.name = "arg0",
                      .place = {"/no/such/scale.cu", 9},
                      .bytes = 1 << 20,
                      .pattern = "affine",
                      .from = "global",
                      .to = "global",
                      .legal = {{"global", 2000}},
                      .note = "it is written"},
                     {.name = "table",
                      .place = {"/no/such/scale.cu", 7},
                      .bytes = 4096,
                      .pattern = "irregular",
                      .read_only = true,
                      .from = "global",
                      .to = "constant",
                      .legal = {{"global", 3000}, {"constant", 2000}}}},
          .before = {3000, "dram"},
          .after = {2000, "issue"},
          .occasion = "the first launch",
          .effort = {2, 16, 900, 640, 5},
          .ranking = {{{"global", "constant"}, 2000, 7000}},
          .copy_cycles = 100};
}

inline device::LaunchRecord sampled(device::LaunchRecord record, uint64_t blocks) {
  record.result.timing.value().sampled_blocks = blocks;
  return record;
}

inline device::LaunchRecord untimed(device::LaunchRecord record) {
  record.result.timing.reset();
  for (exec::LineProfile& line : record.result.lines) line.stalls = {};
  return record;
}

}  // namespace warpwise::test
