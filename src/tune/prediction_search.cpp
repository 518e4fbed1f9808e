#include "tune/prediction_search.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "base/bits.h"
#include "base/error.h"
#include "passes/reconverge/candidates.h"
#include "ptx/marker.h"
#include "tune/naming.h"
#include "tune/threshold_search.h"

namespace warpwise::tune {
namespace {

using device::Attempt;

/// Candidates without a hint must promise this share of the instructions.
constexpr double kLeastSaving = 0.03;
/// Of those, so many are timed, and so many are looked at. The rest of them would be refusals.
constexpr size_t kMostTimed = 3;
constexpr size_t kMostConsidered = 8;
/// A change must be this much faster, since the real launch meets another L2.
constexpr double kMargin = 1.02;

/// A trial is stopped once it has taken this much longer than what it competes with.
constexpr double kPatienceFactor = 1.3;

/// A thread gets registers in such steps, and ptxas takes no lower limit.
constexpr uint32_t kRegisterStep = 8;
constexpr uint32_t kFewestRegisters = 16;
/// Below this SIMT efficiency, a user expects to hear what could be done.
constexpr double kDivergent = 0.6;

bool beats(uint64_t cycles, uint64_t other) {
  return static_cast<double>(cycles) * kMargin <= static_cast<double>(other);
}

bool is_hinted(const passes::Prediction& prediction) { return !prediction.hint.empty(); }

bool same_point(const Attempt& one, const Attempt& other) {
  return one.remark.point == other.remark.point && one.prediction.point == other.prediction.point;
}

/// 0 if its hint has none.
uint32_t hinted_threshold(const ptx::Module& code, const passes::Prediction& prediction) {
  for (const ptx::Statement& statement : code.find_function(prediction.start.function)->body) {
    const std::optional<ptx::Marker> marker = ptx::marker_in(statement);
    if (marker && marker->kind == ptx::Marker::Kind::kPredict && marker->name == prediction.hint) {
      return marker->threshold;
    }
  }
  return 0;
}

std::string shortfall(const Attempt& attempt) {
  const double speed =
      static_cast<double>(attempt.before.cycles) / static_cast<double>(attempt.after.cycles);
  return text("its best speed is {:.2f}x, and {:.2f}x is needed", speed, kMargin);
}

passes::DivergenceProfile divergence_of(const exec::LaunchResult& result) {
  passes::DivergenceProfile profile;
  for (const auto& [line, issued] : result.ptx_lines) {
    profile[line] = {issued.warp_instructions, issued.thread_instructions};
  }
  return profile;
}

/// A candidate, on top of those that are chosen.
struct Entry {
  Attempt attempt;
  std::shared_ptr<const device::Kernel> variant;  // At the best threshold, if a trial completed.
  size_t remarks = 0;                             // Of all its predictions.

  /// A hint wins a near tie.
  double rank() const {
    return static_cast<double>(attempt.after.cycles) /
           (is_hinted(attempt.prediction) ? kMargin : 1);
  }
};

class PredictionSearch {
 public:
  PredictionSearch(device::Trials& trials, Contest& contest)
      : trials_(trials),
        contest_(contest),
        code_(trials.code()),
        kernel_(*code_.find_function(trials.launch().grid.program->name)) {}

  Choice run() {
    try {
      try_each_alone();
      combine();
      if (chosen_.empty()) throw LeaveAlone{why_none()};
      contest_.check_results(*chosen_.back().variant);
    } catch (const LeaveAlone& verdict) {
      return conclude(verdict.reason);
    }
    return conclude("");
  }

 private:
  void try_each_alone() {
    size_t considered = 0;
    size_t timed = 0;
    for (const passes::Candidate& candidate :
         passes::find_candidates(code_, kernel_, divergence_of(contest_.profile()))) {
      const bool hinted = is_hinted(candidate.prediction);
      if (!hinted && (candidate.saving < kLeastSaving || timed == kMostTimed ||
                      ++considered > kMostConsidered)) {
        break;
      }
      Entry& entry = others_.emplace_back(Entry{{candidate.prediction}});
      if (hinted)
        entry.attempt.prediction.threshold = hinted_threshold(code_, candidate.prediction);
      measure(entry);
      if (!hinted && !entry.attempt.thresholds.empty()) ++timed;
    }
  }

  /// Takes the fastest, then each of the others that adds to it at its own best threshold.
  void combine() {
    std::ranges::stable_sort(others_, {}, [](const Entry& entry) {
      return std::pair(entry.variant == nullptr, entry.rank());
    });
    for (auto next = others_.begin(); next != others_.end() && next->variant;) {
      std::optional<Entry> taken = admit(*next);
      if (taken) chosen_.push_back(std::move(*taken));
      next = taken ? others_.erase(next) : next + 1;
    }
  }

  std::optional<Entry> admit(Entry& alone) {
    Attempt& attempt = alone.attempt;
    if (chosen_.empty() && beats(attempt.after.cycles, attempt.before.cycles)) return alone;
    attempt.rejection =
        chosen_.empty() ? shortfall(attempt) : "it adds too little to what was chosen";
    if (chosen_.empty() || attempt.after.cycles >= attempt.before.cycles) return std::nullopt;

    const auto is_rival = [&](const Entry& other) { return same_point(other.attempt, attempt); };
    if (std::ranges::any_of(chosen_, is_rival)) return std::nullopt;
    Entry added{{attempt.prediction}};
    measure(added);
    if (!added.variant || !beats(added.attempt.after.cycles, added.attempt.before.cycles)) {
      return std::nullopt;
    }
    added.attempt.thresholds = attempt.thresholds;
    return added;
  }

  /// Searches for a threshold, unless the prediction has one.
  void measure(Entry& entry) try {
    Attempt& attempt = entry.attempt;
    std::map<uint32_t, std::shared_ptr<const device::Kernel>> variants;
    const auto variant_at = [&](uint32_t threshold) -> const device::Kernel& {
      if (!variants.contains(threshold)) variants[threshold] = build(entry, threshold);
      return *variants[threshold];
    };
    const auto cycles_at = [&](uint32_t threshold) {
      const auto measured = contest_.time(variant_at(threshold), cycle_limit(attempt));
      attempt.thresholds.push_back({threshold, measured});
      return measured ? measured->cycles : kTooSlow;
    };

    uint32_t best = attempt.prediction.threshold;
    // A refusal shows before the original is timed, and so costs no trial.
    variant_at(best != 0 ? best : kFirstThreshold);
    attempt.before = chosen_.empty() ? contest_.time_original() : chosen_.back().attempt.after;
    if (best != 0) {
      cycles_at(best);
    } else {
      best = search_threshold(cycles_at, std::min(fastest_, attempt.before.cycles));
    }
    attempt.prediction.threshold = attempt.remark.threshold = best;
    const auto measured =
        std::ranges::find(attempt.thresholds, best, &device::ThresholdTrial::threshold)->measured;
    if (!measured) fail("it is more than {}x slower at every threshold tried", kPatienceFactor);
    attempt.after = *measured;
    entry.variant = variants[best];
    fastest_ = std::min(fastest_, measured->cycles);
  } catch (const Error& error) {
    entry.attempt.rejection = error.what();
  }

  /// Its rivals are the code without it, and every trial so far that waits at the same point.
  uint64_t cycle_limit(const Attempt& attempt) const {
    uint64_t least = attempt.before.cycles;
    for (const Entry& rival : others_) {
      if (!same_point(rival.attempt, attempt)) continue;
      for (const device::ThresholdTrial& trial : rival.attempt.thresholds) {
        if (trial.measured) least = std::min(least, trial.measured->cycles);
      }
    }
    return static_cast<uint64_t>(kPatienceFactor * static_cast<double>(least));
  }

  /// Whether a grid that was resident at once would need a second wave, or could not start.
  bool outgrows_grid(const device::Kernel& variant) const {
    const uint64_t blocks = trials_.launch().grid.grid.count();
    const uint64_t wave = trials_.wave_blocks(variant);
    return wave == 0 || (wave < blocks && blocks <= trials_.wave_blocks(*trials_.launch().kernel));
  }

  /// Throws an Error with the reason if there is no such variant.
  std::shared_ptr<const device::Kernel> build(Entry& entry, uint32_t threshold) {
    std::vector<passes::Prediction> predictions;
    predictions.reserve(chosen_.size() + 1);
    for (const Entry& chosen : chosen_) predictions.push_back(chosen.attempt.prediction);
    predictions.emplace_back(entry.attempt.prediction).threshold = threshold;

    ptx::Module changed = code_;
    const std::vector<passes::Remark> remarks =
        passes::reconverge(changed, predictions, passes::Steering::kVotes);
    const auto own = std::span(remarks).subspan(chosen_.empty() ? 0 : chosen_.back().remarks);
    if (own.empty()) fail("the hint is in no code that this kernel runs");
    // A hint that was inlined in several places may be refused in only some.
    const auto applied = std::ranges::find(own, "", &passes::Remark::refusal);
    entry.attempt.remark = applied != own.end() ? *applied : own.front();
    entry.remarks = remarks.size();
    if (applied == own.end()) throw Error(own.front().refusal);

    std::shared_ptr<const device::Kernel> variant = trials_.build(std::move(changed));
    if (passes::Prediction& prediction = entry.attempt.prediction;
        prediction.max_registers == 0 && prediction.start.function == kernel_.name &&
        outgrows_grid(*variant)) {
      prediction.max_registers = std::clamp(
          round_up(trials_.launch().kernel->registers, kRegisterStep), kFewestRegisters, 255U);
      return build(entry, threshold);
    }
    if (trials_.wave_blocks(*variant) == 0) {
      fail("it needs {} registers, too many for this block", variant->registers);
    }
    return variant;
  }

  std::string why_none() const {
    if (others_.empty()) {
      return text("no loop or call could save {:.0f}% of its instructions{}", 100 * kLeastSaving,
                  contest_.profile().counts.simt_efficiency() < kDivergent
                      ? ". If a thread has one task, give it many with warpwise::tasks"
                      : "");
    }
    return others_.front().attempt.rejection;
  }

  Choice conclude(const std::string& left_alone) {
    Choice choice{.account = {.left_alone = left_alone}};
    const auto reject = [&](Attempt& attempt) {
      if (attempt.rejection.empty()) attempt.rejection = left_alone;
      choice.account.rejected.push_back(std::move(attempt));
    };
    for (Entry& entry : chosen_) {
      if (left_alone.empty()) {
        choice.account.chosen.push_back(std::move(entry.attempt));
        choice.variant = entry.variant;
      } else {
        reject(entry.attempt);
      }
    }
    for (Entry& entry : others_) reject(entry.attempt);
    name_and_plan(choice.account, code_, kernel_);
    return choice;
  }

  device::Trials& trials_;
  Contest& contest_;
  const ptx::Module code_;
  const ptx::Function& kernel_;
  std::vector<Entry> chosen_;  // Each variant holds those before it too.
  std::vector<Entry> others_;
  uint64_t fastest_ = kTooSlow;
};

}  // namespace

Choice choose_predictions(device::Trials& trials, Contest& contest) {
  return PredictionSearch(trials, contest).run();
}

}  // namespace warpwise::tune
