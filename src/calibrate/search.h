#pragma once

#include <functional>

#include "calibrate/fits.h"
#include "spec/gpu.h"

namespace warpwise::calibrate {

using Simulate = std::function<double(const spec::Gpu&)>;  // NaN if the GPU has no such figure.

/// Moves the fit's key until `simulate` gives the figure `target`, or comes no nearer. Leaves the
/// key at the best value that it tried, and returns the figure there. It tries only valid GPUs.
double search(spec::Gpu& gpu, const Fit& fit, double target, const Simulate& simulate);

/// Whether a larger or a smaller value of the key moves the simulated figure away from `figure`.
bool answers_to_key(const spec::Gpu& gpu, const Fit& fit, double figure, const Simulate& simulate);

}  // namespace warpwise::calibrate
