#include "device/kernel_runner.h"

#include <algorithm>
#include <utility>

#include "base/bits.h"
#include "device/cpu_timer.h"
#include "device/transfer.h"
#include "exec/stress/stress.h"
#include "spec/occupancy.h"

namespace warpwise::device {
namespace {

uint64_t cycles_in(double ns, const spec::Gpu& gpu) {
  const double cycles = ns * gpu.compute.clock_mhz / 1e3;
  return cycles < 0x1p63 ? static_cast<uint64_t>(cycles) : UINT64_MAX;
}

LaunchRecord describe(const KernelRunner::Job& job, const spec::Gpu& gpu) {
  const Launch& launch = job.launch;
  const exec::Launch& grid = launch.grid;
  LaunchRecord record;
  record.name = launch.kernel->name;
  record.stream = launch.stream;
  record.grid = grid.grid;
  record.block = grid.block;
  record.cluster = grid.cluster;
  record.registers = grid.registers;
  record.registers_from = launch.kernel->registers_from;
  record.shared_bytes = uint64_t{grid.program->static_shared_bytes} + grid.dynamic_shared_bytes;
  const auto threads = static_cast<uint32_t>(grid.block.count());
  const spec::Occupancy fit =
      spec::occupancy(gpu, {threads, grid.registers, record.shared_bytes, grid.carveout_percent});
  record.theoretical_occupancy =
      static_cast<double>(fit.blocks_per_sm * divide_up(threads, kWarpSize)) / gpu.sm.max_warps;
  record.occupancy_limiter = fit.limiter;
  if (launch.kernel->listing) record.listing = launch.kernel->listing->id;
  record.tuning = job.tuning;
  record.placement = job.placement;
  if (launch.quco) record.quco = *launch.quco;
  return record;
}

}  // namespace

uint64_t estimate_cycles(const exec::Launch& launch, const exec::Counts& counts,
                         const spec::Gpu& gpu) {
  const uint64_t schedulers = std::min<uint64_t>(launch.grid.count(), gpu.sm.count) *
                              std::min<uint64_t>(divide_up(launch.block.count(), kWarpSize) *
                                                     divide_up(launch.grid.count(), gpu.sm.count),
                                                 gpu.sm.subcores);
  const double bytes = static_cast<double>(counts.global_sectors) * spec::kSectorBytes;
  return gpu.launch.block_latency + std::max(divide_up(counts.warp_instructions, schedulers),
                                             cycles_in(dram_ns(bytes, gpu), gpu));
}

exec::Environment KernelRunner::environment_of(const Job& job) const {
  return {memory_,
          *job.services,
          cycles_in(job.start_ns, options_.gpu),
          options_.max_cycles,
          job.launch.timed ? options_.max_waves : 0,
          options_.list_ptx};
}

void KernelRunner::choose_sampling(Job& job, const sampling::Circumstances& circumstances) {
  const CpuTimer timer;
  if (!sampler_) sampler_ = std::make_unique<sampling::Sampler>(options_.gpu);
  if (options_.cache_control == CacheControl::kAll) {
    sampler_trail_.clear();
    sampler_->flush_l2();
  }
  sampler_trail_.move_to(*sampler_);
  job.sampling = sampler_->choose(job.launch.grid, environment_of(job), circumstances);
  job.launch.timed = job.sampling->estimated == nullptr;
  job.cpu_seconds = timer.seconds();
}

std::optional<KernelRunner::Ended> KernelRunner::run_untimed(
    Job job, const std::function<bool()>& gives_way) {
  const CpuTimer timer;
  Untimed launch{std::move(job)};
  if (options_.stress_seed) {
    launch.stress = exec::stress::make_stress(*options_.stress_seed, launch.job.launch.number);
  }
  // One that is not selected is watched too, since later ones read what it writes.
  if (ledger_ != nullptr) launch.checker = check::make_checker(*ledger_);
  if (auto& choice = launch.job.sampling) {
    launch.estimated = choice->estimated.get();
    launch.run = std::move(choice->estimated);
  } else {
    launch.run =
        exec::start_functional(options_.gpu, launch.job.launch.grid, environment_of(launch.job),
                               launch.stress.get(), launch.checker.get());
  }
  launch.cpu_seconds = launch.job.cpu_seconds + timer.seconds();
  return take_turn(untimed_.insert(untimed_.end(), std::move(launch)), 0, gives_way);
}

std::optional<KernelRunner::Ended> KernelRunner::resume_untimed(
    double now_ns, const std::function<bool()>& gives_way) {
  for (auto launch = untimed_.begin(); launch != untimed_.end(); ++launch) {
    if (std::optional<Ended> ended = take_turn(launch, now_ns, gives_way)) return ended;
  }
  return std::nullopt;
}

std::optional<KernelRunner::Ended> KernelRunner::take_turn(std::list<Untimed>::iterator launch,
                                                           double now_ns,
                                                           const std::function<bool()>& gives_way) {
  const CpuTimer timer;
  std::optional<exec::LaunchResult> result;
  try {
    result = launch->run->run(gives_way);
  } catch (...) {
    untimed_.erase(launch);
    throw;
  }
  launch->cpu_seconds += timer.seconds();
  if (!result) return std::nullopt;
  return retire(launch, std::move(*result), now_ns);
}

KernelRunner::Ended KernelRunner::retire(std::list<Untimed>::iterator launch,
                                         exec::LaunchResult result, double now_ns) {
  const spec::Gpu& gpu = options_.gpu;
  const Job& job = launch->job;
  Ended ended{job.launch.number, job.ticket, describe(job, gpu)};
  LaunchRecord& record = ended.record;
  record.result = std::move(result);
  record.checked = launch->checker && job.launch.selected;
  if (record.checked) record.findings = launch->checker->take_findings();
  const std::optional<exec::Timing>& timing = record.result.timing;
  if (timing) {
    record.sampling = launch->estimated->record;
    record.activity = launch->estimated->activity;
  }
  const uint64_t cycles =
      timing ? timing->cycles : estimate_cycles(job.launch.grid, record.result.counts, gpu);
  record.start_ns = job.start_ns;
  record.end_ns = std::max(job.start_ns + gpu.cycles_to_ns(cycles), now_ns);
  record.cpu_seconds = launch->cpu_seconds;
  untimed_.erase(launch);
  return ended;
}

void KernelRunner::prepare_engine() {
  if (!engine_) {
    engine_ = std::make_unique<timing::Engine>(options_.gpu, options_.threads);
    if (sampler_) sampler_->attach(*engine_);
  }
  if (options_.cache_control == CacheControl::kAll) {
    trail_.clear();
    engine_->flush_l2();
  }
}

size_t KernelRunner::standbys() const {
  return static_cast<size_t>(std::ranges::count_if(
      resident_, [](const auto& entry) { return entry.second.standby != nullptr; }));
}

timing::Engine* KernelRunner::engine_for_replays() {
  if (has_timed()) return nullptr;
  prepare_engine();
  engine_->after_fork();
  trail_.move_to(*engine_);
  return engine_.get();
}

void KernelRunner::start_timed(Job job) {
  const CpuTimer timer;
  prepare_engine();
  job.alone = resident_.empty();
  for (auto& [other_id, other] : resident_) other.alone = false;
  const timing::Engine::LaunchId id = engine_->start(job.launch.grid, environment_of(job));
  if (resident_.empty()) reached_ns_ = job.start_ns;
  engine_seconds_ += job.cpu_seconds;
  resident_.emplace(id, std::move(job));
  engine_seconds_ += timer.seconds();
}

std::vector<KernelRunner::Ended> KernelRunner::advance(double until_ns, double pause_ns) try {
  const CpuTimer timer(options_.threads > 1);
  if (sampler_) {
    sampler_trail_.move_to(*sampler_);
    if (sampler_->has_taken_over_l2()) trail_.clear();
  }
  trail_.move_to(*engine_);
  std::vector<Ended> all;
  while (auto ended = engine_->advance(cycles_in(until_ns, options_.gpu),
                                       cycles_in(pause_ns, options_.gpu))) {
    all.push_back(retire(std::move(*ended)));
    if (all.front().record.result.outcome == exec::Outcome::kCompleted) break;
  }
  engine_seconds_ += timer.seconds();
  if (all.empty()) reached_ns_ = std::max(reached_ns_, std::min(until_ns, pause_ns));
  if (!all.empty()) all.front().record.cpu_seconds = std::exchange(engine_seconds_, 0);
  return all;
} catch (...) {
  engine_.reset();
  resident_.clear();
  throw;
}

std::vector<KernelRunner::Ended> KernelRunner::abort() {
  if (has_timed()) engine_.reset();
  std::vector<Ended> all;
  while (!resident_.empty()) {
    all.push_back(retire({resident_.begin()->first, 0, {.outcome = exec::Outcome::kAborted}}));
  }
  while (has_untimed()) all.push_back(retire(untimed_.begin(), untimed_.front().run->abort(), 0));
  return all;
}

void KernelRunner::add_standstills(std::vector<exec::Standstill>& standstills) const {
  if (has_timed()) standstills.push_back(engine_->standstill());
  for (const Untimed& launch : untimed_) standstills.push_back(launch.run->standstill());
}

KernelRunner::Ended KernelRunner::retire(timing::Engine::Ended ended) {
  const spec::Gpu& gpu = options_.gpu;
  Job job = std::move(resident_.extract(ended.id).mapped());
  LaunchRecord record = describe(job, gpu);
  if (job.sampling && ended.result.timing) {
    sampler_->learn(*job.sampling, ended);
    record.sampling = job.sampling->record;
  }
  record.result = std::move(ended.result);
  record.activity = ended.activity;
  const uint64_t cycles = record.result.timing ? record.result.timing->cycles : 0;
  // It may have had to wait for room.
  const uint64_t earliest_end = cycles_in(job.start_ns, gpu) + cycles;
  record.start_ns =
      job.start_ns + gpu.cycles_to_ns(std::max(ended.end_cycle, earliest_end) - earliest_end);
  record.end_ns = record.start_ns + gpu.cycles_to_ns(cycles);
  Ended retired{job.launch.number, job.ticket, std::move(record)};
  if (options_.advice != Advice::kOff) {
    // The rest of the job ends now, as it does without advice.
    retired.aftermath = std::make_unique<Aftermath>(Aftermath{
        std::move(job.launch), std::move(job.standby), job.alone, std::move(ended.profiles)});
  }
  return retired;
}

}  // namespace warpwise::device
