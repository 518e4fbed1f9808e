// Launches that do not fill the GPU: too few blocks fit, or too few are there.
#include <algorithm>

#include "base/error.h"
#include "tune/advice/case.h"

namespace warpwise::tune {
namespace {

constexpr double kEnoughOccupancy = 0.8;

std::string occupancy_cure(std::string_view limiter) {
  if (limiter == "registers") {
    return "Use fewer registers, or cap them with __launch_bounds__. Spills would cost some of the "
           "gain.";
  }
  if (limiter == "shared memory") return "Use less shared memory for each thread.";
  return "Choose a block size that fills the SM, such as 256 threads.";
}

Suspect low_occupancy(const Case& kernel) {
  const device::LaunchRecord& record = kernel.record;
  Suspect suspect = kernel.suspect(device::Cause::kOccupancy, std::nullopt);
  suspect.what_if.roomy = true;
  suspect.promise = std::min(1 - record.theoretical_occupancy, 1 - kernel.top_utilisation());
  suspect.tip.evidence = text("theoretical occupancy is {:.1f}%, limited by {}",
                              100 * record.theoretical_occupancy, record.occupancy_limiter);
  suspect.tip.cure = occupancy_cure(record.occupancy_limiter);
  return suspect;
}

/// Into how many parts a thread's work could be cut: the trips of its loops, on average.
double divisibility(const Case& kernel) {
  const uint64_t warps = kernel.blocks_run * divide_up(kernel.launch.grid.block.count(), kWarpSize);
  double once = 0;
  for (uint32_t op = 0; op < kernel.size(); ++op) {
    once += static_cast<double>(std::min(kernel.runs(op), warps));
  }
  return static_cast<double>(kernel.operations) / once;
}

/// The trial runs only as many blocks as make whole waves, if need be on fewer SMs. That gives the
/// pace of full SMs.
Suspect partial_wave(const Case& kernel) {
  const uint64_t blocks = kernel.launch.grid.grid.count();
  const uint64_t wave = kernel.wave_blocks;
  Suspect suspect = kernel.suspect(device::Cause::kPartialWave, std::nullopt);
  suspect.least_share = kernel.top_utilisation();
  if (blocks > wave) {
    suspect.what_if.blocks = blocks / wave * wave;
    suspect.tip.evidence = text("{:.2f} waves: the last has {} of the {} blocks that the GPU holds",
                                share_of(blocks, wave), blocks % wave, wave);
    suspect.tip.cure = text(
        "Launch a multiple of {} blocks, with a grid-stride loop, or many more and shorter ones.",
        wave);
  } else {
    const uint64_t per_sm = divide_up(wave, kernel.gpu.sm.count);
    suspect.what_if.sms = static_cast<uint32_t>(std::max<uint64_t>(blocks / per_sm, 1));
    suspect.what_if.blocks = std::min(blocks, suspect.what_if.sms * per_sm);
    suspect.least_share = std::max(suspect.least_share, 1 / divisibility(kernel));
    suspect.tip.evidence = text("{:.2f} waves: the grid has {} of the {} blocks that the GPU holds",
                                share_of(blocks, wave), blocks, wave);
    suspect.tip.cure = "If the trips of its loops are independent, share them among more blocks.";
  }
  suspect.promise = 1 - std::max(share_of(blocks, round_up(blocks, wave)), suspect.least_share);
  return suspect;
}

}  // namespace

void suspect_shape(const Case& kernel, Suspects& suspects) {
  const exec::Launch& launch = kernel.launch.grid;
  // Their blocks depend on each other, and on where they run.
  if (launch.cooperative || launch.cluster) return;
  if (kernel.launch.quco) return;  // The unit chose its grid and its shared memory.
  const uint64_t blocks = launch.grid.count();
  if (blocks > kernel.wave_blocks && kernel.record.theoretical_occupancy < kEnoughOccupancy &&
      kernel.record.occupancy_limiter != "warps") {
    suspects.push_back(low_occupancy(kernel));
  }
  if (blocks % kernel.wave_blocks != 0 && blocks == kernel.blocks_run) {
    suspects.push_back(partial_wave(kernel));
  }
}

}  // namespace warpwise::tune
