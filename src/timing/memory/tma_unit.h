#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "exec/async/in_flight.h"
#include "timing/memory/load_store_unit.h"

namespace warpwise::timing {

/// An SM's unit for bulk copies. It takes them in order and sends their lines to L2, past L1.
class TmaUnit {
 public:
  /// A copy, and whom to tell.
  struct Order {
    exec::BulkJob job;
    uint32_t warp = 0;
    uint32_t ticket = 0;
    Account account = 0;
    Cycle ready = 0;  // It cannot start before this.
    Cycle sent = 0;   // When its last line left.
    Cycle done = 0;   // When it is complete.
  };

  TmaUnit(const spec::Gpu& gpu, LoadStoreUnit& memory, exec::StoreBuffer& store_buffer);

  void add(Order order);
  /// Whether a warp that has added a copy must wait for earlier ones to leave.
  bool is_full() const { return orders_.size() - sending_ > kQueuedCopies; }
  void forget_descriptors() { descriptors_.clear(); }

  /// When `send` has something to do; kNever while that depends on L2's answers.
  Cycle next_event() const;
  /// Sends the lines of the next few cycles before `end`. Returns the copy whose last line has
  /// left, if there is one. It is valid until `collect`.
  const Order* send(Cycle now, Cycle end);

  /// What this window has sent to L2, in order.
  std::span<Request> requests() { return requests_; }
  bool has_answers_to_take() const { return !requests_.empty() || sending_ > 0; }
  /// Once L2 has served them: calls `complete` with each copy whose time is now known.
  template <typename Complete>
  void collect(Complete complete) {
    take_answers();
    for (; sending_ > 0; --sending_) {
      complete(orders_.front());
      orders_.pop_front();
    }
  }
  /// Drops all copies, and returns when the lines in flight end.
  Cycle abandon();

 private:
  /// An H100's issue runs 6 to 8 copies ahead of the unit.
  static constexpr size_t kQueuedCopies = 8;
  static constexpr size_t kDescriptors = 32;
  /// Lines leave in bursts of this many cycles, which spares most of their events.
  static constexpr Cycle kBurstCycles = 8;

  void fetch_descriptor(Order& order, Cycle now);
  void send_line(Order& order, Cycle now, Cycle leaves);
  void take_answers();

  const spec::Gpu& gpu_;
  LoadStoreUnit& memory_;
  exec::StoreBuffer& store_buffer_;

  std::deque<Order> orders_;
  size_t sending_ = 0;  // The orders before this one have sent all their lines.
  size_t next_line_ = 0;
  size_t next_byte_ = 0;
  bool begun_ = false;
  RateLimiter pace_;
  Cycle link_free_ = 0;
  std::vector<uint64_t> descriptors_;  // The most recently used is last.

  InFlight lines_;
  std::vector<Request> requests_;
  std::vector<Order*> owners_;  // Of each request.
};

}  // namespace warpwise::timing
