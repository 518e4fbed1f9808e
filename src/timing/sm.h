#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <queue>
#include <vector>

#include "timing/copy_groups.h"
#include "timing/instruction_cache.h"
#include "timing/memory/cluster_port.h"
#include "timing/memory/load_store_unit.h"
#include "timing/memory/tma_unit.h"
#include "timing/plugins/plugins.h"
#include "timing/progress_meter.h"
#include "timing/sm_room.h"
#include "timing/subcore.h"
#include "timing/timed_launch.h"
#include "timing/warpgroup_unit.h"

namespace warpwise::timing {

/// The place of a block that has ended.
struct Vacancy {
  Cycle since;
  uint32_t sm;
  uint32_t tenant;
  uint32_t seat;

  auto operator<=>(const Vacancy&) const = default;
};

/// One streaming multiprocessor. It executes each operation as it issues it.
///
/// `run` touches nothing that another SM's `run` writes. With clusters, one thread runs a whole
/// GPC, by `open_window` and `run_until`. All else is called between windows.
class alignas(64) Sm {
 public:
  Sm(const spec::Gpu& gpu, uint32_t id, Plugins& plugins, std::deque<Sm>& all);

  /// Takes the block if there is room, and then asks `start` when it begins: in a later window.
  template <typename Start>
  bool admit(TimedLaunch& launch, uint64_t block, Start start,
             const std::shared_ptr<exec::Cluster>& cluster = nullptr) {
    std::optional<Arrival> arrival = find_seat(launch, block);
    if (!arrival) return false;
    arrival->start = start();
    arrival->cluster = cluster;
    arrivals_.push_back(std::move(*arrival));
    return true;
  }
  /// Frees the place, and returns the launch that had it.
  TimedLaunch& release(const Vacancy& vacancy);
  /// Forgets a launch whose blocks have all been released, once it has the times of its writes.
  void dismiss(const TimedLaunch& launch, Cycle now);
  /// Forgets all work in flight, after a launch has stopped early, at `now`. Returns when its
  /// memory accesses end.
  Cycle abandon(Cycle now);

  /// Takes L2's answers from the last window, and issues from `begin` until before `end`.
  void run(Cycle begin, Cycle end, unsigned thread);
  /// The same in parts. The SMs of a GPC all open the window, and then take turns to run for at
  /// most `cluster.hop_latency`, so that nothing which one sends is due in another's past.
  void open_window(Cycle begin, Cycle end, unsigned thread);
  void run_until(Cycle end);
  /// Performs the printf and like calls that warps have reached. Memory must be up to date.
  void serve_calls(Cycle now);

  /// The earliest that `run` has anything to do; `now` if it must run in the next window.
  Cycle next_event(Cycle now) const;
  /// Asks the host for what `next_event` and `run` read first.
  void prefetch() const;
  bool idle() const;
  /// How many more of the launch's blocks it could take now.
  uint32_t room_for(const TimedLaunch& launch) const;
  uint32_t resident_warps() const { return room_.warps_taken(); }

  std::array<std::span<Request>, 2> requests() { return {memory_.requests(), tma_.requests()}; }
  const exec::StoreBuffer& store_buffer() const { return store_buffer_; }
  void add_resident_blocks(const TimedLaunch& launch, std::vector<exec::Block*>& blocks);

  /// The dispatcher takes them.
  std::vector<Vacancy> vacancies;

  struct Fault {
    Cycle cycle;
    TimedLaunch* launch;
    exec::Stop stop;
  };
  std::optional<Fault> fault;

 private:
  /// A time, with the reason for waiting until then in its low bits, so that `max` keeps both.
  using Wait = uint64_t;

  class View final : public plugin::Subcore {
   public:
    View(const Sm& sm, uint32_t index) : sm_(sm), index_(index) {}

    Cycle now() const override { return sm_.now_; }
    SlotMask occupied() const override;
    SlotMask ready() const override;
    SlotMask ready_for_memory() const override;
    plugin::Warp warp(unsigned slot) const override;

   private:
    const Sm& sm_;
    uint32_t index_;
  };

  enum class Hold : uint8_t {
    kNone,      // Offered to its sub-core, or blocked at a barrier or an mbarrier.
    kOperands,  // One of them is an open access's result.
    kFence,
    kCopyGroups,
    kTmaQueue,
    kExit,
  };

  struct Seat {
    exec::Block block;
    uint64_t number = 0;  // Of the block.
    uint32_t warps_left = 0;
    Cycle last_end = 0;
    uint32_t rotation = 0;  // Of its warps among its slots.

    uint32_t slot_of(uint32_t warp) const {
      const auto warps = static_cast<uint32_t>(block.warps.size());
      return block.seat.first_warp + (warp + rotation) % warps;
    }
  };

  /// What the SM holds for one launch. Its memory is kept for the next.
  struct Tenant {
    TimedLaunch* launch = nullptr;
    std::vector<Seat> seats;
    std::vector<uint32_t> free_seats;
    std::vector<Wait> scoreboards;
    ZeroedMemory state;
    ZeroedMemory stacks;
    uint32_t resident = 0;
    Cycle active_since = 0;
  };

  struct WarpSlot {
    exec::Warp* warp = nullptr;
    const std::byte* registers = nullptr;
    Wait* scoreboard = nullptr;
    const lower::Op* ops = nullptr;
    const OpTiming* timings = nullptr;
    Worker* worker = nullptr;
    Wait earliest = 0;       // For its next operation, whatever that reads.
    Wait operands = 0;       // The same with its operands, once it is offered.
    Cycle idle_since = 0;    // The end of its last issue.
    uint32_t pc = 0;         // Of the operation that it is offered for.
    uint32_t code_line = 0;  // The last that it fetched.
    uint32_t lag_limit = 0;  // Up to here, `pc` may run ahead of the warp's own.
    uint32_t lag = 0;        // Operations that have issued, and have yet to be computed.
    uint32_t window = 0;     // The last for which its state was prefetched.
    uint16_t subcore = 0;
    uint8_t slot = 0;
    Hold hold = Hold::kNone;
    lower::Fence fence = lower::Fence::kBlock;
    Account account = 0;
    uint8_t tenant = 0;
    uint8_t seat = 0;
    bool clustered = false;
    uint32_t open_reads = 0;
    uint32_t open_writes = 0;
    Cycle started = kNever;      // While it holds no warp.
    Cycle fetch_began = kNever;  // Of one that delays it, until that has been counted.
    Cycle writes_done = 0;
    Cycle reads_done = 0;
    Cycle copies_done = 0;
  };

  /// The rest of a slot, which only asynchronous operations use.
  struct WarpCopies {
    /// A cp.async.mbarrier.arrive, and the end of the copies that it follows.
    struct Arrival {
      exec::Signal signal;
      CopyGroups::Ticket after;
    };

    CopyGroups small;
    CopyGroups bulk;
    CopyGroups bulk_reads;  // The same copies and tickets, until they have read their sources.
    CopyGroups products;    // Of wgmma, whose groups work alike.
    std::vector<Arrival> arrivals;
    const CopyGroups* awaited = nullptr;  // During Hold::kCopyGroups, like the next two.
    LaneMask waiting_lanes = 0;
    uint32_t pending_groups = 0;
    Cycle timeout = kNever;  // Of its suspended lanes.
  };

  /// The part of a slot that only clusters use.
  struct WarpRemote {
    /// An access whose results come from several places.
    struct Read {
      const lower::Op* op;
      size_t parts_left;
      Cycle done;
    };

    std::vector<Read> reads;
    uint64_t fence_ticket = 0;  // Its fence waits for the SM's writes before this one.
    Cycle fence_turn = 0;
  };

  struct DueSignal {
    Cycle when;
    uint64_t number;
    uint32_t warp;
    exec::Signal signal;
    bool for_own_block;

    bool operator>(const DueSignal& other) const {
      return std::pair(when, number) > std::pair(other.when, other.number);
    }
  };

  struct Arrival {
    uint32_t tenant;
    uint32_t seat;
    uint32_t first_warp;
    uint64_t block;
    Cycle start = 0;
    std::shared_ptr<exec::Cluster> cluster;
  };

  /// How far the load-store unit had got before an issue.
  struct MissMark {
    size_t requests;
    uint64_t constant_misses;
  };

  /// Of the operation that is issuing, if it has a Relief.
  struct Relieved {
    unsigned bytes = 0;      // Of all its lanes.
    unsigned column = 0;     // Its first element's place in a line.
    uint64_t conflicts = 0;  // Of its earlier executions.
  };

  // sm_blocks.cpp: launches and their blocks, coming and going.
  std::optional<Arrival> find_seat(TimedLaunch& launch, uint64_t block);
  uint32_t move_in(TimedLaunch& launch);
  void start_block(const Arrival& arrival);
  void retire_if_drained(WarpSlot& slot);

  // sm.cpp: windows.
  void guarded(auto work);
  void begin_window();
  void take_answers();
  void end_read(WarpSlot& slot, const lower::Op& op, Cycle done);
  void reconsider(WarpSlot& slot);
  void count_on(unsigned thread);
  void prefetch_due_warps();
  void prefetch_warp(WarpSlot& slot);

  // sm_issue.cpp: the path of each operation.
  template <bool kWatched, uint32_t kSubcores>
  void issue_loop();
  void issue_window();
  template <bool kWatched>
  bool serve_subcore(Subcore* subcores, uint32_t number, uint32_t count);
  bool issue(Subcore& subcore, WarpSlot& slot, const Subcore::Choice& choice);
  void issue_other(const lower::Op& op, LaneMask lanes, WarpSlot& slot);
  bool time_effects(const lower::Op& op, LaneMask lanes, WarpSlot& slot);
  void time_access(const lower::Op& op, WarpSlot& slot);
  void fetch(WarpSlot& slot, uint32_t line);
  static void write_results(WarpSlot& slot, const OpTiming& timing, Wait ready);
  static Wait with_operands(const WarpSlot& slot, const OpTiming& timing, Wait earliest);
  static void count_fetch_conflict(WarpSlot& slot);
  void go_on(WarpSlot& slot);
  void offer(WarpSlot& slot);
  void offer_at_pc(Subcore& subcore, WarpSlot& slot, const OpTiming& timing, Wait earliest);
  static void catch_up(WarpSlot& slot);
  void pass_fence_if_ready(WarpSlot& slot);
  void wake_released(Seat& seat);

  // sm_what_if.cpp: accesses with a Relief.
  void note_relieved(const lower::Op& op, LaneMask lanes, const WarpSlot& slot);
  Cycle relieved_access(const IssuedAccess& access, WarpSlot& slot);

  // sm_view.cpp: what schedulers and the metrics see.
  void announce_issue(const WarpSlot& slot);
  void announce_effects(const WarpSlot& slot, const lower::Op& op, const MissMark& before);
  void announce_miss(const WarpSlot& slot, plugin::Miss::Cache cache, uint64_t lines);
  std::optional<plugin::Stall> long_stall(const WarpSlot& slot, const lower::Op& issued) const;
  void sample_wps(const WarpSlot& slot);

  // sm_async.cpp: asynchronous copies and mbarriers.
  void time_copy(const lower::Op& op, LaneMask lanes, WarpSlot& slot);
  void finish_copy(WarpSlot& slot, CopyGroups::Ticket ticket, Cycle loaded);
  static void end_copy(WarpSlot& slot, Cycle done);
  void start_bulk_copies(WarpSlot& slot);
  void note_sent(const TmaUnit::Order& order);
  void note_complete(const TmaUnit::Order& order);
  void use_copy_groups(const lower::Op& op, LaneMask lanes, WarpSlot& slot);
  void pass_groups_if_ready(WarpSlot& slot);
  void time_mbarrier(const lower::Op& op, LaneMask lanes, WarpSlot& slot);
  void schedule_arrivals(WarpSlot& slot);
  void schedule(const exec::Signal& signal, uint32_t warp, Cycle when, bool for_own_block = true);
  void deliver_signal();
  void wake_suspended(Seat& seat, const WarpSlot* issuing);
  void time_out_waits();
  /// Follows whatever may move the next asynchronous event.
  void update_horizon();
  /// Returns false if the window has none left.
  bool serve_async_event();

  // sm_tensor.cpp: matrix instructions.
  static Wait with_listed_operands(const WarpSlot& slot, Wait earliest);
  void time_matrices(const lower::Op& op, WarpSlot& slot);
  void start_group_product(const lower::Op& op, WarpSlot& slot);
  void feed_warpgroup_unit();

  // sm_cluster.cpp: other blocks' shared memory, and the cluster's barrier.
  void time_cluster_access(const lower::Op& op, WarpSlot& slot);
  void send_messages(WarpSlot& slot);
  void multicast(const TmaUnit::Order& order);
  void post(uint32_t sm, Cycle when, Parcel parcel);
  void take_parcel();
  void admit_parcel(Parcel parcel);
  void perform_parcel(Parcel parcel);
  void take_return(const Parcel& parcel);
  void begin_cluster_fence(const lower::Op& op, WarpSlot& slot);
  void time_cluster_barrier(const lower::Op& op, WarpSlot& slot);
  Seat& seat_of(const exec::Block& block) { return seat_of(slots_[block.seat.first_warp]); }

  Seat& seat_of(const WarpSlot& slot) { return tenants_[slot.tenant].seats[slot.seat]; }
  WarpCopies& copies_of(const WarpSlot& slot) { return copies_[index_of(slot)]; }
  TimedLaunch& launch_of(const WarpSlot& slot) const { return *tenants_[slot.tenant].launch; }
  uint32_t index_of(const WarpSlot& slot) const {
    return static_cast<uint32_t>(&slot - slots_.data());
  }

  static constexpr unsigned kReasonBits = 4;
  static Wait wait_until(Cycle when, exec::Stall reason) {
    return when << kReasonBits | static_cast<Wait>(reason);
  }
  static Cycle time_of(Wait wait) { return wait >> kReasonBits; }

  const spec::Gpu& gpu_;
  uint32_t id_;
  Plugins& plugins_;
  Cycle now_ = 0;
  Cycle window_end_ = 0;
  uint32_t window_ = 0;              // Counts those in which it ran.
  Cycle next_async_event_ = kNever;  // 0 while the TMA unit has answers to take.
  Cycle horizon_ = 0;  // Warps issue until then: the window's end, or an asynchronous event.
  Cycle barrier_unit_free_ = 0;  // It counts the arrivals of warps, one after another.
  uint32_t first_subcore_ = 0;
  uint32_t blocks_started_ = 0;  // Since it was last idle.
  unsigned thread_ = 0;          // Whose Worker the slots point at.
  bool watched_ = false;         // Whether a scheduler wants events.
  WarpSlot* issuing_ = nullptr;

  std::vector<View> views_;  // For each sub-core.
  std::vector<Subcore> subcores_;
  std::vector<WarpSlot> slots_;  // Slot i belongs to sub-core i modulo their number.
  LoadStoreUnit memory_;
  InstructionCache instructions_;
  exec::StoreBuffer store_buffer_;

  TmaUnit tma_;
  std::vector<uint32_t> held_by_tma_;
  std::vector<WarpCopies> copies_;  // For each slot, once a launch needs them.
  std::priority_queue<DueSignal, std::vector<DueSignal>, std::greater<>> signals_;
  uint64_t signals_scheduled_ = 0;
  Cycle next_timeout_ = kNever;  // No wait times out before this.

  std::array<RateLimiter, spec::kMaxSubcores> tensor_cores_;
  WarpgroupUnit warpgroups_;

  std::deque<Sm>& all_;
  ClusterPort port_;
  std::vector<WarpRemote> remote_;      // For each slot, once there is a cluster.
  std::vector<uint32_t> held_by_port_;  // In fences.
  RateLimiter releases_;

  ProgressMeter meter_;
  SmRoom room_;
  std::deque<Tenant> tenants_;
  std::vector<Arrival> arrivals_;
  std::vector<uint32_t> callers_;
  Relieved relieved_;
};

}  // namespace warpwise::timing
