#pragma once

#include "exec/launch.h"
#include "exec/launch_result.h"
#include "spec/gpu.h"

namespace warpwise::exec {

class Perturbation;

/// Runs a launch for its results and counts, with no clock. `max_cycles` counts the cycles that the
/// GPU would need to issue the instructions so far.
LaunchResult run_functional(const spec::Gpu& gpu, const Launch& launch,
                            const Environment& environment, Perturbation* perturbation = nullptr);

}  // namespace warpwise::exec
