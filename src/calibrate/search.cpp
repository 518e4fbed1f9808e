#include "calibrate/search.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "calibrate/description.h"
#include "spec/keys.h"

namespace warpwise::calibrate {
namespace {

constexpr size_t kMaxTrials = 10;
constexpr int kMaxFruitlessTrials = 4;

/// Figures that differ by less than this share are the same.
constexpr double kSame = 0.002;

/// Multiplying would leave a zero as it is.
constexpr double kLeastFactor = 0.01;

struct Trial {
  double value = 0;
  double figure = 0;
};

/// A power law is a straight line between logarithms.
double straighten(const Response& response, double number) {
  return response.relative ? std::log(std::max(number, 1e-9)) : number;
}

double three_digits(double number) {
  const double scale = std::pow(10, 2 - std::floor(std::log10(number)));
  return scale >= 1 ? std::round(number * scale) / scale : std::round(number);
}

/// The secant method. Where the figure hardly answers, something else limits it, so the steps grow
/// until the key does.
double next_gain(const Response& response, double gain, const Trial& before, const Trial& after) {
  const double seen = (straighten(response, after.figure) - straighten(response, before.figure)) /
                      (straighten(response, after.value) - straighten(response, before.value));
  return seen / gain > 0.5 ? seen : gain / 2;
}

double next_value(const Fit& fit, double gain, const Trial& last, double target) {
  const Response& response = fit.response;
  const double change = (straighten(response, target) - straighten(response, last.figure)) / gain;
  if (response.relative) {
    return three_digits(std::max(last.value, kLeastFactor) *
                        std::exp(std::clamp(change, -5.0, 5.0)));
  }
  const double value = last.value + change;
  return fit.step == 0 ? value : std::round(value / fit.step) * fit.step;
}

}  // namespace

double search(spec::Gpu& gpu, const Fit& fit, double target, const Simulate& simulate) {
  const auto error = [target](const Trial& trial) { return std::abs(trial.figure - target); };
  const double same = kSame * std::abs(target);
  std::vector<Trial> trials = {{number_in(gpu, fit.key), simulate(gpu)}};
  Trial best = trials[0];
  double gain = fit.response.gain;

  for (int fruitless = 0; error(best) > same && fruitless < kMaxFruitlessTrials;) {
    const Trial last = trials.back();
    const double value = set_number(gpu, fit.key, next_value(fit, gain, last, target));
    const bool tried = std::ranges::find(trials, value, &Trial::value) != trials.end();
    if (tried || trials.size() == kMaxTrials || !spec::conflicts_in(gpu).empty()) break;

    const Trial trial = trials.emplace_back(Trial{value, simulate(gpu)});
    if (std::isnan(trial.figure)) break;
    gain = next_gain(fit.response, gain, last, trial);
    // A value that gains next to nothing is not preferred: it may lie far out on a plateau.
    if (error(trial) < error(best) - same) {
      best = trial;
      fruitless = 0;
    } else {
      ++fruitless;
    }
  }
  set_number(gpu, fit.key, best.value);
  return best.figure;
}

bool answers_to_key(const spec::Gpu& gpu, const Fit& fit, double figure, const Simulate& simulate) {
  const double value = number_in(gpu, fit.key);
  return std::ranges::any_of(std::array{value * 0.6, value * 1.4 + 1}, [&](double other) {
    spec::Gpu changed = gpu;
    return set_number(changed, fit.key, other) != value && spec::conflicts_in(changed).empty() &&
           std::abs(simulate(changed) - figure) > kSame * std::abs(figure);
  });
}

}  // namespace warpwise::calibrate
