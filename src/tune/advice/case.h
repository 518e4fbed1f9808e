#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "device/advisor.h"

namespace warpwise::tune {

inline double share_of(uint64_t part, uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

/// Operations from `begin` to before `end`.
struct Stretch {
  uint32_t begin = 0;
  uint32_t end = 0;

  bool holds(uint32_t op) const { return begin <= op && op < end; }
  bool operator==(const Stretch&) const = default;
};

/// Operations by their places in the program.
using OpList = std::vector<uint32_t>;

/// What counters show to be worth a trial.
struct Suspect {
  device::Tip tip;  // Without its gain.
  timing::WhatIf what_if;
  double promise = 0;  // Roughly the share of the time that it could be costing.
  OpList retries;      // Those that only repeat because of it, and so are no measure of progress.
  double least_share = 0;  // Of the time, which would remain whatever the trial says.
  double real_part = 1;    // Of what the trial saves, if it spares more than the cure would.
  double work_left = 1;    // The share of the blocks that would do all the work, after the cure.
};

/// A finished launch, arranged for those who look for suspects.
class Case {
 public:
  Case(const spec::Gpu& description, const device::Finished& finished);

  uint32_t size() const { return static_cast<uint32_t>(program.ops.size()); }
  const exec::Counts& counts(uint32_t op) const { return profiles[op].counts; }
  uint64_t runs(uint32_t op) const { return counts(op).warp_instructions; }
  uint64_t instructions(uint32_t op) const { return runs(op) * program.ops[op].cost.operations; }
  double mean_lanes(uint32_t op) const {
    return share_of(counts(op).thread_instructions, runs(op));
  }
  uint64_t sum(const OpList& ops, uint64_t exec::Counts::*counter) const;
  /// Of all warp cycles.
  double stall_share(exec::Stall reason) const;
  double top_utilisation() const;

  std::optional<Stretch> innermost_loop(uint32_t op) const;
  /// Those that ran and pass the test, a list for each source line. Without line information, for
  /// each line of PTX.
  std::vector<OpList> by_line(const std::function<bool(uint32_t op)>& test) const;

  /// A suspect at the line of `op`, or at the kernel's first.
  Suspect suspect(device::Cause cause, std::optional<uint32_t> op) const;
  void relieve(Suspect& suspect, const OpList& ops, timing::Relief relief) const;

  const spec::Gpu& gpu;
  const device::Launch& launch;
  const lower::Program& program;
  const device::LaunchRecord& record;
  const exec::Timing& timing;
  const timing::Utilisation& utilisation;
  const timing::OpProfiles& profiles;
  const uint64_t wave_blocks;
  const uint64_t blocks_run;  // Which the profiles are of.
  uint64_t operations = 0;    // Likewise, as the next two.
  uint64_t all_instructions = 0;
  uint64_t warp_cycles = 0;
  std::vector<Stretch> loops;
};

using Suspects = std::vector<Suspect>;

// Each adds those of its kind.
void suspect_accesses(const Case& kernel, Suspects& suspects);
void suspect_contention(const Case& kernel, Suspects& suspects);
void suspect_divergence(const Case& kernel, Suspects& suspects);
/// After the accesses: a load that is uncoalesced is slow for that reason first.
void suspect_latency(const Case& kernel, Suspects& suspects);
void suspect_shape(const Case& kernel, Suspects& suspects);

}  // namespace warpwise::tune
