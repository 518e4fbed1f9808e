#include "timing/engine.h"

#include <algorithm>
#include <bitset>
#include <deque>

#include "alu/float_mode.h"
#include "base/error.h"
#include "timing/dispatcher.h"
#include "timing/flops.h"
#include "timing/memory/l2.h"
#include "timing/thread_pool.h"

namespace warpwise::timing {
namespace {

/// Calling in a host thread costs about as much as simulating this many operations, or requests.
constexpr uint64_t kWorkPerThread = 128;
constexpr uint64_t kProgressInterval = 1 << 16;

/// Ends all launches, because of one.
struct Halt {
  TimedLaunch* culprit;
  exec::Stop stop;
};

}  // namespace

/// Runs the launches, a window at a time.
///
/// A window is as long as the round trip to L2, so nothing that an SM sends in one can come back,
/// to it or to another, before the next. Each SM can therefore run a whole window on its own,
/// unless there are clusters.
class Hardware {
 public:
  Hardware(spec::Gpu description, unsigned host_threads)
      : gpu_(std::move(description)),
        threads_(std::clamp(host_threads, 1U, gpu_.sm.count)),
        plugins_(gpu_),
        dispatcher_(gpu_, plugins_),
        l2_(gpu_, threads_, plugins_) {}

  L2& l2() { return l2_; }
  void wait_until(Cycle cycle) { now_ = std::max(now_, cycle); }

  void after_fork() { pool_.abandon(); }

  Engine::LaunchId start(const exec::Launch& launch, const exec::Environment& environment,
                         const WhatIf& what_if) {
    // A kernel that is launched again finds its code in the instruction caches.
    if (launch.program != last_program_) first_code_line_ += kCodeLinesPerProgram;
    last_program_ = launch.program;
    auto timed =
        std::make_unique<TimedLaunch>(gpu_, launch, environment, first_code_line_, what_if);
    timed->id = next_id_;
    timed->ready = std::max(now_, environment.start_cycle);
    const auto ready = [](const Owned& each) { return each->ready; };
    const auto place = std::ranges::upper_bound(waiting_, timed->ready, {}, ready);
    waiting_.insert(place, std::move(timed));
    return next_id_++;
  }

  std::optional<Engine::Ended> advance(Cycle until, Cycle pause) {
    while (ended_.empty() && !(resident_.empty() && waiting_.empty())) {
      const Cycle begin = next_window();
      if (begin == kNever) fail("internal error: a launch has blocks left, and nothing to do");
      if (begin >= std::min(until, pause)) return std::nullopt;
      try {
        run_window(begin, until, std::min(until, pause) == kNever);
      } catch (const Halt& halt) {
        stop_all(halt);
      }
    }
    if (ended_.empty()) return std::nullopt;
    Engine::Ended ended = std::move(ended_.front());
    ended_.pop_front();
    return ended;
  }

  uint64_t operations() const {
    uint64_t total = 0;
    for (const Owned& launch : resident_) total += launch->operations();
    return total;
  }

  exec::Standstill standstill() const {
    std::optional<uint64_t> proofs;
    for (const Owned& launch : resident_) {
      if (launch->blocks_started == launch->blocks_done) continue;
      proofs = std::min<uint64_t>(proofs.value_or(UINT64_MAX), launch->deadlock_proofs);
    }
    return {setbacks_, can_admit() ? 0 : proofs.value_or(0)};
  }

 private:
  using Owned = std::unique_ptr<TimedLaunch>;

  /// Odd, so that programs start at different places in the caches.
  static constexpr uint32_t kCodeLinesPerProgram = 1'000'003;

  bool can_admit() const { return !waiting_.empty() && resident_.size() < gpu_.launch.max_grids; }

  Cycle next_window() const {
    Cycle next = can_admit() ? waiting_.front()->ready : kNever;
    for (const Sm* sm : dispatcher_.sms()) {
      if (next <= now_) break;
      next = std::min(next, sm->next_event(now_));
    }
    return std::max(next, now_);
  }

  void admit(Cycle begin, Cycle end) {
    while (can_admit() && waiting_.front()->ready < end) {
      TimedLaunch& launch = *resident_.emplace_back(std::move(waiting_.front()));
      waiting_.pop_front();
      while (places_[launch.place]) ++launch.place;
      places_.set(launch.place);
      dispatcher_.add(launch, std::max(begin, launch.ready));
    }
  }

  void run_window(Cycle begin, Cycle until, bool unbounded) {
    Cycle end = std::min(begin + gpu_.l2.latency, until);
    admit(begin, end);
    for (const Owned& launch : resident_) {
      end = std::min(end, launch->limit());
      if (begin < end) continue;
      now_ = std::max(now_, end);
      throw Halt{launch.get(), exec::stop_at_cycle_limit(launch->grid, blocks_of(*launch))};
    }
    run_sms(begin, end);
    run_l2(begin);
    now_ = end;

    // The rest must happen in one order, on one thread.
    serve_calls();
    // Blocks that are admitted now have no warps yet, so the watch looks first.
    watch_for_deadlock(unbounded && !can_admit());
    dispatcher_.refill(now_);
    finish_launches();
  }

  unsigned threads_for(uint64_t work) {
    const auto threads =
        static_cast<unsigned>(std::clamp<uint64_t>(work / kWorkPerThread, 1, threads_));
    for (const Owned& launch : resident_) launch->add_workers(threads);
    return threads;
  }

  void run_sms(Cycle begin, Cycle end) {
    const std::span<Sm* const> sms = dispatcher_.sms();
    const unsigned threads = threads_for(last_window_work_);
    const uint64_t before = operations();
    const bool clusters = std::ranges::any_of(
        resident_, [](const Owned& launch) { return launch->launch.cluster.has_value(); });
    const size_t items = clusters ? dispatcher_.gpcs().size() : sms.size();
    pool_.run(threads, static_cast<uint32_t>(items), [&](uint32_t item, unsigned thread) {
      if (clusters) return run_gpc(dispatcher_.gpcs()[item], begin, end, thread);
      if (item + 1 < sms.size()) sms[item + 1]->prefetch();
      if (sms[item]->next_event(begin) < end) sms[item]->run(begin, end, thread);
    });
    last_window_work_ = operations() - before;
  }

  /// The SMs of a GPC reach each other sooner than L2, so they take turns within the window.
  void run_gpc(const spec::Gpc& gpc, Cycle begin, Cycle end, unsigned thread) {
    const std::span<Sm* const> all = dispatcher_.sms();
    const size_t first = std::min<size_t>(gpc.first_sm, all.size());
    std::vector<Sm*> sms;
    for (Sm* sm : all.subspan(first, std::min<size_t>(gpc.sms, all.size() - first))) {
      if (!sm->idle()) sms.push_back(sm);
    }
    if (std::ranges::none_of(sms, [&](Sm* sm) { return sm->next_event(begin) < end; })) return;
    for (Sm* sm : sms) sm->open_window(begin, end, thread);
    for (Cycle reached = begin; reached < end;) {
      reached = std::min(end, reached + gpu_.cluster.hop_latency);
      for (Sm* sm : sms) sm->run_until(reached);
    }
  }

  void run_l2(Cycle begin) {
    outboxes_.clear();
    uint64_t requests = 0;
    for (Sm* sm : dispatcher_.sms()) {
      for (const std::span<Request> sent : sm->requests()) {
        if (sent.empty()) continue;
        outboxes_.push_back({sent, &sm->store_buffer()});
        requests += sent.size();
      }
    }
    if (requests == 0) return;
    last_window_work_ += requests;
    const bool watch = std::ranges::any_of(
        resident_, [](const Owned& launch) { return launch->watch.watches_memory(); });
    const unsigned threads = threads_for(requests);
    pool_.run(threads, threads, [&](uint32_t part, unsigned thread) {
      if (!l2_.serve(outboxes_, begin, part, threads, watch)) return;
      for (const Owned& launch : resident_) launch->contexts[thread]->memory_changed = true;
    });
  }

  void serve_calls() {
    const Sm::Fault* first_fault = nullptr;
    for (Sm* sm : dispatcher_.sms()) {
      const bool faulted = sm->fault.has_value();
      sm->serve_calls(now_);
      if (sm->fault && (first_fault == nullptr || sm->fault->cycle < first_fault->cycle)) {
        first_fault = &*sm->fault;
      }
      if (sm->fault && !faulted) break;  // After a failed assert, no other thread prints.
    }
    if (first_fault != nullptr) throw Halt{first_fault->launch, first_fault->stop};
  }

  /// A launch that is stuck may still be freed by another, or by work that has yet to come.
  void watch_for_deadlock(bool nothing_to_come) {
    for (const Owned& launch : resident_) {
      if (!launch->watch.due(launch->operations(), launch->blocks_done)) continue;
      if (std::ranges::any_of(dispatcher_.sms(), [](Sm* sm) { return !sm->vacancies.empty(); })) {
        return;
      }
      try {
        launch->watch.review(blocks_of(*launch), launch->contexts);
        forget_proofs();
      } catch (const exec::Stop& stop) {
        ++launch->deadlock_proofs;
        if (nothing_to_come && all_stuck()) throw Halt{launch.get(), stop};
      }
    }
  }

  void forget_proofs() {
    for (const Owned& launch : resident_) launch->deadlock_proofs = 0;
    ++setbacks_;
  }

  /// Each launch's second proof covers a time in which all the others were already stuck.
  bool all_stuck() const {
    return std::ranges::all_of(resident_, [](const Owned& launch) {
      return launch->deadlock_proofs >= 2 || launch->blocks_started == launch->blocks_done;
    });
  }

  std::vector<exec::Block*> blocks_of(const TimedLaunch& launch) const {
    std::vector<exec::Block*> blocks;
    for (Sm* sm : dispatcher_.sms()) sm->add_resident_blocks(launch, blocks);
    return blocks;
  }

  void finish_launches() {
    for (Owned& launch : resident_) {
      if (const uint64_t done = launch->operations(); done >= launch->next_progress) {
        launch->next_progress = done + kProgressInterval;
        launch->environment.services.progress(launch->blocks_done, done);
      }
      if (launch->blocks_done < launch->sample.blocks()) continue;
      dispatcher_.remove(*launch, now_);
      end(*launch, {}, launch->last_activity());
      places_.reset(launch->place);
      launch.reset();
    }
    if (std::erase(resident_, nullptr) == 0) return;
    forget_proofs();
    std::ranges::stable_sort(ended_, {}, &Engine::Ended::end_cycle);
  }

  void end(TimedLaunch& launch, const exec::Stop& stop, Cycle cycle) {
    exec::LaunchResult result = launch.report(stop, cycle, l2_, plugins_.take_counters());
    const uint64_t cycles = result.timing ? result.timing->cycles : 0;
    OpProfiles profiles = launch.profiles();
    const double scale = result.outcome == exec::Outcome::kCompleted ? launch.sample.factor() : 1;
    const Activity activity{launch.utilisation, flops_.count(launch.grid.program, profiles, scale)};
    ended_.push_back({launch.id, std::min(launch.begun, cycle) + cycles, std::move(result),
                      activity, std::move(profiles)});
  }

  void stop_all(const Halt& halt) {
    const exec::Stop aborted{exec::Outcome::kAborted,
                             "it was stopped by the failure of a launch in another stream"};
    const Cycle quiet = dispatcher_.abandon(now_);
    end(*halt.culprit, halt.stop, now_);
    for (const Owned& launch : resident_) {
      if (launch.get() != halt.culprit) end(*launch, aborted, now_);
    }
    for (const Owned& launch : waiting_) end(*launch, aborted, now_);
    // The queues that they leave behind must not slow the next.
    now_ = std::max(now_, quiet);
    resident_.clear();
    waiting_.clear();
    places_.reset();
  }

  const spec::Gpu gpu_;
  const unsigned threads_;
  Plugins plugins_;
  Dispatcher dispatcher_;
  L2 l2_;
  ThreadPool pool_{threads_};
  FlopCounter flops_;
  Cycle now_ = 0;

  std::deque<Owned> waiting_;  // By the time from which they may start.
  std::vector<Owned> resident_;
  std::bitset<spec::kMaxGrids> places_;
  std::deque<Engine::Ended> ended_;
  Engine::LaunchId next_id_ = 0;
  uint64_t setbacks_ = 0;

  std::shared_ptr<const lower::Program> last_program_;
  uint32_t first_code_line_ = 0;
  std::vector<Outbox> outboxes_;
  uint64_t last_window_work_ = 0;  // Operations and requests.
};

Engine::Engine(const spec::Gpu& gpu, unsigned threads)
    : hardware_(std::make_unique<Hardware>(gpu, threads)) {}

Engine::~Engine() = default;

Engine::LaunchId Engine::start(const exec::Launch& launch, const exec::Environment& environment,
                               const WhatIf& what_if) {
  const alu::FloatModeGuard float_mode;
  return hardware_->start(launch, environment, what_if);
}

std::optional<Engine::Ended> Engine::advance(uint64_t until, uint64_t pause) {
  const alu::FloatModeGuard float_mode;
  return hardware_->advance(std::min(until, kNever), std::min(pause, kNever));
}

exec::Standstill Engine::standstill() const { return hardware_->standstill(); }

exec::LaunchResult Engine::run(const exec::Launch& launch, const exec::Environment& environment) {
  start(launch, environment);
  std::optional<Ended> ended = advance();
  if (!ended) fail("internal error: a launch never ended");
  hardware_->wait_until(ended->end_cycle);
  return std::move(ended->result);
}

void Engine::pass_through_l2(uint64_t address, uint64_t bytes, bool written) {
  hardware_->l2().pass_through(address, bytes, written);
}

void Engine::flush_l2() { hardware_->l2().clear(); }

void Engine::guide_l2(L2Guide& guide) { hardware_->l2().set_guide(&guide); }

uint64_t Engine::operations() const { return hardware_->operations(); }

void Engine::after_fork() { hardware_->after_fork(); }

}  // namespace warpwise::timing
