#include "calibrate/calibrate.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "calibrate/device_limits.h"
#include "calibrate/search.h"

namespace warpwise::calibrate {
namespace {

/// A figure within this share of the GPU's counts as the same.
constexpr double kMatched = 0.1;

struct Target {
  const Fit* fit;
  double figure;
};

Experiment experiment_for(const Fit& fit) {
  Experiment experiment{fit.program, {std::string(fit.measurement)}};
  if (!fit.minus.empty()) experiment.measurements.emplace_back(fit.minus);
  return experiment;
}

double figure_in(const Results& results, const Fit& fit) {
  return results.at(fit.measurement) - (fit.minus.empty() ? 0 : results.at(fit.minus));
}

/// Throws an Error that says why, if the GPU does not show the key.
double measure_figure(Laboratory& laboratory, const Fit& fit, const spec::Gpu& gpu) {
  Experiment experiment = experiment_for(fit);
  if (!fit.one_sm.empty()) experiment.measurements.emplace_back(fit.one_sm);
  const Results results = laboratory.measure(experiment);
  const double figure = figure_in(results, fit);
  if (!fit.one_sm.empty()) {
    const double sms_gb_per_s = results.at(fit.one_sm) * gpu.sm.count * gpu.compute.clock_mhz / 1e3;
    if (figure > 0.95 * sms_gb_per_s) fail("the SMs are what limits {}", fit.measurement);
  }
  return figure;
}

std::vector<Target> measure_targets(Laboratory& laboratory, Description& description) {
  std::vector<Target> targets;
  for (const Fit& fit : all_fits()) {
    if (fit.needs_partitions && description.gpu.l2.partitions == 1) continue;
    if (description.gpu.compute.major < fit.since_major) continue;
    try {
      targets.push_back({&fit, measure_figure(laboratory, fit, description.gpu)});
    } catch (const Error& error) {
      description.warnings.push_back(text("{} is inherited: {}", fit.key, error.what()));
    }
  }
  return targets;
}

void record_fit(const Target& target, double simulated, Description& description) {
  const Fit& fit = *target.fit;
  // A small latency is matched if it is as near as a whole number can bring it.
  const double rounding = fit.response.relative ? 0 : fit.response.gain / 2;
  const bool matched =
      std::abs(simulated - target.figure) <= std::max(kMatched * std::abs(target.figure), rounding);
  const std::string figures =
      text("{}{}{}: {:.5g}, and {:.5g} with this value", fit.measurement,
           fit.minus.empty() ? "" : " - ", fit.minus, target.figure, simulated);
  description.sources[std::string(fit.key)] =
      text("[{}] {}", matched ? "measured" : "unmatched", figures);
  if (!matched) description.warnings.push_back(text("{} is unmatched. {}", fit.key, figures));
}

Simulate simulation_of(const Fit& fit, Laboratory& laboratory) {
  return [&](const spec::Gpu& gpu) {
    const Results results = laboratory.simulate(experiment_for(fit), gpu);
    const bool all =
        std::ranges::all_of(results.values, [](auto& row) { return row.second.has_value(); });
    return all ? figure_in(results, fit) : NAN;
  };
}

/// Fits a key for the last time, and records how well. That a value which never moved gives the
/// right figure proves nothing, unless another value gives another.
void settle(const Target& target, const spec::Gpu& start, Laboratory& laboratory,
            Description& description) {
  const Fit& fit = *target.fit;
  const Simulate simulate = simulation_of(fit, laboratory);
  const double simulated = search(description.gpu, fit, target.figure, simulate);
  if (number_in(description.gpu, fit.key) != number_in(start, fit.key) ||
      answers_to_key(description.gpu, fit, simulated, simulate)) {
    return record_fit(target, simulated, description);
  }
  description.warnings.push_back(
      text("{} is inherited: {} does not depend on it here", fit.key, fit.measurement));
}

}  // namespace

std::vector<std::string_view> programs_needed() {
  std::vector<std::string_view> programs = {"device"};
  for (const Fit& fit : all_fits()) {
    if (std::ranges::find(programs, fit.program) == programs.end()) programs.push_back(fit.program);
  }
  return programs;
}

Description calibrate(Laboratory& laboratory, const std::optional<spec::Gpu>& base) {
  const Results device = laboratory.measure({"device"});
  laboratory.show_progress(text("measuring {}", device.gpu));
  const auto home_bytes = laboratory.measure({"partitions", {"home_bytes"}}).find("home_bytes");
  Description description =
      describe_limits(base ? *base : nearest_builtin(device), device, home_bytes);
  const std::vector<Target> targets = measure_targets(laboratory, description);

  // The second pass takes up what the later keys did to the earlier figures.
  laboratory.show_progress(
      text("fitting {} keys in the simulator, starting from {}", targets.size(), description.base));
  const spec::Gpu start = description.gpu;
  for (const auto& [fit, figure] : targets) {
    search(description.gpu, *fit, figure, simulation_of(*fit, laboratory));
  }
  laboratory.show_progress("fitting them once more");
  for (const Target& target : targets) settle(target, start, laboratory, description);
  return description;
}

}  // namespace warpwise::calibrate
