#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "timing/memory/request.h"

namespace warpwise::timing {

/// A limit on the requests that are on their way. Like the hardware's queues, it frees in order.
class InFlight {
 public:
  explicit InFlight(size_t limit) : ends_(limit) {}

  /// When there is room for another; kNever until L2 has answered.
  Cycle room_at() const { return ends_[oldest_]; }

  void add() {
    ends_[oldest_] = kNever;
    if (++oldest_ == ends_.size()) oldest_ = 0;
  }

  /// Takes the times of all those added since the last call.
  void answer(std::span<const Request> requests) {
    for (const Request& request : requests) {
      if (request.kind == Request::Kind::kUntimed) continue;
      ends_[unanswered_] = request.done;
      if (++unanswered_ == ends_.size()) unanswered_ = 0;
    }
  }

 private:
  std::vector<Cycle> ends_;  // A ring.
  size_t oldest_ = 0;
  size_t unanswered_ = 0;
};

}  // namespace warpwise::timing
