#pragma once

#include "calibrate/description.h"
#include "calibrate/results.h"

namespace warpwise::calibrate {

/// The built-in description that is nearest in compute capability, and then in its count of SMs.
/// `device` is the output of bench/micro/device.cu.
spec::Gpu nearest_builtin(const Results& device);

/// `base` with the device's name, limits and clock, and with the partitions of its L2. `home_bytes`
/// is the measurement of that name. Throws an Error if the simulator cannot be such a GPU.
Description describe_limits(const spec::Gpu& base, const Results& device,
                            std::optional<double> home_bytes);

}  // namespace warpwise::calibrate
