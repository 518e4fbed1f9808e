#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "timing/instruction_cache.h"
#include "timing/memory/load_store_unit.h"
#include "timing/sm_room.h"
#include "timing/subcore.h"
#include "timing/timed_launch.h"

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
/// `run` touches nothing that another SM's `run` writes. All else is called between windows.
class alignas(64) Sm {
 public:
  Sm(const spec::Gpu& gpu, uint32_t id, SchedulerFactory make_scheduler);

  /// Takes the block if there is room, and then asks `start` when it begins: in a later window.
  template <typename Start>
  bool admit(TimedLaunch& launch, uint64_t block, Start start) {
    const std::optional<Arrival> arrival = find_seat(launch, block);
    if (arrival) arrivals_.emplace_back(*arrival).start = start();
    return arrival.has_value();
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
  /// Performs the printf and like calls that warps have reached. Memory must be up to date.
  void serve_calls(Cycle now);

  /// The earliest that `run` has anything to do; `now` if it must run in the next window.
  Cycle next_event(Cycle now) const;
  bool idle() const;
  uint32_t resident_warps() const { return room_.warps_taken(); }

  std::span<Request> requests() { return memory_.requests(); }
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

  enum class Hold : uint8_t {
    kNone,      // Offered to its sub-core, or blocked at a barrier.
    kOperands,  // One of them is an open access's result.
    kFence,
    kExit,
  };

  struct Seat {
    exec::Block block;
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
    Wait* scoreboard = nullptr;
    const lower::Op* ops = nullptr;
    const OpTiming* timings = nullptr;
    Worker* worker = nullptr;
    Wait earliest = 0;       // For its next operation, whatever that reads.
    Wait operands = 0;       // The same with its operands, once it is offered.
    Cycle idle_since = 0;    // The end of its last issue.
    uint32_t pc = 0;         // Of the operation that it is offered for.
    uint32_t code_line = 0;  // The last that it fetched.
    uint16_t subcore = 0;
    uint8_t slot = 0;
    Hold hold = Hold::kNone;
    lower::Fence fence = lower::Fence::kBlock;
    Account account = 0;
    uint8_t tenant = 0;
    uint8_t seat = 0;
    uint32_t open_reads = 0;
    uint32_t open_writes = 0;
    Cycle started = kNever;  // While it holds no warp.
    Cycle writes_done = 0;
    Cycle reads_done = 0;
  };

  struct Arrival {
    uint32_t tenant;
    uint32_t seat;
    uint32_t first_warp;
    uint64_t block;
    Cycle start = 0;
  };

  // sm_blocks.cpp: launches and their blocks, coming and going.
  std::optional<Arrival> find_seat(TimedLaunch& launch, uint64_t block);
  uint32_t move_in(TimedLaunch& launch);
  void start_block(const Arrival& arrival);
  void retire_if_drained(WarpSlot& slot);

  // sm.cpp: windows.
  void take_answers();
  void count_on(unsigned thread);

  // sm_issue.cpp: the path of each operation.
  void issue_until(Cycle end);
  void issue(Subcore& subcore, WarpSlot& slot, const Subcore::Choice& choice);
  void issue_other(const lower::Op& op, LaneMask lanes, WarpSlot& slot);
  void time_access(const lower::Op& op, WarpSlot& slot);
  void fetch(WarpSlot& slot, uint32_t line);
  static void write_results(WarpSlot& slot, const OpTiming& timing, Wait ready);
  void go_on(WarpSlot& slot);
  void offer(WarpSlot& slot);
  void pass_fence_if_ready(WarpSlot& slot);
  void wake_released(Seat& seat);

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
  SchedulerFactory make_scheduler_;
  Cycle now_ = 0;
  Cycle barrier_unit_free_ = 0;  // It counts the arrivals of warps, one after another.
  uint32_t first_subcore_ = 0;
  uint32_t blocks_started_ = 0;  // Since it was last idle.
  unsigned thread_ = 0;          // Whose Worker the slots point at.
  WarpSlot* issuing_ = nullptr;

  std::vector<Subcore> subcores_;
  std::vector<WarpSlot> slots_;  // Slot i belongs to sub-core i modulo their number.
  LoadStoreUnit memory_;
  InstructionCache instructions_;
  exec::StoreBuffer store_buffer_;

  SmRoom room_;
  std::deque<Tenant> tenants_;
  std::vector<Arrival> arrivals_;
  std::vector<uint32_t> callers_;
};

}  // namespace warpwise::timing
