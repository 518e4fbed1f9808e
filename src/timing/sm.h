#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "timing/memory/load_store_unit.h"
#include "timing/subcore.h"
#include "timing/timed_launch.h"

namespace warpwise::timing {

/// A place on an SM where a block can start.
struct Vacancy {
  Cycle since;
  uint32_t sm;
  uint32_t seat;

  auto operator<=>(const Vacancy&) const = default;
};

/// One streaming multiprocessor. It executes each operation as it issues it.
///
/// `run` touches nothing that another SM's `run` writes. All else is called between windows.
class alignas(64) Sm {
 public:
  Sm(const spec::Gpu& gpu, uint32_t id);

  /// `seats` is how many blocks it may hold at once.
  void begin_launch(const TimedLaunch& launch, uint32_t seats);
  /// The block begins at `start`, which is in a later window.
  void admit(uint32_t seat, uint64_t block, Cycle start);

  /// Takes L2's answers from the last window, and issues from `begin` until before `end`.
  void run(Cycle begin, Cycle end, Worker& worker);
  /// Performs the printf and like calls that warps have reached. Memory must be up to date.
  void serve_calls(Cycle now, Worker& worker);
  /// Forgets all work in flight, after a launch has stopped early.
  void abandon_launch();

  /// The earliest that `run` has anything to do; `now` if it must run in the next window.
  Cycle next_event(Cycle now) const;

  std::span<Request> requests() { return memory_.requests(); }
  const exec::StoreBuffer& store_buffer() const { return store_buffer_; }
  void add_resident_blocks(std::vector<exec::Block*>& blocks);

  /// Seats that have become free. The dispatcher takes them.
  std::vector<Vacancy> vacancies;

  struct Fault {
    Cycle cycle;
    exec::Stop stop;
  };
  std::optional<Fault> fault;

  struct Totals {
    Cycle last_activity = 0;
    uint64_t active_cycles = 0;
    uint64_t warp_cycles = 0;
    uint64_t drain_cycles = 0;
  } totals;
  const LoadStoreUnit& memory() const { return memory_; }

 private:
  /// A time, with the reason for waiting until then in its low bits, so that `max` keeps both.
  using Wait = uint64_t;

  enum class Hold : uint8_t {
    kNone,      // Offered to its sub-core, or blocked at a barrier.
    kOperands,  // One of them is an open access's result.
    kFence,
    kExit,
  };

  struct WarpSlot {
    exec::Warp* warp = nullptr;
    Wait* scoreboard = nullptr;
    uint32_t pc = 0;       // Of the operation that it is offered for.
    Wait earliest = 0;     // For its next operation, whatever that reads.
    Wait operands = 0;     // The same with its operands, once it is offered.
    Cycle idle_since = 0;  // The end of its last issue.
    Cycle started = 0;
    Cycle writes_done = 0;
    Cycle reads_done = 0;
    uint32_t open_reads = 0;
    uint32_t open_writes = 0;
    uint32_t seat = 0;
    uint16_t subcore = 0;
    uint8_t slot = 0;
    Hold hold = Hold::kNone;
    lower::Fence fence = lower::Fence::kBlock;
  };

  struct Seat {
    exec::Block block;
    uint32_t warps_left = 0;
    Cycle last_end = 0;
  };

  struct Arrival {
    uint32_t seat;
    uint64_t block;
    Cycle start;
  };

  // sm.cpp: blocks and windows.
  void start_block(const Arrival& arrival);
  void take_answers();
  void retire_if_drained(WarpSlot& slot);

  // sm_issue.cpp: the path of each operation.
  void issue_until(Cycle end, Worker& worker);
  void issue(Subcore& subcore, WarpSlot& slot, const Subcore::Choice& choice, Worker& worker);
  void issue_other(const lower::Op& op, LaneMask lanes, WarpSlot& slot, Worker& worker);
  void time_access(const lower::Op& op, WarpSlot& slot, const exec::Footprint& footprint);
  void write_results(WarpSlot& slot, const OpTiming& timing, Wait ready);
  void go_on(WarpSlot& slot);
  void offer(WarpSlot& slot);
  void pass_fence_if_ready(WarpSlot& slot);
  void wake_released(exec::Block& block);

  static constexpr unsigned kReasonBits = 4;
  static Wait wait_until(Cycle when, exec::Stall reason) {
    return when << kReasonBits | static_cast<Wait>(reason);
  }
  static Cycle time_of(Wait wait) { return wait >> kReasonBits; }

  const spec::Gpu& gpu_;
  uint32_t id_;
  const TimedLaunch* launch_ = nullptr;
  const lower::Op* ops_ = nullptr;
  const OpTiming* timings_ = nullptr;
  Cycle now_ = 0;
  uint32_t first_subcore_ = 0;

  std::vector<Subcore> subcores_;
  std::vector<WarpSlot> slots_;  // Slot i belongs to sub-core i modulo their number.
  std::vector<Seat> seats_;
  std::vector<Wait> scoreboards_;
  ZeroedMemory state_;
  ZeroedMemory stacks_;
  LoadStoreUnit memory_;
  exec::StoreBuffer store_buffer_;

  std::vector<Arrival> arrivals_;
  std::vector<uint32_t> callers_;
  uint32_t resident_ = 0;
  Cycle active_since_ = 0;
};

}  // namespace warpwise::timing
