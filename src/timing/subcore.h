#pragma once

#include <array>
#include <memory>

#include "base/prefetch.h"
#include "timing/op_timing.h"
#include "timing/wake_queue.h"

namespace warpwise::timing {

/// One warp scheduler with its pipelines. It knows when its warps can issue, not what they do.
class Subcore {
 public:
  explicit Subcore(std::unique_ptr<Scheduler> scheduler)
      : scheduler_(std::move(scheduler)), wants_(scheduler_->wants()) {}

  Scheduler& scheduler() { return *scheduler_; }
  const Scheduler::Wants& wants() const { return wants_; }

  SlotMask occupied() const { return occupied_; }
  SlotMask ready() const { return ready_; }
  SlotMask ready_for(Port port) const { return ready_ & wanted_[port]; }
  /// The stalled warps that can go on before `end`, and perhaps a few more.
  SlotMask due_before(Cycle end) const { return sleepers_.due_before(end); }
  void prefetch() const {
    warpwise::prefetch(*this);
    warpwise::prefetch(scheduler_.get(), 3 * kHostLineBytes);
  }
  void arrive(unsigned slot) {
    occupied_ |= slot_bit(slot);
    scheduler_->arrive(slot);
  }
  void leave(unsigned slot) {
    occupied_ &= ~slot_bit(slot);
    scheduler_->leave(slot);
  }

  /// The warp spins. No order of warps is fair by itself, since the memory system may have room
  /// only at moments that favour spinners. So those that stay ready through many yields go first.
  void yield(unsigned slot) {
    constexpr uint32_t kPatience = 8;
    scheduler_->yield(slot);
    if (++yields_ % kPatience != 0) return;
    overdue_ = ready_at_last_look_;
    ready_at_last_look_ = ready_;
  }

  /// Nothing can issue before this.
  Cycle next_event() const { return next_event_; }
  /// Something outside the sub-core may have made room from `when` on.
  void look_again(Cycle when) {
    if (ready_ != 0) next_event_ = sooner(next_event_, later(when, issue_free_));
  }

  /// The warp's next operation has its operands at `when`.
  void offer(unsigned slot, Port port, Cycle when) {
    ports_[slot] = port;
    wanted_[port] |= slot_bit(slot);
    sleepers_.add(slot, when);
    next_event_ = sooner(next_event_, later(when, issue_free_));
  }

  void hold_tensor_core(Cycle until) { tensor_core_free_ = later(tensor_core_free_, until); }

  struct Choice {
    unsigned slot;
    Cycle port_free;
    uint64_t passed_over;  // Cycles in which it could have issued, and another warp did.
  };
  static constexpr unsigned kNobody = kMaxSlots;

  /// Takes a warp that can issue at `now`, or returns kNobody and moves the next event on.
  /// `shared_free(port)` is when the part of a port that the whole SM shares has room.
  template <typename SharedFree>
  [[gnu::always_inline]] Choice choose(Cycle now, SharedFree shared_free) {
    const auto free_at = [&](Port port) {
      if (port < kLsuPort) return pipe_free_[port];
      if (port == kTensorPort) return tensor_core_free_;
      return port == kNoPort ? 0 : later(pipe_free_[kLsuPort], shared_free(port));
    };
    const SlotMask due = sleepers_.take_due(now);
    for (const unsigned slot : SetBits(due)) passed_before_[slot] = passed_[ports_[slot]];
    ready_ |= due;
    SlotMask eligible = ready_;
    open_ports_ = 0;
    Cycle next = kNever;
    for (SlotMask left = ready_; left != 0;) {
      const Port port = ports_[lowest_bit(left)];
      left &= ~wanted_[port];
      if (const Cycle free = free_at(port); free > now) {
        eligible &= ~wanted_[port];
        next = sooner(next, free);
      } else {
        open_ports_ |= 1U << port;
      }
    }
    if (eligible == 0) {
      next_event_ = sooner(next, sleepers_.earliest());
      return {kNobody, 0, 0};
    }
    const SlotMask overdue = eligible & overdue_;
    const unsigned slot = scheduler_->pick(overdue != 0 ? overdue : eligible);
    if (slot == Scheduler::kIdle) [[unlikely]] {
      overdue_ = 0;
      for (const unsigned port : SetBits(open_ports_)) ++passed_[port];
      next_event_ = issue_free_ = now + 1;
      return {kNobody, 0, 0};
    }
    ready_ &= ~slot_bit(slot);
    ready_at_last_look_ &= ready_;
    overdue_ &= ready_;
    const Port port = ports_[slot];
    wanted_[port] &= ~slot_bit(slot);
    if (eligible == slot_bit(slot)) open_ports_ = 0;
    return {slot, free_at(port), passed_[port] - passed_before_[slot]};
  }

  /// Follows each choice.
  void occupy(const OpTiming& timing, Cycle now, Cycle horizon) {
    for (const unsigned port : SetBits(open_ports_)) passed_[port] += timing.issue_cycles;
    issue_free_ = now + timing.issue_cycles;
    if (timing.pipe_cycles != 0) pipe_free_[timing.pipe] = now + timing.pipe_cycles;
    Cycle next = ready_ == 0 ? kNever : 0;
    // If all that are ready want the same pipe, there is nothing to look at until it is free.
    const Cycle reopens = now + timing.pipe_cycles;
    if (timing.port < kLsuPort && (ready_ & ~wanted_[timing.port]) == 0 && reopens < horizon) {
      next = later(next, reopens);
    }
    next_event_ = later(issue_free_, sooner(next, sleepers_.earliest()));
  }

 private:
  Cycle next_event_ = kNever;
  Cycle issue_free_ = 0;
  SlotMask ready_ = 0;
  SlotMask ready_at_last_look_ = 0;  // And ever since.
  SlotMask overdue_ = 0;
  uint32_t yields_ = 0;
  std::unique_ptr<Scheduler> scheduler_;
  std::array<Cycle, spec::kPipeCount> pipe_free_{};
  Cycle tensor_core_free_ = 0;
  std::array<SlotMask, kPortCount> wanted_{};
  std::array<Port, kMaxSlots> ports_{};
  // For each port, the cycles so far in which it had room and the warps that wanted it were not
  // chosen. Each ready warp remembers the count from when it became ready.
  uint32_t open_ports_ = 0;
  std::array<uint64_t, kPortCount> passed_{};
  std::array<uint64_t, kMaxSlots> passed_before_{};
  WakeQueue sleepers_;
  SlotMask occupied_ = 0;
  Scheduler::Wants wants_;
};

}  // namespace warpwise::timing
