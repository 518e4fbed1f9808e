#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <limits>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "device/work.h"
#include "spec/gpu.h"

namespace warpwise::device {

constexpr double kForever = std::numeric_limits<double>::infinity();

/// The end of one piece of work.
struct Mark {
  uint64_t ticket = 0;           // Work is numbered from 1, as it is submitted.
  std::optional<double> end_ns;  // Known once it has run.
};

/// What a piece of work, or the host, waits for.
class Frontier {
 public:
  explicit Frontier(double not_before_ns = 0) : ended_ns_(not_before_ns) {}
  /// A null mark is none.
  explicit Frontier(std::shared_ptr<const Mark> mark) { add(std::move(mark)); }

  void add(std::shared_ptr<const Mark> mark);
  /// Known once all of it has run.
  std::optional<double> end_ns() const;
  uint64_t last_ticket() const;
  const std::vector<std::shared_ptr<const Mark>>& marks() const { return marks_; }

 private:
  std::vector<std::shared_ptr<const Mark>> marks_;
  double ended_ns_ = 0;  // Of the work that needs no mark any more.
};

struct Piece {
  Work work;
  Frontier after;
  double submitted_ns = 0;
  std::shared_ptr<Mark> mark;
  uint64_t place = 0;  // Among all work: its ticket, or that of the graph's branch that added it.
  bool begun = false;
  std::optional<Frontier> children{};  // Work that it has added, and that its own end waits for.
};

struct Stream {
  enum class Kind : uint8_t {
    kLegacy,  // Waits for all blocking streams, and they for it.
    kBlocking,
    kNonBlocking,
  };

  /// One for the device's own use.
  static std::shared_ptr<Stream> lane(uint32_t device) {
    return std::make_shared<Stream>(Stream{Kind::kNonBlocking, device});
  }

  Kind kind = Kind::kBlocking;
  uint32_t device = 0;       // Its ordinal.
  std::deque<Piece> pieces;  // That have not ended. Only the first can have begun.
  std::shared_ptr<const Mark> tail;
};

/// Simulated time: the work in the streams of all devices, when each piece starts, and the host's
/// clock. Host code takes none. That clock moves only in launch calls and while the host waits.
class Timeline {
 public:
  struct Turn {
    Piece* piece;  // Valid until it is completed.
    double start_ns;
    uint32_t device;
  };

  Timeline(const spec::Gpu& gpu, uint32_t devices) : gpu_(gpu), devices_(devices) {}

  /// The work also waits for `event`, unless that is null.
  std::shared_ptr<const Mark> submit(Work work, const std::shared_ptr<Stream>& stream,
                                     std::shared_ptr<const Mark> event);
  /// For work that no call of the host's stands for, such as a step of a graph.
  std::shared_ptr<const Mark> add(Work work, const std::shared_ptr<Stream>& stream, Frontier after,
                                  std::optional<uint64_t> place = std::nullopt);
  /// A piece that has begun goes back to waiting, now for `after`.
  void postpone(uint64_t ticket, Frontier after);
  /// When a piece that has begun is completed, it goes on waiting in its stream for `children`.
  void prolong(uint64_t ticket, Frontier children);
  /// Of a launch that has just begun.
  void set_timed(uint64_t ticket, bool timed);
  /// Whether other work has begun, or another launch on that one's device need not wait for it.
  bool may_overlap(uint64_t ticket) const;
  /// The tickets of the unfinished work that is sure to end before the stream's next piece starts.
  std::set<uint64_t> awaited_by(const Stream& stream) const;
  void host_launches() { host_ns_ += gpu_.host.launch_ns; }

  /// Of the pieces that wait for nothing unfinished, the one that starts first.
  ///
  /// Two kinds hold up the whole simulation while they run, and may wait for something unseen. So a
  /// launch with no clock comes after all earlier work, and a host function only once the host has
  /// waited for it or for later work: `awaited_ticket` says how far. No launch starts beside a
  /// sampled one, whose end is not known until its sample has run.
  ///
  /// None of that holds a piece back once the launches that have begun are `stalled`.
  std::optional<Turn> next(uint64_t awaited_ticket, bool stalled = false) const;
  void complete(uint64_t ticket, double end_ns);
  void complete_all_begun(double end_ns);

  size_t length() const { return length_; }
  bool any_begun() const { return begun() != 0; }
  size_t begun() const;
  /// Whether a launch with no clock has begun and not ended.
  bool any_untimed_begun() const;
  uint64_t oldest_ticket() const;

  /// What synchronising with a stream, a device or all of them waits for.
  Frontier end_of(const Stream& stream) const;
  Frontier end_of_device(uint32_t device) const;
  Frontier end_of_all() const;

  void host_waits_until(double ns);
  /// How far work should run for the host's next poll. After many polls there is no bound, since
  /// only then can a deadlock be told.
  double poll_horizon_ns() const { return poll_ns_ > kLongPollNs ? kForever : host_ns_ + poll_ns_; }
  /// Moves the host's clock a step towards the goal, and says whether it got there.
  bool host_polls(const Frontier& goal);

 private:
  /// The parts of a GPU that serve one piece at a time. Timed launches share the SMs instead.
  enum class Unit : uint8_t { kNone, kSms, kFirstCopyEngine, kSecondCopyEngine };

  static constexpr double kFirstPollNs = 10'000;
  static constexpr double kLongPollNs = 1'000'000;

  Frontier start_in(const Stream& stream) const;
  const Piece* oldest_ready() const;
  struct DeviceTimes {
    std::shared_ptr<const Mark> legacy_tail;

    // The latest ends so far.
    std::array<double, 4> unit_end_ns{};
    double timed_end_ns = 0;
    double blocking_end_ns = 0;  // In the legacy stream and the blocking ones.
    double end_ns = 0;
  };

  Unit unit_of(const Work& work) const;
  double start_of(const Piece& piece, const DeviceTimes& device, double ready_ns) const;

  const spec::Gpu& gpu_;
  std::vector<std::shared_ptr<Stream>> busy_;  // The streams that have pieces.
  std::vector<DeviceTimes> devices_;
  uint64_t last_ticket_ = 0;
  size_t length_ = 0;

  double host_ns_ = 0;
  double poll_ns_ = kFirstPollNs;

  double end_ns_ = 0;  // The latest so far.
};

}  // namespace warpwise::device
