#include "tune/advice/inquiry.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace warpwise::tune {
namespace {

constexpr size_t kMaxTips = 3;
constexpr size_t kMaxSuspects = 4;
constexpr size_t kMaxSuspectsIfThorough = 12;
constexpr double kLeastPromise = 0.05;
constexpr double kLeastSpeedup = 1.03;

/// A trial may take this effort, or this part of the launch's if that is more.
constexpr uint64_t kTrialEffort = 2'500'000;
constexpr uint64_t kPartsOfLaunch = 8;
constexpr uint64_t kSampledWaves = 2;

Suspects likely_causes(const Case& kernel, size_t most) {
  Suspects suspects;
  const auto drop_unlikely = [&] {
    std::erase_if(suspects, [](const Suspect& each) { return each.promise < kLeastPromise; });
  };
  suspect_accesses(kernel, suspects);
  drop_unlikely();
  suspect_latency(kernel, suspects);
  suspect_contention(kernel, suspects);
  suspect_divergence(kernel, suspects);
  suspect_shape(kernel, suspects);
  drop_unlikely();
  std::ranges::stable_sort(suspects, std::greater(), &Suspect::promise);
  suspects.resize(std::min(suspects.size(), most));
  return suspects;
}

/// Whether it may wait for the host or for another launch, or start one.
bool may_need_others(const lower::Program& program) {
  return std::ranges::any_of(program.ops, [](const lower::Op& op) {
    if (op.kind == lower::OpKind::kService) {
      return op.mode_as<lower::Service>() == lower::Service::kRuntime;
    }
    return op.kind == lower::OpKind::kLoopBack && op.mode_as<lower::Loop>() == lower::Loop::kSpin;
  });
}

/// How far a run got, and in what time.
struct Lap {
  double cycles = 0;
  bool complete = false;  // Or else it was cut short, and `cycles` are not the whole grid's.
  timing::OpProfiles profiles;
};

uint64_t progress_of(const timing::OpProfiles& profiles, const OpList& retries) {
  uint64_t threads = 0;
  for (uint32_t op = 0; op < profiles.size(); ++op) {
    if (std::ranges::find(retries, op) == retries.end()) {
      threads += profiles[op].counts.thread_instructions;
    }
  }
  return threads;
}

/// The part of a run's work that a suspect touches. All of it, if it is about the whole launch.
double presence_of(const Suspect& suspect, const timing::OpProfiles& profiles) {
  const std::vector<timing::Relief>& reliefs = suspect.what_if.reliefs;
  uint64_t threads = 0;
  for (size_t op = 0; op < reliefs.size(); ++op) {
    if (reliefs[op] != timing::Relief::kNone) threads += profiles[op].counts.thread_instructions;
  }
  return reliefs.empty() ? 1 : share_of(threads, progress_of(profiles, {}));
}

class Judge {
 public:
  Judge(const Case& kernel, const device::Finished& finished, bool thorough, Inquiry& inquiry)
      : kernel_(kernel), finished_(finished), inquiry_(inquiry) {
    if (kernel.timing.sampled_blocks != 0) waves_ = kernel.blocks_run / kernel.wave_blocks;
    if (!thorough) limit_trials();
  }

  /// False if the launch does not run without the rest of the program.
  bool find_baseline() {
    if (!limited_ && finished_.alone && !may_need_others(kernel_.program)) {
      baseline_ = {static_cast<double>(kernel_.timing.cycles), true, kernel_.profiles};
      return true;
    }
    // Alone, it may find less in L2 than it did.
    std::optional<Lap> lap = run({}, 4 * kernel_.timing.cycles);
    if (lap) baseline_ = std::move(*lap);
    return lap.has_value();
  }

  /// The share of the launch's time that is left without the suspect.
  std::optional<double> share_without(const Suspect& suspect) {
    const double longest = std::max(baseline_.cycles, static_cast<double>(kernel_.timing.cycles));
    const uint32_t sms = suspect.what_if.sms != 0 ? suspect.what_if.sms : kernel_.gpu.sm.count;
    const double crowding = share_of(kernel_.gpu.sm.count, sms);
    const std::optional<Lap> lap =
        run(suspect.what_if, static_cast<uint64_t>(longest * std::min(crowding, 32.0)));
    if (!lap) return std::nullopt;
    const double share = suspect.what_if.blocks != 0
                             ? spread_out(at_pace_of(*lap, suspect) * suspect.work_left, crowding)
                             : 1 - suspect.real_part * (1 - against_baseline(*lap, suspect));
    return std::isfinite(share) ? std::optional(std::max(share, suspect.least_share))
                                : std::nullopt;
  }

  std::string note() const {
    if (!baseline_.complete) {
      return text(
          "gains are estimated from the launch's first {:.0f}%",
          100 * share_of(progress_of(baseline_.profiles, {}), progress_of(kernel_.profiles, {})));
    }
    return limited_ && waves_ != 0 ? text("gains are extrapolated from {} waves", waves_) : "";
  }

 private:
  void limit_trials() {
    const uint64_t effort = effort_of(kernel_.profiles);
    const uint64_t allowed = std::max(kTrialEffort, effort / kPartsOfLaunch);
    // A part needs a baseline of its own, so a large one saves nothing.
    if (effort <= 2 * allowed) return;
    limited_ = true;
    const double affordable = share_of(allowed, effort);
    const auto waves =
        static_cast<uint64_t>(affordable * share_of(kernel_.blocks_run, kernel_.wave_blocks));
    if (waves >= kSampledWaves) {
      waves_ = std::min(waves, 2 * kSampledWaves);
    } else {
      operations_ = static_cast<uint64_t>(affordable * static_cast<double>(kernel_.operations));
    }
  }

  std::optional<Lap> run(timing::WhatIf what_if, uint64_t max_cycles) {
    what_if.operations = operations_;
    device::Trial trial = finished_.replays->run(
        {.max_waves = waves_, .max_cycles = max_cycles + 1, .what_if = std::move(what_if)});
    ++inquiry_.advice.trials;
    inquiry_.effort += effort_of(trial.profiles);
    uint64_t operations = 0;
    for (const timing::OpProfile& op : trial.profiles) operations += op.counts.warp_instructions;
    const exec::LaunchResult& result = trial.result;
    const bool complete = result.outcome == exec::Outcome::kCompleted;
    const bool cut = result.outcome == exec::Outcome::kCycleLimit && operations_ != 0 &&
                     operations >= operations_;
    if (!result.timing || !(complete || cut)) return std::nullopt;
    const uint64_t sampled = result.timing->sampled_blocks;
    if (sampled != 0) scale(trial.profiles, kernel_.launch.grid.grid.count(), sampled);
    return Lap{static_cast<double>(result.timing->cycles), complete, std::move(trial.profiles)};
  }

  static void scale(timing::OpProfiles& profiles, uint64_t blocks, uint64_t sampled) {
    for (timing::OpProfile& op : profiles) {
      op.counts.thread_instructions = static_cast<uint64_t>(
          static_cast<double>(op.counts.thread_instructions) * share_of(blocks, sampled));
    }
  }

  double at_pace_of(const Lap& lap, const Suspect& suspect) const {
    // An extrapolated lap stands for the blocks that it was given, and not for the grid.
    const bool extrapolated = lap.complete && waves_ != 0;
    const double part =
        extrapolated ? share_of(suspect.what_if.blocks, kernel_.launch.grid.grid.count())
                     : share_of(progress_of(lap.profiles, {}), progress_of(kernel_.profiles, {}));
    const auto whole =
        baseline_.complete ? baseline_.cycles : static_cast<double>(kernel_.timing.cycles);
    return lap.cycles / part / whole;
  }

  /// More SMs share the work, but not the time to start their blocks and drain their stores.
  double spread_out(double share, double crowding) const {
    const spec::Gpu& gpu = kernel_.gpu;
    const double filling = static_cast<double>(kernel_.wave_blocks) / gpu.launch.blocks_per_cycle;
    const double fixed = (filling + gpu.l2.latency) / static_cast<double>(kernel_.timing.cycles);
    return share / crowding + fixed * (1 - 1 / crowding);
  }

  double against_baseline(const Lap& lap, const Suspect& suspect) const {
    const double share = lap.cycles / baseline_.cycles;
    if (lap.complete && baseline_.complete) return share;
    const double work = share_of(progress_of(lap.profiles, suspect.retries),
                                 progress_of(baseline_.profiles, suspect.retries));
    // The start of a launch may have more than its share of the suspect.
    const double typical = std::min(
        1.0, presence_of(suspect, kernel_.profiles) / presence_of(suspect, baseline_.profiles));
    return 1 - typical * (1 - share / work);
  }

  const Case& kernel_;
  const device::Finished& finished_;
  Inquiry& inquiry_;
  bool limited_ = false;
  uint64_t waves_ = 0;  // These two are 0 for no limit.
  uint64_t operations_ = 0;
  Lap baseline_;
};

/// A line can be the suspect of several loops, when one is what unrolling left of the other.
void keep_best(std::vector<device::Tip>& tips) {
  std::ranges::stable_sort(tips, {}, &device::Tip::cycles_without);
  std::vector<device::Tip> best;
  for (device::Tip& tip : tips) {
    const bool repeats =
        tip.line != 0 && std::ranges::any_of(best, [&](const device::Tip& kept) {
          return kept.cause == tip.cause && kept.line == tip.line && kept.file == tip.file;
        });
    if (!repeats && best.size() < kMaxTips) best.push_back(std::move(tip));
  }
  tips = std::move(best);
}

}  // namespace

uint64_t effort_of(const timing::OpProfiles& profiles) {
  uint64_t effort = 0;
  for (const timing::OpProfile& op : profiles) {
    effort += op.counts.warp_instructions + op.counts.global_sectors / 2;
  }
  return effort;
}

Inquiry inquire(const spec::Gpu& gpu, const device::Finished& finished, bool thorough) {
  const Case kernel(gpu, finished);
  Inquiry inquiry;
  Suspects suspects = likely_causes(kernel, thorough ? kMaxSuspectsIfThorough : kMaxSuspects);
  if (suspects.empty()) return inquiry;

  Judge judge(kernel, finished, thorough, inquiry);
  if (!judge.find_baseline()) {
    inquiry.advice.tried = false;
    inquiry.advice.note =
        "not tried, since the launch does not run without the rest of the program";
    return inquiry;
  }
  for (Suspect& suspect : suspects) {
    const std::optional<double> share = judge.share_without(suspect);
    if (!share || *share * kLeastSpeedup > 1) continue;
    suspect.tip.cycles_without = static_cast<uint64_t>(
        std::max(1.0, std::round(*share * static_cast<double>(kernel.timing.cycles))));
    inquiry.advice.tips.push_back(std::move(suspect.tip));
  }
  keep_best(inquiry.advice.tips);
  inquiry.advice.note = judge.note();
  return inquiry;
}

}  // namespace warpwise::tune
