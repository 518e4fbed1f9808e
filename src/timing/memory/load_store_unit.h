#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "exec/memory/footprint.h"
#include "lower/op.h"
#include "spec/gpu.h"
#include "timing/memory/in_flight.h"
#include "timing/memory/request.h"
#include "timing/memory/sector_cache.h"

namespace warpwise::timing {

/// An access whose end depends on L2, and so is known only after the window.
struct OpenAccess {
  const lower::Op* op;
  uint32_t warp;
  uint32_t ticket;
  Cycle done;
  bool prefetched = false;  // Its warp has had the results already.
};

struct L1Counts {
  uint64_t sectors = 0;
  uint64_t hits = 0;
};

/// A warp's memory operation, as it issues.
struct IssuedAccess {
  const lower::Op& op;
  const exec::Footprint& footprint;
  Cycle now;
  uint32_t warp;
  Account account;
  L1Counts& counts;
  uint32_t address;     // Of its instruction.
  uint32_t ticket = 0;  // Tells a warp's copies apart.
};

/// An SM's way to memory: shared memory and L1, which share one data path, the texture cache where
/// that stands apart, the constant cache, and the SM's links to L2.
class LoadStoreUnit {
 public:
  LoadStoreUnit(const spec::Gpu& gpu, uint32_t sm, std::unique_ptr<GuardedPolicy> l1_policy);

  /// Empties the caches, as each launch does. L1 gets what shared memory leaves.
  void reset(uint64_t carveout_bytes);
  void invalidate_l1() { l1_.clear(); }

  /// From when the queue has room for another operation, and for another that may miss in L1.
  Cycle accepts_at() const { return accepts_at_; }
  Cycle accepts_miss_at() const { return std::max(accepts_at_, misses_.room_at()); }

  /// Each returns when the operation's results can be used, or kNever if it is now an OpenAccess.
  Cycle access(const IssuedAccess& access);
  /// For trials. The access is timed by its footprint, while the lines `touched` take effect.
  Cycle access_in_place_of(const IssuedAccess& access, std::span<const exec::LineAccess> touched);
  /// For trials. A load makes its requests, and only its warp's end waits for them.
  Cycle prefetch(const IssuedAccess& access, uint32_t& open_reads);
  Cycle shuffle(Cycle now) { return occupy(now, 1) + gpu_.sm.shuffle_latency; }

  /// Shared memory's part in an access from another SM.
  Cycle serve_remote(Cycle now, uint32_t wavefronts) {
    return occupy(now, wavefronts) + gpu_.shared.latency;
  }

  // What the TMA unit shares. Each but the last returns when its turn comes.
  Cycle pass_through_shared(Cycle now, uint32_t passes = 1) { return occupy(now, passes); }
  Cycle fill_shared(Cycle now) { return now < wgmma_until_ ? now : occupy(now, 1); }
  Cycle receive_for(Cycle now, double cycles) { return from_l2_.take_for(now, cycles); }
  /// The data of a write or an atomic.
  Cycle transmit(Request::Kind kind, unsigned sectors, Cycle now);
  /// Sets the request's slice and partition.
  void route(Request& request) const;

  /// Until then, what a copy from L2 writes to shared memory takes no pass. An H100 sustains GEMMs
  /// whose wgmma and fills together would need 108% of the data path.
  void overlap_fills_with_wgmma(Cycle until) { wgmma_until_ = until; }

  /// Whether this shared atomic is a loop, which its warp must sit through.
  bool loops_in_shared(const lower::Op& op) const {
    return op.kind == lower::OpKind::kAtomic &&
           (op.access.loops_in_shared || !gpu_.shared.native_atomics);
  }

  bool takes_texture_path(const lower::Op& op) const;
  uint64_t constant_misses() const { return constant_misses_; }
  /// Of the data path, since the last call.
  uint64_t take_busy_cycles() { return static_cast<uint64_t>(std::exchange(busy_cycles_, 0)); }

  /// What this window has sent to L2, in order.
  std::span<Request> requests() { return requests_; }
  bool has_requests() const { return !requests_.empty(); }
  /// Once L2 has served them: the open accesses, with their times. Valid until `begin_window`.
  std::span<const OpenAccess> collect();
  void begin_window();

 private:
  struct Dependency {
    uint32_t access;
    uint32_t request;
  };

  /// A line that waits for its request's time. It may change places within its set.
  struct Fill {
    std::span<CacheLine> ways;
    uint32_t request;
  };

  bool overlaps_wgmma(const IssuedAccess& access) const {
    return access.now < wgmma_until_ && access.op.kind == lower::OpKind::kCopy;
  }

  Cycle occupy(Cycle now, double wavefronts);
  Cycle read_constants(std::span<const uint32_t> addresses, Cycle now);
  Cycle access_shared(const IssuedAccess& access);
  Cycle pass_texture_unit(const IssuedAccess& access);
  double tag_passes(const exec::Footprint& footprint) const;
  Cycle access_lines(const IssuedAccess& access);
  Cycle read_line(SectorCache& cache, const IssuedAccess& access, const exec::LineAccess& line,
                  Cycle leaves);
  void write_line(const IssuedAccess& access, const exec::LineAccess& line, Cycle leaves);
  uint32_t send(Request::Kind kind, const IssuedAccess& access, const exec::LineAccess& line,
                uint8_t sectors, Cycle earliest);
  void depend_on(uint32_t request);

  const spec::Gpu& gpu_;
  uint8_t partition_;
  hwy::Divisor slices_;
  double cycles_per_tag_;
  double atomic_sector_cycles_;
  SectorCache l1_;
  SectorCache textures_;
  SectorCache constants_;
  RateLimiter path_;
  RateLimiter texture_path_;
  RateLimiter from_l2_;
  RateLimiter to_l2_;
  Cycle accepts_at_ = 0;
  Cycle wgmma_until_ = 0;
  Cycle constants_free_ = 0;
  uint64_t constant_misses_ = 0;
  double busy_cycles_ = 0;

  InFlight misses_;
  std::vector<Request> requests_;
  std::vector<OpenAccess> open_;
  std::vector<Dependency> dependencies_;
  std::vector<Fill> fills_;
};

}  // namespace warpwise::timing
