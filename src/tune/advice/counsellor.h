#pragma once

#include <map>
#include <set>
#include <string>

#include "device/advisor.h"

namespace warpwise::tune {

/// Chooses the launches that get advice, so that it stays a small part of a long run.
class Counsellor final : public device::Advisor {
 public:
  /// If it is `thorough`, it has no budget and runs whole launches.
  Counsellor(spec::Gpu gpu, bool thorough) : gpu_(std::move(gpu)), thorough_(thorough) {}

  bool wants_replays(const device::Launch& launch) override;
  std::optional<device::AdviceRecord> advise(const device::Finished& finished) override;

 private:
  using Shape = std::array<uint64_t, 3>;  // Blocks, threads of each, and dynamic shared memory.

  struct History {
    std::set<Shape> shapes;     // Those that replays were wanted of.
    uint64_t most_threads = 0;  // Among them.
    uint64_t cycles = 0;        // Of all its launches.
    uint64_t last_cycles = 0;
    uint64_t advised_cycles = 0;  // Of the longest that has advice.
    uint64_t next_look = 0;       // In `cycles`.
  };

  bool within_budget() const;
  bool deserves_advice(const History& kernel, uint64_t cycles) const;

  spec::Gpu gpu_;
  bool thorough_;
  std::map<std::string, History> kernels_;  // By name.
  uint64_t cycles_ = 0;
  uint64_t program_effort_ = 0;
  uint64_t own_effort_ = 0;
};

}  // namespace warpwise::tune
