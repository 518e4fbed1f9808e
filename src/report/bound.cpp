#include "report/bound.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"

namespace warpwise::report {
namespace {

/// Nsight Compute's rule: a kernel with no unit above this has a latency issue.
constexpr double kNearPeak = 0.6;
constexpr size_t kUnitsShown = 3;

std::string resource_words(size_t resource) {
  switch (resource) {
    case exec::kIssueSlot: return "issue slots";
    case timing::kL1Path: return "L1 and shared memory";
    case timing::kL2Slices: return "L2";
    case timing::kL2Atomics: return "L2 atomics";
    case timing::kDramBus: return "DRAM";
    default: return text("{} pipe", timing::resource_name(resource));
  }
}

}  // namespace

Bound bound_of(const timing::Utilisation& utilisation) {
  std::array<size_t, timing::kResourceCount> order{};
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t unit) { return utilisation[unit]; });
  const auto figure = [&](size_t rank) {
    return text("{} {:.0f}%", resource_words(order[rank]), 100 * utilisation[order[rank]]);
  };
  std::string words = figure(0) + " of peak";
  for (size_t rank = 1; rank < kUnitsShown; ++rank) words += ", " + figure(rank);
  if (utilisation[order[0]] < kNearPeak) return {"latency", "latency: " + words};
  return {timing::resource_name(order[0]), words};
}

Peaks peaks_of(const spec::Gpu& gpu) {
  const double ghz = gpu.compute.clock_mhz / 1e3;
  const double subcore_ghz = ghz * gpu.sm.count * gpu.sm.subcores;
  const auto gflops = [&](spec::Pipe pipe) {
    return subcore_ghz * 2 * kWarpSize / std::max(gpu.pipeline(pipe).interval, 1U);
  };
  const bool has_tensor_cores = gpu.compute.major >= 7;
  return {.fp16_gflops = 2 * gflops(spec::Pipe::kFp16),
          .fp32_gflops = gflops(spec::Pipe::kFp32),
          .fp64_gflops = gflops(spec::Pipe::kFp64),
          .tensor_gflops = has_tensor_cores ? subcore_ghz * 2 * gpu.tensor.f16_rate : 0,
          .dram_gb_per_s = gpu.dram_peak_bytes_per_second() / 1e9,
          .l2_gb_per_s = ghz * gpu.l2.slices * gpu.l2.slice_bytes_per_cycle};
}

}  // namespace warpwise::report
