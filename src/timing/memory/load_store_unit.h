#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "exec/memory/footprint.h"
#include "lower/op.h"
#include "spec/gpu.h"
#include "timing/memory/request.h"
#include "timing/memory/sector_cache.h"

namespace warpwise::timing {

/// An access whose end depends on L2, and so is known only after the window.
struct OpenAccess {
  const lower::Op* op;
  uint32_t warp;
  Cycle done;
};

/// An SM's way to memory: shared memory and L1, which share one data path, the constant cache, and
/// the SM's links to L2. L1 is write-through.
class LoadStoreUnit {
 public:
  explicit LoadStoreUnit(const spec::Gpu& gpu);

  /// Caches start each launch empty. L1 has what `shared_bytes` leaves.
  void begin_launch(uint64_t shared_bytes);
  void invalidate_l1() { l1_.clear(); }

  /// From when the queue has room for another operation, and for another that may miss in L1.
  Cycle accepts_at() const { return accepts_at_; }
  Cycle accepts_miss_at() const { return std::max(accepts_at_, misses_[oldest_miss_]); }

  /// Each returns when the operation's results can be used, or kNever if it is now an OpenAccess.
  Cycle access(const lower::Op& op, const exec::Footprint& footprint, uint32_t warp, Cycle now);
  Cycle shuffle(Cycle now) { return occupy(now, 1) + gpu_.sm.shuffle_latency; }

  /// What this window has sent to L2, in order.
  std::span<Request> requests() { return requests_; }
  bool has_requests() const { return !requests_.empty(); }
  /// Once L2 has served them: the open accesses, with their times. Valid until `begin_window`.
  std::span<const OpenAccess> collect();
  void begin_window();

  uint64_t l1_sectors = 0;
  uint64_t l1_hits = 0;

 private:
  struct Dependency {
    uint32_t access;
    uint32_t request;
  };

  Cycle occupy(Cycle now, uint32_t cycles);
  Cycle read_constants(std::span<const uint32_t> addresses, Cycle now);
  Cycle read_line(const exec::LineAccess& access, Cycle now, Cycle leaves);
  void write_line(const lower::Op& op, const exec::LineAccess& access, Cycle now, Cycle leaves);
  uint32_t send(Request::Kind kind, const exec::LineAccess& access, uint8_t sectors, Cycle now,
                Cycle earliest);
  void depend_on(uint32_t request);

  const spec::Gpu& gpu_;
  hwy::Divisor slices_;
  SectorCache l1_;
  SectorCache constants_;
  RateLimiter from_l2_;
  RateLimiter to_l2_;
  Cycle path_free_ = 0;
  Cycle accepts_at_ = 0;
  Cycle constants_free_ = 0;

  // A ring of the times at which the latest requests end. Like L1's own queue, it frees in order.
  std::vector<Cycle> misses_;
  size_t oldest_miss_ = 0;
  size_t first_miss_of_window_ = 0;

  std::vector<Request> requests_;
  std::vector<OpenAccess> open_;
  std::vector<Dependency> dependencies_;
};

}  // namespace warpwise::timing
