#include "device/work_queue.h"

#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <utility>

namespace warpwise::device {
namespace {

/// The watchdog's delay once a program has needed it, and so will again.
constexpr std::chrono::milliseconds kShortDelay{1};

/// How long a kernel may wait for a thread that has never called the device. Such a thread is more
/// often an idle worker, the program's or the simulator's, so the wait has to end.
constexpr std::chrono::seconds kPatienceForStrangers{5};

/// 0 if it cannot be told. The folder has a link for each thread, and two more.
nlink_t threads_in_process() {
  struct stat tasks {};
  return stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink > 2 ? tasks.st_nlink - 2 : 0;
}

Unit unit_of(const Work& work) {
  if (const auto* checked = std::get_if<CheckedCopy>(&work)) {
    switch (checked->copy.direction) {
      case Direction::kToDevice: return Unit::kCopyToDevice;
      case Direction::kToHost: return Unit::kCopyToHost;
      case Direction::kDeviceToDevice: return Unit::kCompute;
      default: return Unit::kNone;
    }
  }
  const bool computes = std::holds_alternative<Launch>(work) || std::holds_alternative<Fill>(work);
  return computes ? Unit::kCompute : Unit::kNone;
}

}  // namespace

WorkQueue::WorkQueue(Client& client, std::chrono::milliseconds watchdog_delay)
    : client_(client), watchdog_delay_(watchdog_delay) {}

WorkQueue::~WorkQueue() {
  if (!watchdog_.joinable()) return;
  {
    const Lock held(mutex_);
    stopping_ = true;
  }
  watchdog_alarm_.notify_one();
  watchdog_.join();
}

WorkQueue::Lock WorkQueue::enter() {
  Lock held(mutex_);
  const std::thread::id caller = std::this_thread::get_id();
  if (caller == runner_) {
    refuse(Status::kNotPermitted, "a host function in a stream may not call CUDA");
  }
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  if (first_caller_ == std::thread::id()) first_caller_ = caller;
  if (caller != first_caller_ && !std::exchange(several_callers_, true)) {
    client_.lost_determinism("several host threads call CUDA");
  }
  return held;
}

void WorkQueue::submit(Lock& lock, Work work, Slot slot) {
  slot.unit = unit_of(work);
  timeline_.submit(slot);
  if (std::holds_alternative<HostCall>(work)) ++host_calls_;
  entries_.push_back({std::move(work), std::move(slot)});
  if (entries_.size() > kMaxLength) run_until(lock, entries_.front().slot.ticket);
  last_call_ = Clock::now();
  if (host_may_wait_unseen()) wake_watchdog();
}

void WorkQueue::finish(Lock& lock, const Mark& mark) {
  run_until(lock, mark.ticket);
  timeline_.host_waits_for(mark);
}

bool WorkQueue::poll(Lock& lock, const Mark& mark) {
  if (done_ < mark.ticket && host_may_wait_unseen()) {
    // The work may wait for something that this thread will do after the poll.
    if (!run_on_watchdog(lock, mark.ticket)) return false;
  }
  run_until(lock, mark.ticket);
  return timeline_.host_polls(mark);
}

void WorkQueue::pause(Lock& lock) {
  while (running()) wait_for_runner(lock);
}

bool WorkQueue::host_can_write() {
  const Lock held(mutex_);
  if (!client_.shares_memory_with_host()) return false;
  if (several_callers_ && !stopping_) return true;
  if (runner_ == watchdog_.get_id() && waiting_callers_ == 0 && !stopping_) {
    waits_for_host_ = true;
    changed_.notify_all();
  } else if (!may_still_have_writer()) {
    return false;
  }
  client_.lost_determinism("a kernel waits for the host");
  return true;
}

/// The only thread that calls the device is waiting for the kernel.
bool WorkQueue::may_still_have_writer() {
  const bool first_time = !stuck_since_;
  if (first_time) stuck_since_ = Clock::now();
  // That thread may have written just before it began to wait, so the kernel gets one more look.
  if (first_time && runner_ == watchdog_.get_id()) return true;
  const nlink_t known_threads = watchdog_.joinable() ? 2 : 1;
  return !stopping_ && threads_in_process() > known_threads &&
         Clock::now() - *stuck_since_ < kPatienceForStrangers;
}

bool WorkQueue::host_may_wait_unseen() const {
  return host_calls_ != 0 || client_.shares_memory_with_host();
}

void WorkQueue::run_until(Lock& lock, uint64_t ticket) {
  // Running work cannot wait for itself. A host function gets here by calling exit.
  if (runner_ == std::this_thread::get_id()) return;
  while (done_ < ticket && !failure_) {
    if (running()) {
      wait_for_runner(lock);
    } else {
      run_next(lock);
    }
  }
  last_call_ = Clock::now();
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void WorkQueue::run_next(Lock& lock) {
  const Entry entry = std::move(entries_.front());
  entries_.pop_front();
  runner_ = std::this_thread::get_id();
  in_host_call_ = std::holds_alternative<HostCall>(entry.work);
  double end_ns = timeline_.start_ns(entry.slot);
  const bool unattended = runner_ == watchdog_.get_id();
  std::exception_ptr failure;

  lock.unlock();
  try {
    end_ns += client_.perform(entry.work, end_ns);
  } catch (const std::exception& error) {
    failure = std::current_exception();
    if (unattended) client_.failed_unattended(error.what());
  }
  lock.lock();

  if (failure) failure_ = failure;
  timeline_.complete(entry.slot, end_ns);
  done_ = entry.slot.ticket;
  if (in_host_call_) --host_calls_;
  runner_ = {};
  in_host_call_ = waits_for_host_ = false;
  stuck_since_.reset();
  changed_.notify_all();
}

void WorkQueue::wait_for_runner(Lock& lock) {
  ++waiting_callers_;
  changed_.wait(lock);
  --waiting_callers_;
}

/// False if the work cannot get there until the host does something.
bool WorkQueue::run_on_watchdog(Lock& lock, uint64_t ticket) {
  polled_ticket_ = std::max(polled_ticket_, ticket);
  wake_watchdog();
  watchdog_alarm_.notify_one();
  while (done_ < ticket && !failure_) {
    if (waits_for_host_) return false;
    const uint64_t before = done_;
    const bool moved = changed_.wait_for(lock, watchdog_delay_,
                                         [&] { return done_ != before || waits_for_host_; });
    if (!moved && in_host_call_) {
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
    const bool polled = done_ < polled_ticket_;
    const Clock::time_point deadline = last_call_ + watchdog_delay_;
    if (entries_.empty() || !(polled || host_may_wait_unseen())) {
      watchdog_idle_ = true;
      watchdog_alarm_.wait(held);
      watchdog_idle_ = false;
    } else if (running() && polled) {
      changed_.wait(held);
    } else if (running() || failure_ || (!polled && waiting_callers_ != 0)) {
      watchdog_alarm_.wait_for(held, watchdog_delay_);
    } else if (!polled && Clock::now() < deadline) {
      watchdog_alarm_.wait_until(held, deadline);
    } else {
      if (!polled) {
        client_.lost_determinism("the host left work in a stream and did not synchronise");
        watchdog_delay_ = std::min(watchdog_delay_, kShortDelay);
      }
      run_next(held);
    }
  }
}

}  // namespace warpwise::device
