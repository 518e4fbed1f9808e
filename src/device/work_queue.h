#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <string_view>
#include <thread>

#include "device/timeline.h"
#include "device/work.h"

namespace warpwise::device {

/// Holds the work of all streams, and decides when it runs and on which host thread.
///
/// It runs in the order of submission, which respects every stream and event, and only when a
/// caller waits for it. So a program does the same on every run. The exception is a host that waits
/// without calling the device: then a watchdog thread runs the work.
///
/// The queue's lock guards the whole device. It is released while work runs, so that a kernel can
/// wait for a host thread that has calls to make first.
class WorkQueue {
 public:
  using Lock = std::unique_lock<std::mutex>;

  class Client {
   public:
    virtual ~Client() = default;
    /// Called without the lock, for one piece at a time. Returns its simulated duration.
    virtual double perform(const Work& work, double start_ns) = 0;
    /// The watchdog met an Error, which the next call will throw. Called without the lock.
    virtual void failed_unattended(std::string_view message) = 0;
    virtual bool shares_memory_with_host() const = 0;
    virtual void lost_determinism(std::string_view reason) = 0;
  };

  /// With this much waiting, submitting more runs the oldest.
  static constexpr size_t kMaxLength = 1024;

  WorkQueue(Client& client, std::chrono::milliseconds watchdog_delay);
  /// Drops what has not run.
  ~WorkQueue();
  WorkQueue(const WorkQueue&) = delete;
  WorkQueue& operator=(const WorkQueue&) = delete;

  /// For a call that the program makes.
  Lock enter();
  /// For running work, and for calls whose order changes no result.
  Lock lock() { return Lock(mutex_); }

  void submit(Lock& lock, Work work, Slot slot);
  /// Runs work up to the mark. The host's clock moves there.
  void finish(Lock& lock, const Mark& mark);
  /// Makes progress towards the mark, and says whether it has been reached.
  bool poll(Lock& lock, const Mark& mark);
  /// Returns when no work is running. None starts until the lock is released.
  void pause(Lock& lock);

  const Timeline& timeline() const { return timeline_; }

  /// Asked by a kernel that spins. Called without the lock.
  bool host_can_write();

 private:
  struct Entry {
    Work work;
    Slot slot;
  };
  using Clock = std::chrono::steady_clock;

  bool running() const { return runner_ != std::thread::id(); }
  bool may_still_have_writer();
  bool host_may_wait_unseen() const;
  void run_until(Lock& lock, uint64_t ticket);
  void run_next(Lock& lock);
  void wait_for_runner(Lock& lock);
  bool run_on_watchdog(Lock& lock, uint64_t ticket);
  void wake_watchdog();
  void watch();

  Client& client_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Timeline timeline_;
  std::deque<Entry> entries_;
  uint64_t done_ = 0;  // The last ticket that has run.
  uint64_t host_calls_ = 0;
  std::exception_ptr failure_;

  std::thread::id first_caller_;
  bool several_callers_ = false;
  unsigned waiting_callers_ = 0;

  // Of the work that is running.
  std::thread::id runner_;
  bool in_host_call_ = false;
  bool waits_for_host_ = false;
  std::optional<Clock::time_point> stuck_since_;

  std::thread watchdog_;
  std::condition_variable watchdog_alarm_;
  std::chrono::milliseconds watchdog_delay_;
  Clock::time_point last_call_;
  uint64_t polled_ticket_ = 0;  // The watchdog runs up to this one without delay.
  bool watchdog_idle_ = false;
  bool stopping_ = false;
};

}  // namespace warpwise::device
