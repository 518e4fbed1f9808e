#include "cli/optimize_ledger.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "passes/plan_orders.h"

namespace warpwise::cli {
namespace {

void add_trial(const device::CandidateTrial& trial, uint64_t before, KernelVerdict& kernel) {
  const auto known = std::ranges::find_if(kernel.tallies, [&](const CandidateTally& tally) {
    return passes::same_changes(tally.candidate.plan, trial.candidate.plan);
  });
  CandidateTally& tally = known != kernel.tallies.end()
                              ? *known
                              : kernel.tallies.emplace_back(CandidateTally{trial.candidate});
  ++tally.launches;
  tally.before += before;
  tally.after += trial.cycles;
  tally.copy_cycles += trial.copy_cycles;
  if (tally.failure.empty()) tally.failure = trial.failure;
}

bool is_verified(const CandidateTally& tally, const KernelVerdict& kernel) {
  return kernel.obstacle.empty() && tally.failure.empty() && tally.launches == kernel.launches;
}

/// A change to a called function reaches every kernel that calls it, and was tried in only one.
void fail_shared_changes(KernelVerdict& kernel, const std::vector<KernelVerdict>& all) {
  for (CandidateTally& tally : kernel.tallies) {
    const passes::PlanEntry& plan = tally.candidate.plan;
    for (const passes::Prediction& prediction : plan.reconverge) {
      const auto changed =
          std::ranges::find(plan.code, prediction.start.function, &passes::FunctionPrint::function);
      if (changed == plan.code.begin() || changed == plan.code.end()) continue;
      for (const KernelVerdict& other : all) {
        if (&other == &kernel || std::ranges::count(other.kernel.code, *changed) == 0) continue;
        tally.failure = text("it changes a function that {} calls too", other.kernel.kernel);
      }
    }
  }
}

std::string why_nothing_is_kept(const KernelVerdict& kernel) {
  if (!kernel.obstacle.empty()) return kernel.obstacle;
  if (kernel.tallies.empty()) return "neither technique has a change to propose";
  double best = 0;
  for (const CandidateTally& tally : kernel.tallies) {
    if (tally.failure.empty()) best = std::max(best, tally.speedup());
  }
  if (best == 0) return kernel.tallies.front().failure;
  if (best >= kLeastOptimizedSpeedup) return "no change that wins was verified in every launch";
  return text("its best speed is {:.2f}x, and {:.2f}x is needed", best, kLeastOptimizedSpeedup);
}

/// The two together must also beat each alone by the margin.
void choose(KernelVerdict& kernel) {
  const auto merit = [](const CandidateTally& tally) {
    return tally.speedup() / (tally.technique() == "both" ? kLeastOptimizedSpeedup : 1);
  };
  for (size_t index = 0; index < kernel.tallies.size(); ++index) {
    const CandidateTally& tally = kernel.tallies[index];
    if (!is_verified(tally, kernel) || tally.speedup() < kLeastOptimizedSpeedup) continue;
    if (!kernel.kept || merit(tally) > merit(*kernel.choice())) kernel.kept = index;
  }
  if (!kernel.kept) kernel.reason = why_nothing_is_kept(kernel);
}

bool has_late_contender(const KernelVerdict& kernel) {
  const auto saving = [](const CandidateTally& tally) {
    return static_cast<double>(tally.before) - static_cast<double>(tally.after);
  };
  double enough = static_cast<double>(kernel.before()) * (1 - 1 / kLeastOptimizedSpeedup);
  for (const CandidateTally& tally : kernel.tallies) {
    if (is_verified(tally, kernel)) enough = std::max(enough, saving(tally));
  }
  return kernel.obstacle.empty() &&
         std::ranges::any_of(kernel.tallies, [&](const CandidateTally& tally) {
           return tally.failure.empty() && saving(tally) > enough;
         });
}

}  // namespace

std::string_view CandidateTally::technique() const {
  if (candidate.plan.reconverge.empty()) return "placement";
  return candidate.plan.placement.empty() ? "reconvergence" : "both";
}

double CandidateTally::speedup() const {
  return after == 0 ? 0 : static_cast<double>(before) / static_cast<double>(after);
}

uint64_t KernelVerdict::before() const {
  const auto whole = std::ranges::find(tallies, launches, &CandidateTally::launches);
  return whole != tallies.end() ? whole->before : cycles;
}

uint64_t KernelVerdict::cycles_under(const std::string& scheduler) const {
  const auto found = scheduler_cycles.find(scheduler);
  if (found == scheduler_cycles.end() || surveyed_cycles == 0) return before();
  return std::llround(static_cast<double>(before()) * static_cast<double>(found->second) /
                      static_cast<double>(surveyed_cycles));
}

void OptimizeLedger::add(const device::LaunchRecord& record) {
  saw_fault_ |= record.failed();
  if (!record.tuning || !record.tuning->optimization) {
    ++untried_[record.name];
    return;
  }
  const device::OptimizationRecord& trials = *record.tuning->optimization;
  KernelVerdict& kernel = kernel_for(trials.kernel);
  const uint64_t cycles = record.result.timing ? record.result.timing->cycles : 0;
  ++kernel.launches;
  kernel.cycles += cycles;
  if (kernel.obstacle.empty() || trials.results_vary) kernel.obstacle = trials.obstacle;
  kernel.results_vary |= trials.results_vary;
  if (cycles >= kernel.longest) {
    kernel.longest = cycles;
    kernel.no_placement = trials.no_placement;
    kernel.no_reconvergence = trials.no_reconvergence;
  }
  for (const device::CandidateTrial& trial : trials.trials) add_trial(trial, trials.cycles, kernel);
  if (trials.scheduler_cycles.empty()) return;
  ++kernel.surveyed_launches;
  kernel.surveyed_cycles += trials.cycles;
  for (const auto& [name, taken] : trials.scheduler_cycles) kernel.scheduler_cycles[name] += taken;
}

KernelVerdict& OptimizeLedger::kernel_for(const passes::PlanEntry& identity) {
  const auto [first, end] = by_name_.equal_range(identity.kernel);
  for (auto each = first; each != end; ++each) {
    if (passes::same_kernel(kernels_[each->second].kernel, identity)) return kernels_[each->second];
  }
  by_name_.emplace(identity.kernel, kernels_.size());
  return kernels_.emplace_back(KernelVerdict{identity});
}

std::vector<device::Candidate> OptimizeLedger::candidates_to_retry() const {
  std::vector<device::Candidate> candidates;
  for (const KernelVerdict& kernel : kernels_) {
    if (!has_late_contender(kernel)) continue;
    for (const CandidateTally& tally : kernel.tallies) {
      if (tally.failure.empty()) candidates.push_back(tally.candidate);
    }
  }
  return candidates;
}

void OptimizeLedger::take_retries(const OptimizeLedger& second) {
  for (const KernelVerdict& retried : second.kernels_) {
    if (retried.tallies.empty()) continue;
    KernelVerdict& kernel = kernel_for(retried.kernel);
    if (retried.launches != kernel.launches) continue;
    std::erase_if(kernel.tallies,
                  [](const CandidateTally& tally) { return tally.failure.empty(); });
    kernel.tallies.insert(kernel.tallies.begin(), retried.tallies.begin(), retried.tallies.end());
    kernel.obstacle = retried.obstacle;
    kernel.results_vary = retried.results_vary;
  }
}

std::vector<KernelVerdict> OptimizeLedger::verdicts() const {
  std::vector<KernelVerdict> verdicts = kernels_;
  for (KernelVerdict& kernel : verdicts) {
    const auto untried = untried_.find(kernel.kernel.kernel);
    if (untried != untried_.end()) kernel.untried_launches = untried->second;
    fail_shared_changes(kernel, verdicts);
    choose(kernel);
  }
  std::ranges::stable_sort(verdicts, std::greater(), &KernelVerdict::before);
  return verdicts;
}

std::vector<std::string> changes_of(const passes::PlanEntry& plan) {
  std::vector<std::string> changes = plan.changes;
  if (!plan.placement.empty()) changes.push_back(passes::to_text(plan.placement));
  return changes;
}

passes::Plan plan_of(const std::vector<KernelVerdict>& verdicts) {
  passes::Plan plan;
  for (const KernelVerdict& kernel : verdicts) {
    if (kernel.choice() == nullptr) continue;
    passes::PlanEntry& entry = plan.entries.emplace_back(kernel.choice()->candidate.plan);
    entry.changes = changes_of(entry);
    entry.speedup = kernel.choice()->speedup();
  }
  return plan;
}

}  // namespace warpwise::cli
