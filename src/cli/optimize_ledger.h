#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "device/observer.h"
#include "passes/plan.h"

namespace warpwise::cli {

/// A change must be this much faster, simulated or measured.
constexpr double kLeastOptimizedSpeedup = 1.02;

/// One way to build a kernel, over the launches in which it was tried.
struct CandidateTally {
  device::Candidate candidate;
  uint64_t launches = 0;
  uint64_t before = 0;
  uint64_t after = 0;
  uint64_t copy_cycles = 0;
  std::string failure;

  /// "placement", "reconvergence" or "both".
  std::string_view technique() const;
  double speedup() const;
};

struct MeasuredPair {
  double before_ns = 0;  // Both are 0 if it could not be timed.
  double after_ns = 0;
};

/// All that is known of one kernel.
struct KernelVerdict {
  passes::PlanEntry kernel;
  uint64_t launches = 0;
  uint64_t untried_launches = 0;  // Options such as --launch-count left them out.
  uint64_t cycles = 0;            // Of the launches themselves, not of trials.
  std::string obstacle;
  bool results_vary = false;
  std::vector<CandidateTally> tallies;

  // As they were for the longest launch.
  uint64_t longest = 0;
  std::string no_placement;
  std::string no_reconvergence;

  uint64_t surveyed_launches = 0;
  uint64_t surveyed_cycles = 0;
  std::map<std::string, uint64_t> scheduler_cycles;

  std::optional<size_t> kept;  // A tally.
  std::string reason;          // Why none is.
  std::optional<MeasuredPair> measured;

  const CandidateTally* choice() const { return kept ? &tallies[*kept] : nullptr; }
  uint64_t before() const;
  uint64_t after() const { return choice() != nullptr ? choice()->after : before(); }
  /// `before`, scaled as the surveyed launches were under that scheduler.
  uint64_t cycles_under(const std::string& scheduler) const;
};

/// Adds up the trials of a run, kernel by kernel, and chooses what to keep.
class OptimizeLedger {
 public:
  void add(const device::LaunchRecord& record);
  bool saw_fault() const { return saw_fault_; }

  /// If a candidate that may win was first proposed after its kernel's first launch: all that have
  /// not failed, to be tried in a second run. Otherwise none.
  std::vector<device::Candidate> candidates_to_retry() const;
  /// Takes the second run's tallies, for the kernels that it launched as often.
  void take_retries(const OptimizeLedger& second);

  /// The longest first.
  std::vector<KernelVerdict> verdicts() const;

 private:
  KernelVerdict& kernel_for(const passes::PlanEntry& identity);

  std::vector<KernelVerdict> kernels_;
  std::multimap<std::string, size_t> by_name_;
  std::map<std::string, uint64_t> untried_;  // By name.
  bool saw_fault_ = false;
};

/// What is kept.
passes::Plan plan_of(const std::vector<KernelVerdict>& verdicts);

/// For the reader: each prediction, and then the arrays that move.
std::vector<std::string> changes_of(const passes::PlanEntry& plan);

}  // namespace warpwise::cli
