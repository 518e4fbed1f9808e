#pragma once

// The environment through which `warpwise optimize --measure` speaks to builds and programs.

namespace warpwise::embedded {

/// `warpwise nvcc` builds this plan in, whatever --plan says, with the calls that measure.
constexpr const char* kMeasuredPlanVariable = "WARPWISE_MEASURED_PLAN";
/// A file to which it then writes, if it has compiled device code.
constexpr const char* kMeasuredReceiptVariable = "WARPWISE_MEASURED_RECEIPT";

/// A file. Each measured launch adds "KERNEL NANOSECONDS EFFECTS", where the last is a digest of
/// what it changed, or 0. A launch that could not be measured adds only "KERNEL".
constexpr const char* kMeasureLogVariable = "WARPWISE_MEASURE_LOG";
/// Their stable names, with spaces between.
constexpr const char* kMeasureKernelsVariable = "WARPWISE_MEASURE_KERNELS";
/// If it is not empty, launches are checked. Otherwise they are timed.
constexpr const char* kMeasureChecksVariable = "WARPWISE_MEASURE_CHECKS";

}  // namespace warpwise::embedded
