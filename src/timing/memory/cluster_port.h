#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>

#include "exec/cluster/message.h"
#include "timing/cycle.h"

namespace warpwise::timing {

class TimedLaunch;

/// Something on its way between two SMs of a GPC.
struct Parcel {
  enum class Stage : uint8_t {
    kArriving,   // At the receiver's port.
    kDue,        // It has had its turn there, and takes effect.
    kReturning,  // To its sender: the results, or word that it has been performed.
    kMulticast,  // The signal of a bulk load, which needs no answer.
    kPhaseEnd,   // Of the cluster's barrier.
  };

  Stage stage = Stage::kArriving;
  exec::Message message;
  std::shared_ptr<exec::Cluster> cluster;
  TimedLaunch* launch = nullptr;
  uint32_t sender = 0;  // The SM, and the warp's slot in it.
  uint32_t slot = 0;
  uint64_t ticket = 0;  // Of a write.
};

/// An SM's connection to the others of its GPC.
class ClusterPort {
 public:
  explicit ClusterPort(const spec::Gpu& gpu) : gpu_(gpu) {}

  // Each returns when the message is through.
  Cycle send(const exec::Message& message, Cycle now);
  Cycle reply(const exec::Message& message, Cycle now);
  Cycle receive(const exec::Message& message, Cycle now);

  Cycle sent_all_at() const { return out_.free_at(); }
  Cycle received_all_at() const { return in_.free_at(); }

  /// Parcels of one time stay in the order of their coming.
  void post(Cycle when, Parcel parcel) { inbox_.emplace(when, std::move(parcel)); }
  Cycle next_event() const { return inbox_.empty() ? kNever : inbox_.begin()->first; }
  Parcel take() { return std::move(inbox_.extract(inbox_.begin()).mapped()); }

  // Writes are numbered as they leave, and may land in any order.
  uint64_t begin_write();
  void end_write(uint64_t ticket);
  uint64_t writes_begun() const { return first_open_ + landed_.size(); }
  bool landed_before(uint64_t ticket) const { return ticket <= first_open_; }

  /// Forgets all that is in flight, and returns when the port is free.
  Cycle clear();

 private:
  const spec::Gpu& gpu_;
  RateLimiter out_;
  RateLimiter in_;
  std::multimap<Cycle, Parcel> inbox_;
  uint64_t first_open_ = 0;
  std::deque<bool> landed_;  // From that ticket on.
};

}  // namespace warpwise::timing
