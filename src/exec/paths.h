#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "base/bits.h"
#include "exec/convergence_barriers.h"

namespace warpwise::exec {

/// Lanes of one warp that are at the same operation, inside the same calls.
struct Path {
  uint32_t pc = 0;
  LaneMask lanes = 0;
  uint32_t frame = 0;
  /// The lowest runs first: deeper calls, then earlier code. See Paths::rank.
  uint64_t rank = 0;
};

/// Where the lanes of a warp are, and which of them run now.
///
/// Lowering lays code out so that running the earliest path first makes paths meet as soon as they
/// can. Nothing ever waits for a blocked path, and a path that spins gives the others a turn, so
/// every thread makes progress whatever its neighbours do. Lanes that wait at a convergence barrier
/// are *parked*: they are out of that order too, so no ordinary meeting point waits for them.
class Paths {
 public:
  void start(LaneMask lanes);

  uint32_t pc() const { return pc_; }
  /// The lanes that run now. None if all are blocked or have exited.
  LaneMask active() const { return active_; }
  LaneMask live() const { return live_; }

  /// Operations before this one need only `skip_to`: no other path waits among them.
  uint32_t rendezvous() const { return rendezvous_; }
  void skip_to(uint32_t pc) {
    pc_ = pc;
    if (pc >= rendezvous_) regroup();
  }
  void advance() { skip_to(pc_ + 1); }

  // Each of these moves `lanes`, which are some of the active ones. The rest go to the next
  // operation.
  void branch(LaneMask lanes, uint32_t target) {
    if (lanes == active_) return skip_to(target);
    send(lanes, target);
    resume();
  }
  /// Returns whether the lanes seem to be waiting for another thread.
  bool loop_back(LaneMask lanes, uint32_t header, uint32_t loop_end, bool may_spin);
  void leave_call(LaneMask lanes);
  void exit(LaneMask lanes);
  void block(LaneMask lanes);

  // The operations on a convergence barrier, by all the active lanes.
  void join(uint32_t barrier);
  void cancel(uint32_t barrier);
  void wait(uint32_t barrier, uint32_t threshold);
  /// For when no lane can run: opens the barrier of the earliest parked lanes, if there are any.
  void unpark_earliest();
  std::span<const Path> parked() const { return parked_; }

  // A transfer with several targets: any number of these, then `resume`.
  void send(LaneMask lanes, uint32_t target);
  void send_into_call(LaneMask lanes, uint32_t entry);
  void resume();

  /// Lets blocked lanes go on to the operation after theirs.
  void unblock(LaneMask lanes);
  /// If all live lanes are blocked at one operation, lets them run it again, together.
  void retry_if_gathered();
  std::span<const Path> blocked() const { return blocked_; }

  /// The running lanes read something that another thread may change.
  void note_poll() { polled_ = true; }
  /// They slept, which only a thread that waits does.
  void note_sleep();
  /// They wrote something that another thread may wait for. That ends a turn given by a spinner.
  void note_signal() {
    if (std::exchange(turn_, 0) != 0) rendezvous_ = 0;
  }

  Path running() const { return {pc_, active_, frame_, rank(2 * pc_, frame_)}; }
  std::span<const Path> waiting() const { return waiting_; }
  /// The calls that a path is inside, as the places of their call operations, innermost first.
  std::vector<uint32_t> call_sites(const Path& path) const;

  /// Equal hashes mean equal futures, given equal values.
  uint64_t hash() const;

 private:
  struct Frame {
    uint32_t parent = 0;
    uint32_t return_pc = 0;
    uint32_t depth = 0;
    LaneMask lanes = 0;  // Those inside it, or inside its callees.
  };

  static constexpr uint32_t kNowhere = ~uint32_t{0};
  static constexpr uint64_t kLast = ~uint64_t{0};

  /// `place` is twice the pc, or one less for lanes that wait at the end of a loop to go round.
  uint64_t rank(uint32_t place, uint32_t frame) const {
    const uint64_t height = 0xFFFF - frames_[frame].depth;
    return height << 48 | uint64_t{frame} << 32 | place;
  }

  void regroup();
  void enqueue(Path path);
  void look_ahead(size_t paths);
  void run(size_t index);
  size_t first_with(LaneMask lanes) const;
  void run_first();
  void wake(std::vector<Path>& sleepers, LaneMask lanes);
  void give_turn(LaneMask spinners);
  bool count_spin(LaneMask lanes, bool may_spin);

  uint32_t pc_ = 0;
  LaneMask active_ = 0;
  uint32_t rendezvous_ = kNowhere;
  uint32_t frame_ = 0;
  uint64_t next_rank_ = kLast;  // Of the first path that waits ahead of the running one.
  LaneMask live_ = 0;
  bool polled_ = false;
  LaneMask turn_ = 0;  // Lanes that run out of order until they signal, loop back or meet others.
  uint16_t spins_ = 0;
  uint32_t turns_ = 0;
  uint32_t spin_pc_ = 0;
  LaneMask spin_lanes_ = 0;
  std::vector<Path> waiting_;  // The next to run is last.
  std::vector<Path> blocked_;
  std::vector<Frame> frames_;
  std::vector<Path> parked_;
  ConvergenceBarriers barriers_;
};

}  // namespace warpwise::exec
