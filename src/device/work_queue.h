#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <string_view>
#include <thread>
#include <vector>

#include "device/timeline.h"
#include "device/work.h"

namespace warpwise::device {

/// Runs the work of all streams in the order of simulated time, and decides on which host thread.
///
/// Work runs only while a caller waits for it, and only that far. So a program does the same on
/// every run. The exception is a host that waits without calling the device: then a watchdog thread
/// runs the work.
///
/// The queue's lock guards all the devices. It is released while work runs, so that a kernel can
/// wait for a host thread that has calls to make first.
class WorkQueue {
 public:
  using Lock = std::unique_lock<std::mutex>;

  struct Ending {
    uint64_t ticket = 0;
    double end_ns = 0;
  };

  /// How far launches run. Only with neither bound can they be found to be deadlocked.
  struct Horizon {
    double until_ns = kForever;  // Other work is due then.
    double pause_ns = kForever;  // Other work may come. Stopping for this changes no result.

    double nearest_ns() const { return std::min(until_ns, pause_ns); }
  };

  class Client {
   public:
    virtual ~Client() = default;

    // These four are called without the lock, by one thread at a time.

    /// Does the work and gives its end; or nothing for a launch that is now resident.
    virtual std::optional<double> begin(const Timeline::Turn& turn) = 0;
    /// Runs the resident launches until some end, or to the horizon. If it throws, all have ended.
    virtual std::vector<Ending> advance(const Horizon& horizon) = 0;
    /// Whether only other work can make any resident launch go on.
    virtual bool stalled() = 0;
    /// The watchdog met an Error, which the next call will throw.
    virtual void failed_unattended(std::string_view message) = 0;

    virtual bool shares_memory_with_host() const = 0;
    virtual void lost_determinism(std::string_view reason) = 0;
  };

  /// With this much waiting, submitting more runs some.
  static constexpr size_t kMaxLength = 1024;

  WorkQueue(Client& client, const spec::Gpu& gpu, uint32_t devices,
            std::chrono::milliseconds watchdog_delay);
  /// Drops what has not run.
  ~WorkQueue();
  WorkQueue(const WorkQueue&) = delete;
  WorkQueue& operator=(const WorkQueue&) = delete;

  /// For a call that the program makes.
  Lock enter();
  /// For running work, and for calls whose order changes no result.
  Lock lock() { return Lock(mutex_); }

  /// The work also waits for `event`, unless that is null.
  std::shared_ptr<const Mark> submit(Lock& lock, Work work, const std::shared_ptr<Stream>& stream,
                                     std::shared_ptr<const Mark> event = nullptr);
  /// For the steps of a graph, between `open_graph` and the `submit` that ends its launch. None of
  /// these three releases the lock. `open_graph` takes the host as long as one launch.
  std::shared_ptr<const Mark> add(Work work, const std::shared_ptr<Stream>& lane, Frontier after,
                                  std::optional<uint64_t> place = std::nullopt) {
    if (std::holds_alternative<HostCall>(work)) ++host_calls_;
    return timeline_.add(std::move(work), lane, std::move(after), place);
  }
  std::shared_ptr<const Mark> open_graph(Errand first, const std::shared_ptr<Stream>& stream,
                                         std::shared_ptr<const Mark> previous) {
    timeline_.host_launches();
    return timeline_.submit(std::move(first), stream, std::move(previous));
  }
  void postpone(uint64_t ticket, Frontier after) { timeline_.postpone(ticket, std::move(after)); }
  void prolong(uint64_t ticket, Frontier children) {
    timeline_.prolong(ticket, std::move(children));
  }
  void set_timed(uint64_t ticket, bool timed) { timeline_.set_timed(ticket, timed); }
  /// Runs work up to the goal, and returns that time. The host's clock moves there.
  double finish(Lock& lock, const Frontier& goal);
  /// Runs all work, even what other threads submit meanwhile.
  void drain(Lock& lock);
  /// Makes progress towards the goal, and says whether it has been reached.
  bool poll(Lock& lock, const Frontier& goal);
  /// Returns when no work is running. None goes on until the lock is released.
  void pause(Lock& lock);

  const Timeline& timeline() const { return timeline_; }

  /// Whether a thread that calls the device can use memory while this one runs work.
  bool host_is_free() const;
  /// Asked by a kernel that spins. Called without the lock.
  bool host_can_write();
  /// Whether a launch with no clock that seems to wait should make way. Called without the lock.
  bool has_other_work();
  /// A launch may be stuck, with no proof. Called without the lock.
  void suspect_stall();

 private:
  using Clock = std::chrono::steady_clock;

  enum class Activity : uint8_t {
    kHostFunction,
    kBoundedAdvance,  // Resident launches run until something else is due.
    kOther,
  };

  struct Poll {
    Frontier goal;
    double until_ns = 0;
  };

  bool running() const { return runner_ != std::thread::id(); }
  bool may_still_have_writer();
  bool patience_lasts() const;
  bool expects_work() const;
  bool host_may_wait_unseen() const;
  void await(uint64_t ticket);
  void run_until(Lock& lock, const std::function<bool()>& reached, double until_ns = kForever);
  bool step(Lock& lock, double until_ns);
  void begin(Lock& lock, Timeline::Turn turn);
  void advance(Lock& lock, double until_ns);
  bool run_unlocked(Lock& lock, Activity activity, const std::function<void()>& action);
  void note_ending();
  void wait_for_runner(Lock& lock);

  bool run_on_watchdog(Lock& lock, const Frontier& goal);
  void wake_watchdog();
  void watch();
  void serve_poll(Lock& lock);

  Client& client_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Timeline timeline_;
  double gpu_ns_ = 0;  // How far the simulation has come.
  uint64_t awaited_ticket_ = 0;
  uint64_t host_calls_ = 0;
  std::exception_ptr failure_;

  std::thread::id first_caller_;
  bool several_callers_ = false;
  unsigned waiting_callers_ = 0;
  unsigned pausing_callers_ = 0;

  // Of the work that has begun.
  std::thread::id runner_;
  Activity activity_ = Activity::kOther;
  bool bounded_ = false;  // The caller waits only for so long.
  bool stalled_ = false;
  bool stall_suspected_ = false;
  bool waits_for_host_ = false;
  bool written_from_outside_ = false;  // Perhaps, and perhaps since a spinning kernel last looked.
  std::optional<Clock::time_point> stuck_since_;

  std::thread watchdog_;
  std::condition_variable watchdog_alarm_;
  std::chrono::milliseconds watchdog_delay_;
  Clock::time_point last_call_;
  std::optional<Poll> poll_;  // The watchdog runs this without delay.
  bool watchdog_idle_ = false;
  bool stopping_ = false;
};

}  // namespace warpwise::device
