#pragma once

#include <array>
#include <deque>
#include <optional>

#include "lower/matrix/product.h"
#include "timing/copy_groups.h"
#include "timing/memory/load_store_unit.h"

namespace warpwise::timing {

/// Runs an SM's wgmma in order, on all its tensor cores at once. Each is fed from shared memory a
/// slice at a time, one slice ahead of the arithmetic, and other accesses get their turns between.
class WarpgroupUnit {
 public:
  struct Member {
    uint32_t warp;
    CopyGroups::Ticket ticket;
  };

  struct Job {
    std::array<Member, lower::kWarpgroupWarps> members;
    double cycles;  // Of the tensor cores.
    uint32_t passes;
  };

  void add(const Job& job, Cycle now);
  Cycle next_event() const { return jobs_.empty() ? kNever : next_read_; }

  /// Starts the next slice. Returns the job if that is its last.
  std::optional<Job> step(Cycle now, LoadStoreUnit& memory);

  /// When the arithmetic of the slices so far ends.
  Cycle free_at() const { return arithmetic_.free_at(); }

 private:
  std::deque<Job> jobs_;
  uint32_t passes_done_ = 0;  // Of the first job.
  Cycle next_read_ = 0;
  RateLimiter arithmetic_;
};

}  // namespace warpwise::timing
