#include "timing/engine.h"

#include <algorithm>
#include <deque>

#include "alu/float_mode.h"
#include "timing/dispatcher.h"
#include "timing/memory/l2.h"
#include "timing/thread_pool.h"

namespace warpwise::timing {
namespace {

/// Waking a host thread costs about as much as simulating this many operations, or requests.
constexpr uint64_t kWorkPerThread = 1024;
constexpr uint64_t kProgressInterval = 1 << 16;

}  // namespace

/// What lasts from one launch to the next.
struct Hardware {
  Hardware(spec::Gpu description, unsigned host_threads)
      : gpu(std::move(description)),
        threads(std::clamp(host_threads, 1U, gpu.sm.count)),
        make_scheduler(find_scheduler(gpu.sm.scheduler)),
        l2(gpu, threads) {}

  /// SMs are made when a grid first reaches them.
  std::vector<Sm*> first_sms(uint64_t blocks) {
    std::vector<Sm*> first(std::min<uint64_t>(blocks, gpu.sm.count));
    for (uint32_t id = 0; id < first.size(); ++id) {
      if (id == sms.size()) sms.emplace_back(gpu, id);
      first[id] = &sms[id];
    }
    return first;
  }

  const spec::Gpu gpu;
  const unsigned threads;
  const SchedulerFactory make_scheduler;
  L2 l2;
  std::deque<Sm> sms;
  ThreadPool pool;
  Cycle now = 0;
};

namespace {

/// One launch, a window at a time.
///
/// A window is as long as the round trip to L2, so nothing that an SM sends in one can come back,
/// to it or to another, before the next. Each SM can therefore run a whole window on its own.
class TimedRun {
 public:
  TimedRun(Hardware& hardware, const exec::Grid& grid)
      : hardware_(hardware),
        grid_(grid),
        launch_{grid, time_operations(hardware.gpu, grid.program), hardware.make_scheduler,
                hardware.now},
        sms_(hardware.first_sms(grid.launch.grid.count())),
        dispatcher_(launch_, sms_),
        watch_(grid) {
    add_workers(1);
  }

  exec::LaunchResult run() {
    exec::Stop stop;
    Cycle end = launch_.start;
    try {
      for (Cycle begin = launch_.start; begin != kNever; begin = next_window(end)) {
        end = std::min(begin + hardware_.gpu.l2.latency, limit());
        if (begin >= end) throw exec::stop_at_cycle_limit(grid_, resident_blocks());
        run_sms(begin, end);
        run_l2(begin);
        finish_window(end);
      }
      end = last_activity();
    } catch (const exec::Stop& thrown) {
      stop = thrown;
      for (Sm* sm : sms_) sm->abandon_launch();
    }
    // The queues that a stopped launch leaves behind must not slow the next.
    hardware_.now = std::max(end, last_activity());
    return report(stop, end - launch_.start);
  }

 private:
  Cycle limit() const {
    const uint64_t cycles = grid_.environment.max_cycles;
    return cycles == 0 ? kNever : launch_.start + std::min(cycles, kNever - launch_.start);
  }

  Cycle last_activity() const {
    Cycle last = launch_.start;
    for (const Sm* sm : sms_) last = std::max(last, sm->totals.last_activity);
    return last;
  }

  void add_workers(unsigned count) {
    while (workers_.size() < count)
      contexts_.push_back(&workers_.emplace_back(grid_, watch_).context);
  }

  unsigned threads_for(uint64_t work) {
    const auto threads =
        static_cast<unsigned>(std::clamp<uint64_t>(work / kWorkPerThread, 1, hardware_.threads));
    add_workers(threads);
    return threads;
  }

  Cycle next_window(Cycle now) const {
    Cycle next = kNever;
    for (const Sm* sm : sms_) {
      next = std::min(next, sm->next_event(now));
      if (next <= now) return now;
    }
    return next;
  }

  void run_sms(Cycle begin, Cycle end) {
    const unsigned threads = threads_for(last_window_operations_);
    hardware_.pool.run(threads, [&](unsigned thread) {
      // An SM stays with one thread, and so in one core's cache.
      for (size_t index = thread; index < sms_.size(); index += threads) {
        if (sms_[index]->next_event(begin) < end) sms_[index]->run(begin, end, workers_[thread]);
      }
    });
    uint64_t operations = 0;
    for (const Worker& worker : workers_) operations += worker.operations;
    last_window_operations_ = operations - operations_;
    operations_ = operations;
  }

  void run_l2(Cycle begin) {
    outboxes_.clear();
    uint64_t requests = 0;
    for (Sm* sm : sms_) {
      if (sm->requests().empty()) continue;
      outboxes_.push_back({sm->requests(), &sm->store_buffer()});
      requests += sm->requests().size();
    }
    if (requests == 0) return;
    const unsigned threads = threads_for(requests);
    hardware_.pool.run(threads, [&](unsigned thread) {
      contexts_[thread]->memory_changed |=
          hardware_.l2.serve(outboxes_, begin, thread, threads, watch_.watches_memory());
    });
  }

  /// All that must happen in one order, on one thread.
  void finish_window(Cycle end) {
    const Sm::Fault* first_fault = nullptr;
    for (Sm* sm : sms_) {
      sm->serve_calls(end, workers_[0]);
      if (sm->fault && (first_fault == nullptr || sm->fault->cycle < first_fault->cycle)) {
        first_fault = &*sm->fault;
      }
    }
    if (first_fault != nullptr) throw exec::Stop(first_fault->stop);

    // Blocks that are admitted now have no warps yet, so the watch looks first.
    if (watch_.due(operations_, dispatcher_.blocks_done()) && !any_vacancy()) {
      watch_.review(resident_blocks(), contexts_);
    }
    dispatcher_.refill(end);

    if (operations_ < next_progress_) return;
    next_progress_ = operations_ + kProgressInterval;
    grid_.environment.services.progress(dispatcher_.blocks_done(), operations_);
  }

  bool any_vacancy() const {
    return std::ranges::any_of(sms_, [](const Sm* sm) { return !sm->vacancies.empty(); });
  }

  std::vector<exec::Block*> resident_blocks() const {
    std::vector<exec::Block*> blocks;
    for (Sm* sm : sms_) sm->add_resident_blocks(blocks);
    return blocks;
  }

  exec::LaunchResult report(const exec::Stop& stop, Cycle cycles) {
    exec::Timing timing{.cycles = cycles};
    std::vector<exec::StallCycles> stalls(grid_.program.ops.size());
    for (const Worker& worker : workers_) {
      for (size_t op = 0; op < stalls.size(); ++op) exec::add_stalls(stalls[op], worker.stalls[op]);
    }
    for (const exec::StallCycles& each : stalls) exec::add_stalls(timing.stalls, each);

    uint64_t warp_cycles = 0;
    uint64_t active_cycles = 0;
    for (const Sm* sm : sms_) {
      timing.stalls[static_cast<size_t>(exec::Stall::kDrain)] += sm->totals.drain_cycles;
      timing.l1_sectors += sm->memory().l1_sectors;
      timing.l1_hits += sm->memory().l1_hits;
      warp_cycles += sm->totals.warp_cycles;
      active_cycles += sm->totals.active_cycles;
    }
    timing.achieved_occupancy =
        static_cast<double>(warp_cycles) /
        static_cast<double>(std::max<uint64_t>(active_cycles, 1) * hardware_.gpu.sm.max_warps);

    const L2Counts l2 = hardware_.l2.take_counts();
    timing.l2_sectors = l2.sectors;
    timing.l2_hits = l2.hits;
    timing.dram_read_bytes = l2.dram_reads * exec::kSectorBytes;
    timing.dram_write_bytes = l2.dram_writes * exec::kSectorBytes;

    exec::LaunchResult result = exec::summarise(grid_, stop, contexts_, stalls);
    result.timing = timing;
    return result;
  }

  Hardware& hardware_;
  const exec::Grid& grid_;
  const TimedLaunch launch_;
  const std::vector<Sm*> sms_;
  Dispatcher dispatcher_;
  exec::SpinWatch watch_;
  std::deque<Worker> workers_;
  std::vector<exec::Context*> contexts_;
  std::vector<Outbox> outboxes_;
  uint64_t operations_ = 0;
  uint64_t last_window_operations_ = 0;
  uint64_t next_progress_ = 0;
};

}  // namespace

Engine::Engine(const spec::Gpu& gpu, unsigned threads)
    : hardware_(std::make_unique<Hardware>(gpu, threads)) {}

Engine::~Engine() = default;

exec::LaunchResult Engine::run(const exec::Launch& launch, const exec::Environment& environment) {
  const alu::FloatModeGuard float_mode;
  const exec::Grid grid(hardware_->gpu, launch, environment);
  return TimedRun(*hardware_, grid).run();
}

}  // namespace warpwise::timing
