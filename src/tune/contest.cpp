#include "tune/contest.h"

#include <algorithm>
#include <string_view>

#include "base/bits.h"
#include "base/error.h"

namespace warpwise::tune {
namespace {

/// The first warms the caches and the second sets the pace.
constexpr uint64_t kSampleWaves = 2;
/// A sample would save little on such a grid, and miss its last, partial wave.
constexpr uint64_t kMostWavesRunWhole = 3;

/// A variant's run with no clock is stopped at this multiple of the original's.
constexpr uint64_t kMostInstructions = 16;

device::Measurement measurement_of(const exec::LaunchResult& result) {
  return {result.timing ? result.timing->cycles : 0, result.counts.simt_efficiency()};
}

}  // namespace

device::Trial completed(device::Trial trial, std::string_view code) {
  const exec::LaunchResult& result = trial.result;
  if (result.outcome == exec::Outcome::kCompleted) return trial;
  const std::string_view headline =
      std::string_view(result.message).substr(0, result.message.find('\n'));
  if (result.outcome == exec::Outcome::kDeadlock) {
    throw LeaveAlone{
        text("{}, it does not end by itself: it may wait for the host or another stream", code)};
  }
  throw LeaveAlone{text("{}, it did not complete a trial: {}", code, headline)};
}

void compare(const device::Effects& original, const device::Effects& variant) {
  if (original == variant) return;
  throw LeaveAlone{text("{}, it {}: that depends on the order of its threads, or on the clock",
                        kChanged,
                        original.memory != variant.memory ? "leaves other bytes in memory"
                                                          : "prints something else")};
}

Contest::Contest(device::Trials& trials) : trials_(trials), original_(*trials.launch().kernel) {
  // A run with no clock is several times quicker, but cannot skip blocks.
  device::TrialOptions options{.timed = false};
  if (trials.launch().sampled) options = timed_options(original_);
  options.profile = true;
  device::Trial trial = completed(trials.run(original_, options), kAsItIs);
  profile_ = trial.result;
  if (options.timed) original_timed_ = std::move(trial);
}

/// A variant of lower occupancy gets more of its smaller waves, and so about the same blocks.
device::TrialOptions Contest::timed_options(const device::Kernel& kernel) const {
  const uint64_t wave = trials_.wave_blocks(original_);
  if (trials_.launch().grid.grid.count() <= kMostWavesRunWhole * wave) return {.digest = true};
  const uint64_t own_wave = trials_.wave_blocks(kernel);
  return {.max_waves = std::max(kSampleWaves, (kSampleWaves * wave + own_wave / 2) / own_wave)};
}

const device::Trial& Contest::original_timed() {
  if (!original_timed_) {
    original_timed_ = completed(trials_.run(original_, timed_options(original_)), kAsItIs);
  }
  return *original_timed_;
}

device::Measurement Contest::time_original() { return measurement_of(original_timed().result); }

std::optional<device::Measurement> Contest::time(const device::Kernel& variant,
                                                 uint64_t most_cycles) {
  device::TrialOptions options = timed_options(variant);
  const uint64_t sample = options.max_waves * trials_.wave_blocks(variant);
  const uint64_t blocks = trials_.launch().grid.grid.count();
  const uint64_t samples_in_grid = sample == 0 ? 1 : std::max<uint64_t>(blocks / sample, 1);
  options.max_cycles = divide_up(most_cycles, samples_in_grid);
  device::Trial trial = trials_.run(variant, options);
  if (trial.result.outcome == exec::Outcome::kCycleLimit) return std::nullopt;
  trial = completed(std::move(trial), kChanged);
  // With a clock, warps change places too, which a run without one would not show.
  compare(original_timed().effects, trial.effects);
  return measurement_of(trial.result);
}

void Contest::check_results(const device::Kernel& variant) {
  if (trials_.launch().sampled) return;
  device::TrialOptions options{.timed = false, .digest = true};
  const device::Effects expected = completed(trials_.run(original_, options), kAsItIs).effects;
  options.max_instructions = kMostInstructions * profile_.counts.warp_instructions;
  compare(expected, completed(trials_.run(variant, options), kChanged).effects);
}

}  // namespace warpwise::tune
