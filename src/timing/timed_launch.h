#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "exec/context.h"
#include "exec/profile.h"
#include "timing/activity.h"
#include "timing/cycle.h"
#include "timing/memory/l2.h"
#include "timing/memory/load_store_unit.h"
#include "timing/op_timing.h"
#include "timing/plugins/counters.h"
#include "timing/wave_sample.h"
#include "timing/wps_tally.h"

namespace warpwise::timing {

/// What one host thread counts of one launch. Any thread may run any SM, since only the sums are
/// reported.
struct alignas(64) Worker {
  Worker(const exec::Grid& grid, const exec::SpinWatch& watch)
      : context(grid, watch), stalls(grid.program.ops.size()) {}

  exec::Context context;
  std::vector<exec::StallCycles> stalls;  // Before each operation.
  uint64_t operations = 0;
  L1Counts l1;
  Cycle last_activity = 0;
  uint64_t active_cycles = 0;  // Of SMs that hold a block.
  uint64_t warp_cycles = 0;
  uint64_t drain_cycles = 0;
  uint64_t l1_cycles = 0;  // In which the data path of L1 and shared memory was busy.
  std::array<uint64_t, exec::kUnitCount> conflicts{};
  uint64_t fetch_cycles = 0;  // In which warps lacked nothing but their instruction.
  WpsTally wps;
};

/// A launch, from when it is queued until it has ended. SMs share it, and write only their Worker.
class TimedLaunch {
 public:
  TimedLaunch(const spec::Gpu& gpu, exec::Launch source, const exec::Environment& surroundings,
              uint32_t first_code_line, const WhatIf& what_if);
  TimedLaunch(const TimedLaunch&) = delete;
  TimedLaunch& operator=(const TimedLaunch&) = delete;

  void add_workers(unsigned count);
  uint64_t operations() const;
  Cycle last_activity() const;
  /// When --max-cycles stops it, or kNever.
  Cycle limit() const;

  /// The blocks that a sample extrapolates from count apart from those before them.
  Account account_of(uint64_t block) const {
    return static_cast<Account>(2 * place + (sample.is_late(block) ? 1 : 0));
  }

  /// Sums up a launch that has ended at `end`, and takes its counts from L2.
  exec::LaunchResult report(const exec::Stop& stop, Cycle end, L2& l2, CounterSums counters);
  OpProfiles profiles() const;

  const std::unique_ptr<const spec::Gpu> supposed_gpu;  // If a trial changes the description.
  const exec::Launch launch;
  const exec::Environment environment;
  const exec::Grid grid;
  const std::vector<OpTiming> timings;
  const bool is_asynchronous;  // Some of its operations go on after they have issued.
  const uint64_t carveout_bytes;
  const uint64_t max_operations;
  WaveSample sample;
  exec::SpinWatch watch;
  std::deque<Worker> workers;
  std::vector<exec::Context*> contexts;  // The workers'.

  uint64_t id = 0;
  uint32_t place = 0;  // Among the resident grids.
  Cycle ready = 0;     // When it may start.
  Cycle begun = kNever;
  uint64_t blocks_started = 0;
  uint64_t blocks_done = 0;
  uint64_t next_progress = 0;  // In operations.
  unsigned deadlock_proofs = 0;
  Utilisation utilisation{};  // Once it has been reported.

 private:
  std::array<exec::UnitUse, exec::kUnitCount> use_of_units() const;
  Utilisation utilisation_of(const exec::Timing& timing, const L2Counts& sampled) const;
};

}  // namespace warpwise::timing
