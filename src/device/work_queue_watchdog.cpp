// The part of the queue that lets the host and the GPU wait for each other without a call.

#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "device/work_queue.h"

namespace warpwise::device {
namespace {

/// The watchdog's delay once a program has needed it, and so will again.
constexpr std::chrono::milliseconds kShortDelay{1};

/// How long a kernel may wait for a thread that makes no call. Such a thread is more
/// often an idle worker, the program's or the simulator's, so the wait has to end.
constexpr std::chrono::seconds kPatienceForStrangers{5};

/// 0 if it cannot be told. The folder has a link for each thread, and two more.
nlink_t threads_in_process() {
  struct stat tasks {};
  return stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink > 2 ? tasks.st_nlink - 2 : 0;
}

}  // namespace

bool WorkQueue::host_can_write() {
  const Lock held(mutex_);
  // A spin stops nothing yet, and what is due next may well end it.
  if (bounded_ || activity_ == Activity::kBoundedAdvance || timeline_.next(awaited_ticket_, true))
    return false;
  const bool gets_another_look = std::exchange(written_from_outside_, false);
  if (host_is_free()) {
    if (several_callers_) return true;
    waits_for_host_ = true;
    changed_.notify_all();
  } else if (gets_another_look) {
    return true;
  } else if (!may_still_have_writer()) {
    return false;
  }
  client_.lost_determinism("a kernel waits for the host");
  return true;
}

bool WorkQueue::has_other_work() {
  const Lock held(mutex_);
  return !stopping_ &&
         (bounded_ || timeline_.begun() > 1 || pausing_callers_ != 0 || expects_work());
}

void WorkQueue::suspect_stall() {
  const Lock held(mutex_);
  stall_suspected_ = true;
}

/// Whether work is being held back, or another thread may yet submit some.
bool WorkQueue::expects_work() const {
  return timeline_.next(awaited_ticket_, true) ||
         (several_callers_ && !stopping_ && patience_lasts());
}

bool WorkQueue::host_is_free() const {
  const bool unattended = std::this_thread::get_id() == watchdog_.get_id() && waiting_callers_ == 0;
  return client_.shares_memory_with_host() && !stopping_ && (several_callers_ || unattended);
}

/// The only thread that calls the device is waiting for the kernel.
bool WorkQueue::may_still_have_writer() {
  if (!client_.shares_memory_with_host() || stopping_) return false;
  if (!stuck_since_) stuck_since_ = Clock::now();
  return patience_lasts();
}

bool WorkQueue::patience_lasts() const {
  const nlink_t known_threads = watchdog_.joinable() ? 2 : 1;
  return threads_in_process() > known_threads &&
         (!stuck_since_ || Clock::now() - *stuck_since_ < kPatienceForStrangers);
}

bool WorkQueue::host_may_wait_unseen() const {
  return host_calls_ != 0 || client_.shares_memory_with_host();
}

/// False if the work cannot go on until the host does something.
bool WorkQueue::run_on_watchdog(Lock& lock, const Frontier& goal) {
  poll_ = Poll{goal, timeline_.poll_horizon_ns()};
  wake_watchdog();
  watchdog_alarm_.notify_one();
  while (poll_ && !goal.end_ns() && !failure_) {
    if (waits_for_host_) return false;
    const bool stalled = changed_.wait_for(lock, watchdog_delay_) == std::cv_status::timeout;
    if (stalled && activity_ == Activity::kHostFunction) {
      client_.lost_determinism("a host function in a stream was still running at a query");
      waits_for_host_ = true;
    }
  }
  return true;
}

void WorkQueue::wake_watchdog() {
  if (!watchdog_.joinable()) {
    // The new thread inherits this mask, so the program's signals go to its own threads.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    watchdog_ = std::thread(&WorkQueue::watch, this);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }
  if (watchdog_idle_) watchdog_alarm_.notify_one();
}

void WorkQueue::watch() {
  Lock held(mutex_);
  while (!stopping_) {
    const Clock::time_point deadline = last_call_ + watchdog_delay_;
    if (running() && poll_) {
      changed_.wait(held);
    } else if (waits_for_host_ && !running() && !failure_) {
      // It must keep looking at memory, however far that takes its clock.
      if (!step(held, kForever)) note_ending();
    } else if (poll_) {
      serve_poll(held);
    } else if (timeline_.length() == 0 || !host_may_wait_unseen()) {
      watchdog_idle_ = true;
      watchdog_alarm_.wait(held);
      watchdog_idle_ = false;
    } else if (running() || failure_ || waiting_callers_ != 0) {
      watchdog_alarm_.wait_for(held, watchdog_delay_);
    } else if (Clock::now() < deadline) {
      watchdog_alarm_.wait_until(held, deadline);
    } else {
      client_.lost_determinism("the host left work in a stream and did not synchronise");
      watchdog_delay_ = std::min(watchdog_delay_, kShortDelay);
      awaited_ticket_ = timeline_.end_of_all().last_ticket();
      step(held, kForever);
    }
  }
}

void WorkQueue::serve_poll(Lock& lock) {
  if (poll_ && !poll_->goal.end_ns() && !failure_ && step(lock, poll_->until_ns)) return;
  poll_.reset();
  last_call_ = Clock::now();
  changed_.notify_all();
}

}  // namespace warpwise::device
