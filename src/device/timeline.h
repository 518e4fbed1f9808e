#pragma once

#include <array>
#include <cstdint>
#include <memory>

namespace warpwise::device {

/// A point in the order of submitted work.
struct Mark {
  uint64_t ticket = 0;  // Work is numbered from 1, as it is submitted.
  double end_ns = 0;    // Known once the work with that ticket has run.
};

struct Stream {
  enum class Kind : uint8_t {
    kLegacy,  // Waits for all blocking streams, and they for it.
    kBlocking,
    kNonBlocking,
  };

  Kind kind = Kind::kBlocking;
  Mark tail;
};

/// The part of a GPU that a piece of work occupies. Work on different ones can overlap.
enum class Unit : uint8_t { kNone, kCompute, kCopyToDevice, kCopyToHost };

/// What decides when a piece of work happens.
struct Slot {
  std::shared_ptr<Stream> stream;
  Unit unit = Unit::kNone;
  std::shared_ptr<const Mark> after;  // An event that it waits for.
  std::shared_ptr<Mark> signal;       // An event that it records.
  uint64_t ticket = 0;
  double submitted_ns = 0;
};

/// Simulated time, for the host and for each stream. Host code takes none: the host's clock moves
/// only while it waits for the GPU. Work must start and complete in the order of its submission.
class Timeline {
 public:
  void submit(Slot& slot);
  double start_ns(const Slot& slot) const;
  void complete(const Slot& slot, double end_ns);

  /// What synchronising with a stream, or with the whole device, waits for.
  const Mark& end_of(const Stream& stream) const;
  const Mark& end_of_all() const { return all_; }

  // In both, the mark's work has run.
  void host_waits_for(const Mark& mark);
  /// Moves the host's clock a step towards the mark, and says whether it got there.
  bool host_polls(const Mark& mark);

 private:
  static constexpr double kFirstPollNs = 10'000;

  double host_ns_ = 0;
  double poll_ns_ = kFirstPollNs;
  double legacy_end_ns_ = 0;
  std::array<double, 4> unit_end_ns_{};
  Mark blocking_;  // The legacy stream and the blocking ones.
  Mark all_;
};

}  // namespace warpwise::device
