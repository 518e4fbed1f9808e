#include "tune/optimizer.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "base/error.h"
#include "lower/program.h"
#include "passes/plan_files.h"
#include "timing/scheduler.h"

namespace warpwise::tune {
namespace {

/// Of each technique alone. Every candidate costs a trial at every launch.
constexpr size_t kMostProposals = 3;
/// A candidate's trial is stopped at this multiple of the original's cycles.
constexpr uint64_t kWorstSlowdown = 16;

constexpr std::string_view kResultsVary =
    "its own results vary with timing, as with floating-point atomics, so no change can be "
    "verified";

uint64_t cycles_of(const device::Trial& trial) {
  return trial.result.timing ? trial.result.timing->cycles : 0;
}

bool only_places(const passes::PlanEntry& plan) { return plan.reconverge.empty(); }
bool only_reconverges(const passes::PlanEntry& plan) { return plan.placement.empty(); }

placer::Options orders_of(const passes::PlanEntry& plan) {
  placer::Options options{placer::Policy::kPlanned};
  for (const auto& [array, memory] : plan.placement) options.orders.push_back({array, memory});
  return options;
}

}  // namespace

/// The trials before one launch. A LeaveAlone ends all trials of the kernel.
class Optimizer::Round {
 public:
  Round(Optimizer& optimizer, Subject& subject, device::Trials& trials,
        device::OptimizationRecord& record)
      : optimizer_(optimizer), subject_(subject), trials_(trials), record_(record) {}

  void run() {
    const bool explores = optimizer_.options_.candidates.empty();
    if (explores && std::has_single_bit(subject_.launches)) survey();
    if (subject_.results_vary) return;
    if (explores) {
      propose_placement();
      propose_reconvergence();
    }
    for (size_t index = 0; index < subject_.contenders.size(); ++index) {
      if (!subject_.contenders[index].failed) record_.trials.push_back(judge(index));
    }
  }

 private:
  const device::Kernel& own_kernel() const { return *trials_.launch().kernel; }

  device::Trial run_as_it_is(device::TrialOptions options) {
    options.digest = true;
    return completed(trials_.run(own_kernel(), options), kAsItIs);
  }

  const device::Trial& original() {
    if (!original_) {
      original_ = run_as_it_is({});
      record_.cycles = cycles_of(*original_);
    }
    return *original_;
  }

  /// Runs the kernel as it is in other orders: with no clock, and under each other scheduler.
  void survey() {
    if (std::exchange(surveyed_, true)) return;
    // First, because a kernel that waits for the host is found out soonest so.
    const device::Effects untimed = run_as_it_is({.timed = false}).effects;
    subject_.results_vary |= untimed != original().effects;
    std::map<std::string, uint64_t> cycles;
    for (const timing::BuiltinScheduler& scheduler : timing::builtin_schedulers()) {
      if (scheduler.name == optimizer_.own_scheduler_) continue;
      const device::Trial trial = run_as_it_is({.scheduler = std::string(scheduler.name)});
      cycles[std::string(scheduler.name)] = cycles_of(trial);
      subject_.results_vary |= trial.effects != original().effects;
    }
    record_.scheduler_cycles = std::move(cycles);
  }

  void propose_placement() {
    const placer::Record proposal =
        trials_.place({"proposals", optimizer_.options_.placer}, own_kernel(), std::nullopt).record;
    Contender contender{{subject_.identity}};
    for (const placer::ArrayRecord& array : proposal.arrays) {
      if (array.to != array.from)
        contender.candidate.plan.placement.push_back({array.name, array.to});
    }
    if (contender.candidate.plan.placement.empty()) {
      record_.no_placement = proposal.left_alone;
    } else {
      enter(contender, only_places);
    }
  }

  void propose_reconvergence() {
    const device::Reconvergence proposal =
        optimizer_.reconverger_.tune(trials_).record.reconvergence;
    Contender contender{{proposal.plan}};
    for (const device::Attempt& attempt : proposal.chosen) {
      contender.candidate.predictions.push_back(attempt.prediction);
    }
    if (proposal.chosen.empty()) {
      record_.no_reconvergence = proposal.left_alone;
    } else {
      enter(contender, only_reconverges);
    }
  }

  /// If it is new, it enters alone, and together with the other technique's latest proposal.
  void enter(const Contender& added, bool (*is_its_kind)(const passes::PlanEntry&)) {
    const passes::PlanEntry& plan = added.candidate.plan;
    size_t rivals = 0;
    std::optional<Contender> partner;
    for (const Contender& other : subject_.contenders) {
      const passes::PlanEntry& theirs = other.candidate.plan;
      if (passes::same_changes(theirs, plan)) return;
      if (is_its_kind(theirs)) {
        ++rivals;
      } else if (!other.failed && (only_places(theirs) || only_reconverges(theirs))) {
        partner = other;
      }
    }
    if (rivals == kMostProposals) return;
    subject_.contenders.push_back(added);
    if (!partner) return;
    Contender both = only_places(plan) ? *partner : added;
    both.candidate.plan.placement = (only_places(plan) ? plan : partner->candidate.plan).placement;
    subject_.contenders.push_back(std::move(both));
  }

  const device::Kernel& reconverged(Contender& contender) {
    if (contender.candidate.predictions.empty()) return own_kernel();
    if (!contender.kernel) {
      ptx::Module code = trials_.code();
      for (const passes::Prediction& prediction : contender.candidate.predictions) {
        if (!passes::may_span_files(code, prediction)) continue;
        fail(
            "its point is in a function that another file may define, where no build can reach it");
      }
      passes::reconverge(code, contender.candidate.predictions, passes::Steering::kVotes);
      contender.kernel = trials_.build(code);
      contender.code = std::make_shared<const ptx::Module>(std::move(code));
    }
    if (trials_.wave_blocks(*contender.kernel) == 0) {
      fail("once changed, it needs {} registers, too many for a launch",
           contender.kernel->registers);
    }
    return *contender.kernel;
  }

  /// As in a program that is built with the plan, the placer sees the reconverged code.
  device::Trial run_changed(size_t index, device::CandidateTrial& account) {
    Contender& contender = subject_.contenders[index];
    const device::Kernel& kernel = reconverged(contender);
    const device::TrialOptions options{.digest = true,
                                       .max_cycles = kWorstSlowdown * cycles_of(original())};
    const passes::PlanEntry& plan = contender.candidate.plan;
    if (plan.placement.empty()) return trials_.run(kernel, options);

    device::PlacedTrial placed = trials_.place(
        {text("candidate {}", index), orders_of(plan), contender.code.get()}, kernel, options);
    account.cycles = account.copy_cycles = placed.record.copy_cycles;
    if (placed.trial) return std::move(*placed.trial);
    return only_places(plan) ? original() : trials_.run(kernel, options);
  }

  device::CandidateTrial judge(size_t index) {
    const device::Effects expected = original().effects;
    device::CandidateTrial account{subject_.contenders[index].candidate};
    bool differs = false;
    try {
      device::Trial trial = run_changed(index, account);
      if (trial.result.outcome == exec::Outcome::kCycleLimit) {
        fail("once changed, a launch is over {} times slower", kWorstSlowdown);
      }
      trial = completed(std::move(trial), kChanged);
      account.cycles += cycles_of(trial);
      differs = trial.effects != expected;
      compare(expected, trial.effects);
    } catch (const LeaveAlone& verdict) {
      account.failure = verdict.reason;
    } catch (const Error& error) {
      account.failure = error.what();
    }
    subject_.contenders[index].failed = !account.failure.empty();
    if (differs) survey();  // The kernel itself may be the cause.
    return account;
  }

  Optimizer& optimizer_;
  Subject& subject_;
  device::Trials& trials_;
  device::OptimizationRecord& record_;
  std::optional<device::Trial> original_;
  bool surveyed_ = false;
};

Optimizer::Optimizer(device::OptimizationOptions options, const spec::Gpu& gpu)
    : options_(std::move(options)), own_scheduler_(gpu.sm.scheduler) {}

device::Tuning Optimizer::tune(device::Trials& trials) {
  Subject& subject = subject_of(trials);
  ++subject.launches;
  device::OptimizationRecord record{.kernel = subject.identity};
  try {
    if (subject.obstacle.empty()) Round(*this, subject, trials, record).run();
  } catch (const LeaveAlone& verdict) {
    subject.obstacle = verdict.reason;
  }
  record.results_vary = subject.results_vary;
  record.obstacle = subject.results_vary ? std::string(kResultsVary) : subject.obstacle;
  return {nullptr, {.optimization = std::move(record)}};
}

Optimizer::Subject& Optimizer::subject_of(const device::Trials& trials) {
  const device::Launch& launch = trials.launch();
  const auto [known, is_new] = subjects_.try_emplace(launch.grid.program);
  Subject& subject = known->second;
  if (!is_new) return subject;
  const ptx::Module code = trials.code();
  subject.identity = passes::make_plan_entry(code, *code.find_function(launch.grid.program->name),
                                             launch.kernel->name, {});
  for (const device::Candidate& candidate : options_.candidates) {
    if (passes::same_kernel(candidate.plan, subject.identity)) {
      subject.contenders.push_back({candidate});
    }
  }
  return subject;
}

}  // namespace warpwise::tune
