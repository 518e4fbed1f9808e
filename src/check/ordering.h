#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "check/knowledge.h"
#include "exec/block.h"

namespace warpwise::check {

/// What happens before a thread's next step, and the parts of that which a fence has released.
struct View {
  Knowledge::Set known = Knowledge::kNothing;
  Knowledge::Set for_block = Knowledge::kNothing;
  Knowledge::Set for_device = Knowledge::kNothing;

  bool operator==(const View&) const = default;
};

/// The kinds of asynchronous work that a thread commits in groups, and waits for.
enum class Group : uint8_t { kCopy, kBulkRead, kBulkWrite, kProduct };

struct BlockClock;

struct WarpClock {
  struct Pending {
    Segment segment;
    LaneMask lanes;
    Group group;
    uint32_t commits = 0;
    bool signalled = false;  // It is in `copies`.
  };

  BlockClock* block = nullptr;
  uint32_t id = 0;
  Segment segment = 0;  // 0 if its next access begins one.
  Segment met = 0;      // When all its lanes last met.
  LaneMask last_group = 0;
  LaneMask apart = 0;  // The lanes whose view is in `own`.
  View common;
  std::array<View, kWarpSize> own;
  std::vector<Pending> pending;
  Knowledge::Set copies = Knowledge::kNothing;
  LaneMask odd_in_cluster = 0;  // They have arrived at its barrier an odd number of times.

  const View& view(unsigned lane) const {
    return (apart & lane_bit(lane)) != 0 ? own[lane] : common;
  }
};

struct BlockClock {
  uint32_t first_warp = 0;
  Segment started = 0;
  Segment synced = 0;  // When all its warps last met.
  std::vector<WarpClock> warps;
  std::array<View, exec::Block::kBarriers> arrivals;
  std::shared_ptr<std::array<View, 2>> cluster;  // The arrivals of its even and odd phases.

  bool has(uint32_t warp) const { return warp - first_warp < warps.size(); }
};

/// The happens-before order of one launch. Whole warps and whole blocks that meet only note the
/// time, and all other synchronisation goes into the graph.
class Ordering {
 public:
  Ordering() : segments_(1) {}

  /// `first` is the block of rank 0, if that is another. `alone` says that no other is resident.
  void start(BlockClock& block, uint32_t first_warp, uint32_t warps, const BlockClock* first,
             bool alone);

  Segment segment_of(WarpClock& warp) {
    if (warp.segment == 0) warp.segment = add_segment(warp.id);
    warp.last_group = 0;
    return warp.segment;
  }
  uint32_t warp_of(Segment segment) const { return segments_[segment].warp; }

  /// Whether what lane `other` did in a segment happens before this lane's next step.
  bool precedes(Segment segment, unsigned other, const WarpClock& warp, unsigned lane) {
    const uint32_t owner = warp_of(segment);
    if (owner == warp.id && (other == lane || segment < warp.met)) return true;
    if (warp.block->has(owner) && segment < warp.block->synced) return true;
    return graph_.includes(warp.view(lane).known, owner, other, segment);
  }
  /// The same for an asynchronous operation.
  bool has_ended(Segment segment, unsigned other, const WarpClock& warp, unsigned lane);
  /// Whether the thread that began it has waited for it.
  bool was_awaited(Segment segment) const { return segments_[segment].awaited != 0; }

  void meet(WarpClock& warp, LaneMask lanes, bool whole);
  void arrive(WarpClock& warp, uint32_t barrier);
  void open(BlockClock& block, uint32_t barrier, exec::WarpMask waiting, bool whole);
  void meet_warps(BlockClock& block, exec::WarpMask warps, View with = {});
  void arrive_in_cluster(WarpClock& warp, LaneMask lanes);
  void pass_in_cluster(WarpClock& warp, LaneMask lanes);

  // Flags and locks. `word` is any number that stands for four bytes of memory.
  void fence(WarpClock& warp, LaneMask lanes, bool for_device);
  bool has_flags() const { return fenced_; }
  void read_flag(uint64_t word, WarpClock& warp, unsigned lane);
  void write_flag(uint64_t word, const WarpClock& warp, unsigned lane);

  /// Sets what the current operation gives to each mbarrier that it changes.
  void offer_own(WarpClock& warp, LaneMask lanes) { offer_ = snapshot(warp, lanes); }
  void offer_copies(WarpClock& warp);
  void offer_also(Segment copy) { offer_.known = graph_.with(offer_.known, cover_of(copy)); }
  void offer_nothing() { offer_ = {}; }
  void change_mbarrier(uint64_t word, bool phase_ended);
  void pass_mbarrier(uint64_t word, WarpClock& warp, LaneMask lanes);

  Segment begin_async(const WarpClock& warp) { return add_segment(warp.id); }
  static void add_pending(WarpClock& warp, LaneMask lanes, Segment segment, Group group);
  static void commit(WarpClock& warp, LaneMask lanes, Group group);
  void wait(WarpClock& warp, LaneMask lanes, Group group, uint32_t left_pending);

 private:
  struct SegmentRecord {
    uint32_t warp = 0;
    Segment awaited = 0;  // Of an asynchronous one: its warp's first after the wait.
  };

  struct Flag {
    View view;
    uint32_t block = 0;  // Which `view.for_block` is for.
  };

  struct Phases {
    View current;
    View ended;
  };

  /// In the graph, an asynchronous operation is a warp of its own.
  static constexpr uint32_t kAsyncWarp = 1U << 31;
  static Cover cover_of(Segment async) { return {kAsyncWarp | async, 1, kAllLanes, async + 1}; }

  Segment now() const { return static_cast<Segment>(segments_.size()); }
  Segment add_segment(uint32_t warp);
  View join(const View& first, const View& second);
  View gather(const WarpClock& warp, LaneMask lanes);
  /// All that the lanes know and have done.
  View snapshot(WarpClock& warp, LaneMask lanes);
  void learn(WarpClock& warp, LaneMask lanes, const View& view);
  static void assign(WarpClock& warp, LaneMask lanes, const View& view);

  Knowledge graph_;
  std::vector<SegmentRecord> segments_;
  std::unordered_map<uint64_t, Flag> flags_;
  std::unordered_map<uint64_t, Phases> mbarriers_;
  View offer_;
  bool fenced_ = false;
  bool fenced_for_device_ = false;
};

}  // namespace warpwise::check
