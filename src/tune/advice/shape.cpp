// Launches that do not fill the GPU: blocks are too small, too few fit, or too few are there.
#include <algorithm>
#include <cmath>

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
  return "Use less shared memory for each thread.";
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

/// The share of the time that memory would need for the same data, however full the warps were.
double memory_floor(const Case& kernel) {
  uint64_t bytes = 0;
  uint64_t sectors = 0;
  for (uint32_t op = 0; op < kernel.size(); ++op) {
    const exec::Counts& counts = kernel.counts(op);
    if (counts.global_requests == 0) continue;
    bytes += counts.thread_instructions * kernel.program.ops[op].access.bytes();
    sectors += counts.global_sectors;
  }
  const double used = std::min(share_of(bytes, sectors * spec::kSectorBytes), 1.0);
  const timing::Utilisation& use = kernel.utilisation;
  return std::max(
      {used * use[timing::kL2Slices], used * use[timing::kL2Atomics], use[timing::kDramBus]});
}

/// Blocks that leave lanes of their warps empty, or that meet the SM's limit on blocks. A trial
/// cannot regroup threads, so it runs as many of the warps as full ones would number.
std::optional<Suspect> small_blocks(const Case& kernel) {
  const uint64_t blocks = kernel.launch.grid.grid.count();
  const uint64_t threads = kernel.launch.grid.block.count();
  const uint64_t lanes = round_up(threads, uint64_t{kWarpSize});
  const auto enough =
      static_cast<uint64_t>(std::ceil(static_cast<double>(blocks) * share_of(threads, lanes)));
  const bool capped = kernel.record.occupancy_limiter == "blocks";
  const bool crowded = capped && blocks > kernel.gpu.sm.count;
  if (enough >= blocks && !crowded) return std::nullopt;

  Suspect suspect = kernel.suspect(device::Cause::kOccupancy, std::nullopt);
  suspect.what_if.roomy = capped;
  suspect.least_share = memory_floor(kernel);
  if (enough < blocks) {
    suspect.what_if.blocks = enough;
    suspect.work_left = share_of(enough, blocks);
    suspect.promise = 1 - std::max(suspect.work_left, suspect.least_share);
    suspect.tip.evidence = text("a block fills {} of the {} lanes that it takes", threads, lanes);
  } else {
    suspect.tip.evidence = text("a block has only {} threads", threads);
  }
  if (crowded) {
    suspect.promise = std::max(suspect.promise, 1 - kernel.top_utilisation());
    suspect.tip.evidence += text(", and the limit on blocks holds occupancy to {:.1f}%",
                                 100 * kernel.record.theoretical_occupancy);
  }
  suspect.tip.cure =
      "Put the same threads in fewer blocks, of a multiple of 32 threads such as 128 or 256.";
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
  if (std::optional<Suspect> small = small_blocks(kernel)) suspects.push_back(std::move(*small));
  const std::string_view limiter = kernel.record.occupancy_limiter;
  if (blocks > kernel.wave_blocks && kernel.record.theoretical_occupancy < kEnoughOccupancy &&
      limiter != "warps" && limiter != "blocks") {
    suspects.push_back(low_occupancy(kernel));
  }
  if (blocks % kernel.wave_blocks != 0 && blocks == kernel.blocks_run) {
    suspects.push_back(partial_wave(kernel));
  }
}

}  // namespace warpwise::tune
