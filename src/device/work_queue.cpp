#include "device/work_queue.h"

#include <algorithm>
#include <utility>

namespace warpwise::device {
namespace {

/// While work may come that they wait for, resident launches run this far at a time.
constexpr double kSliceNs = 50'000;

bool writes_as_it_begins(const Work& work) {
  if (const auto* launch = std::get_if<Launch>(&work)) return !launch->timed;
  return std::holds_alternative<CheckedCopy>(work) || std::holds_alternative<Fill>(work) ||
         std::holds_alternative<HostCall>(work);
}

}  // namespace

WorkQueue::WorkQueue(Client& client, const spec::Gpu& gpu, uint32_t devices,
                     std::chrono::milliseconds watchdog_delay)
    : client_(client), timeline_(gpu, devices), watchdog_delay_(watchdog_delay) {}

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
  stuck_since_.reset();
  return held;
}

std::shared_ptr<const Mark> WorkQueue::submit(Lock& lock, Work work,
                                              const std::shared_ptr<Stream>& stream,
                                              std::shared_ptr<const Mark> event) {
  if (std::holds_alternative<HostCall>(work)) ++host_calls_;
  std::shared_ptr<const Mark> mark = timeline_.submit(std::move(work), stream, std::move(event));
  if (timeline_.length() > kMaxLength) {
    await(timeline_.oldest_ticket());
    run_until(lock, [&] { return timeline_.length() <= kMaxLength; });
    timeline_.host_waits_until(gpu_ns_);
  }
  last_call_ = Clock::now();
  if (host_may_wait_unseen()) wake_watchdog();
  return mark;
}

double WorkQueue::finish(Lock& lock, const Frontier& goal) {
  await(goal.last_ticket());
  run_until(lock, [&] { return goal.end_ns().has_value(); });
  const double end_ns = goal.end_ns().value_or(gpu_ns_);
  timeline_.host_waits_until(end_ns);
  return end_ns;
}

void WorkQueue::drain(Lock& lock) {
  do {
    finish(lock, timeline_.end_of_all());
  } while (timeline_.length() != 0 && runner_ != std::this_thread::get_id());
}

bool WorkQueue::poll(Lock& lock, const Frontier& goal) {
  await(goal.last_ticket());
  if (!goal.end_ns() && host_may_wait_unseen()) {
    // The work may wait for something that this thread will do after the poll.
    if (!run_on_watchdog(lock, goal)) return false;
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  } else {
    run_until(
        lock, [&] { return goal.end_ns().has_value(); }, timeline_.poll_horizon_ns());
  }
  return timeline_.host_polls(goal);
}

void WorkQueue::pause(Lock& lock) {
  ++pausing_callers_;
  while (running()) wait_for_runner(lock);
  --pausing_callers_;
  changed_.notify_all();
}

void WorkQueue::await(uint64_t ticket) {
  awaited_ticket_ = std::max(awaited_ticket_, ticket);
  // The host may have written just before it began to wait.
  if (client_.shares_memory_with_host() && timeline_.any_begun()) written_from_outside_ = true;
  stuck_since_.reset();
}

void WorkQueue::run_until(Lock& lock, const std::function<bool()>& reached, double until_ns) {
  // Running work cannot wait for itself. A host function gets here by calling exit.
  if (runner_ == std::this_thread::get_id()) return;
  while (!reached() && !failure_) {
    if (running()) {
      // Another thread may run work for ever, and a poll has to return.
      if (gpu_ns_ >= until_ns) break;
      wait_for_runner(lock);
    } else if (!step(lock, until_ns)) {
      break;
    }
    last_call_ = Clock::now();
  }
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

/// Does what comes next in simulated time. False if there is nothing until `until_ns`.
bool WorkQueue::step(Lock& lock, double until_ns) {
  if (pausing_callers_ != 0) {
    changed_.wait(lock);
    return true;
  }
  bounded_ = until_ns < kForever;
  std::optional<Timeline::Turn> turn =
      timeline_.next(awaited_ticket_, stalled_ || timeline_.any_untimed_begun());
  if (turn && turn->start_ns > until_ns) turn.reset();
  const double next_ns = turn ? turn->start_ns : until_ns;
  if (timeline_.any_begun() && gpu_ns_ < next_ns) {
    advance(lock, next_ns);
    return true;
  }
  if (turn) begin(lock, *turn);
  return turn.has_value();
}

void WorkQueue::begin(Lock& lock, Timeline::Turn turn) {
  if (stalled_) turn.start_ns = std::max(turn.start_ns, gpu_ns_);
  Piece& piece = *turn.piece;
  const uint64_t ticket = piece.mark->ticket;
  const bool host_call = std::holds_alternative<HostCall>(piece.work);
  const bool writes_under_launches = timeline_.any_begun() && writes_as_it_begins(piece.work);
  if (!timeline_.any_begun()) written_from_outside_ = false;
  piece.begun = true;
  gpu_ns_ = std::max(gpu_ns_, turn.start_ns);

  std::optional<double> end_ns = turn.start_ns;
  run_unlocked(lock, host_call ? Activity::kHostFunction : Activity::kOther,
               [&] { end_ns = client_.begin(turn); });

  written_from_outside_ |= writes_under_launches;
  if (host_call) --host_calls_;
  if (!end_ns) return;
  timeline_.complete(ticket, *end_ns);
  note_ending();
}

void WorkQueue::advance(Lock& lock, double until_ns) {
  const Activity activity = until_ns < kForever ? Activity::kBoundedAdvance : Activity::kOther;
  Horizon horizon{until_ns};
  if (until_ns == kForever && (host_is_free() || expects_work())) {
    horizon.pause_ns = gpu_ns_ + kSliceNs;
  }

  std::vector<Ending> endings;
  if (!run_unlocked(lock, activity, [&] { endings = client_.advance(horizon); })) {
    timeline_.complete_all_begun(gpu_ns_);
    note_ending();
  } else if (endings.empty()) {
    gpu_ns_ = horizon.nearest_ns();
    stalled_ = until_ns == kForever && client_.stalled();
    if (stalled_ && !stuck_since_) stuck_since_ = Clock::now();
    stalled_ |= stall_suspected_;
  }
  for (const Ending& ending : endings) {
    timeline_.complete(ending.ticket, ending.end_ns);
    gpu_ns_ = std::max(gpu_ns_, std::min(ending.end_ns, horizon.nearest_ns()));
    note_ending();
  }
}

/// False if the action failed. The failure is then kept for a caller.
bool WorkQueue::run_unlocked(Lock& lock, Activity activity, const std::function<void()>& action) {
  runner_ = std::this_thread::get_id();
  activity_ = activity;
  const bool unattended = runner_ == watchdog_.get_id();
  std::exception_ptr failure;

  lock.unlock();
  try {
    action();
  } catch (const std::exception& error) {
    failure = std::current_exception();
    if (unattended) client_.failed_unattended(error.what());
  }
  lock.lock();

  if (failure) failure_ = failure;
  runner_ = {};
  activity_ = Activity::kOther;
  changed_.notify_all();
  return !failure;
}

void WorkQueue::note_ending() {
  stalled_ = false;
  // The launch that was suspected may still be there, and warns only once.
  stall_suspected_ &= timeline_.any_begun();
  waits_for_host_ = false;
  stuck_since_.reset();
}

void WorkQueue::wait_for_runner(Lock& lock) {
  ++waiting_callers_;
  changed_.wait(lock);
  --waiting_callers_;
}

}  // namespace warpwise::device
