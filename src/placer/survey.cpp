#include "placer/survey.h"

#include <algorithm>

#include "placer/space.h"

namespace warpwise::placer {
namespace {

// Of a sample.
constexpr uint32_t kPasses = 32;
constexpr uint32_t kAccesses = 256;
constexpr uint32_t kFuel = 4096;
/// Where an SM holds fewer warps, several SMs' worth are profiled.
constexpr uint32_t kLeastWarps = 32;
constexpr uint32_t kMostGroups = 4;

// Of a full profile. The log then takes up to 140 MB.
constexpr uint32_t kFullAccesses = 16384;
constexpr uint32_t kFullFuel = 1 << 20;

struct Probed {
  passes::Trace trace;
  uint64_t cycles = 0;
};

Probed run_probe(const Survey& survey, const passes::ProbeSample& sample) {
  const ProbeResult result =
      survey.backend.probe(survey.probe, bind_probe(survey.kernel, survey.layout.extents, sample),
                           sample.blocks, log_bytes(survey.kernel, sample));
  return {read_log(survey.kernel, sample, result.log), result.cycles};
}

void charge(const Probed& probed, Effort& effort) {
  effort.probe_cycles += probed.cycles;
  effort.probed_warps += probed.trace.warps.size();
  for (const passes::WarpTrace& warp : probed.trace.warps) {
    effort.logged_accesses += warp.accesses.size();
  }
}

/// An odd stride meets all the columns of a grid whose width is a power of two.
passes::ProbeSample spread_over_grid(const Launch& launch, uint32_t blocks) {
  const uint64_t all = launch.grid.count();
  const uint64_t stride = (all / blocks - 1) | 1;
  const uint64_t first = (all - 1 - stride * (blocks - 1)) / 2;
  return {launch.grid, launch.block, launch.dynamic_shared_bytes, first, stride, blocks, kPasses,
          kAccesses,   kFuel};
}

void profile_all(const Survey& survey, passes::ProbeSample sample, uint32_t together,
                 Profiler& profiler) {
  const uint64_t all = sample.grid.count();
  sample.stride = divide_up(all, together);
  sample.passes = kFullAccesses;
  sample.fuel = kFullFuel;
  const auto is_full = [&](const passes::WarpTrace& warp) {
    return warp.accesses.size() >= sample.accesses;
  };
  for (sample.first = 0; sample.first < sample.stride; ++sample.first) {
    sample.blocks = static_cast<uint32_t>(divide_up(all - sample.first, sample.stride));
    Probed probed = run_probe(survey, sample);
    while (sample.accesses < kFullAccesses && std::ranges::any_of(probed.trace.warps, is_full)) {
      sample.accesses *= 4;
      probed = run_probe(survey, sample);
    }
    charge(probed, survey.effort);
    profiler.add(probed.trace.warps);
  }
}

}  // namespace

std::optional<Profile> Survey::run(Depth depth) const {
  const auto threads = static_cast<uint32_t>(launch.block.count());
  const uint32_t block_warps = divide_up(threads, kWarpSize);
  const uint64_t sm_blocks = blocks_of_one_sm(launch.grid.count(), gpu);
  const spec::BlockResources block{threads, launch.registers,
                                   kernel.static_shared_bytes + launch.dynamic_shared_bytes,
                                   launch.carveout_percent};
  const auto together = static_cast<uint32_t>(
      std::clamp<uint64_t>(spec::occupancy(gpu, block).blocks_per_sm, 1, sm_blocks));
  const uint32_t group_warps = together * block_warps;
  const auto groups = static_cast<uint32_t>(std::min<uint64_t>(
      {divide_up(kLeastWarps, group_warps), kMostGroups, launch.grid.count() / together}));

  passes::ProbeSample sample = spread_over_grid(launch, groups * together);
  if (depth == Depth::kSightings) sample.passes = 1;
  const Probed probed = run_probe(*this, sample);
  note_sightings(kernel, layout, probed.trace, sightings);
  if (depth != Depth::kFull) charge(probed, effort);
  if (depth == Depth::kSightings) return std::nullopt;

  Profiler profiler(gpu.memory, kernel, layout.extents,
                    static_cast<double>(sm_blocks * block_warps));
  if (depth == Depth::kFull) {
    profile_all(*this, sample, together, profiler);
  } else {
    for (size_t group = 0; group < groups; ++group) {
      profiler.add(std::span(probed.trace.warps).subspan(group * group_warps, group_warps));
    }
  }
  return std::move(profiler).finish();
}

}  // namespace warpwise::placer
