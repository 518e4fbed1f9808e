#pragma once

#include <vector>

#include "placer/profile.h"
#include "placer/space.h"
#include "spec/gpu.h"
#include "support/random.h"

namespace warpwise::test {

/// An array of floats, read once in each turn of a kernel's loop.
struct MadeUpArray {
  enum class Reads : uint8_t { kSameWord, kInOrder, kRowEach, kAtRandom };

  Reads reads = Reads::kInOrder;
  uint32_t bytes = 0;

  uint32_t offset(uint32_t thread, uint32_t threads, uint32_t turn, uint32_t turns) const {
    const uint64_t word = reads == Reads::kSameWord  ? turn
                          : reads == Reads::kInOrder ? turn * threads + thread
                          : reads == Reads::kRowEach ? thread * turns + turn
                                                     : mix_bits((turn * threads + thread) ^ bytes);
    return static_cast<uint32_t>(word % (bytes / 4) * 4);
  }
};

struct MadeUpLaunch {
  placer::Profile profile;
  placer::Space space;
};

/// Read-only arrays, each of which may go wherever it fits, and whose loads overlap in fours.
inline MadeUpLaunch make_up_launch(const spec::Gpu& gpu, const std::vector<MadeUpArray>& arrays,
                                   uint32_t warps = 8, uint32_t turns = 8) {
  constexpr uint32_t kBlocksPerSm = 64;
  const auto count = static_cast<uint32_t>(arrays.size());
  passes::KernelArrays kernel{.graph = passes::FlowGraph(ptx::Function{}), .work = {{4 * count}}};
  passes::Extents extents;
  placer::Space space{.constant_bytes = gpu.constant.bytes,
                      .shared_bytes = gpu.shared.default_bytes_per_block,
                      .block = {warps * kWarpSize, 32},
                      .blocks = uint64_t{kBlocksPerSm} * gpu.sm.count};
  for (uint32_t index = 0; index < count; ++index) {
    const uint32_t bytes = arrays[index].bytes;
    kernel.arrays.emplace_back();
    passes::Site& site = kernel.sites.emplace_back(index, 0, index, 4, false, true);
    site.depth = site.free_depth = index / 4;
    extents.emplace_back(passes::Extent{uint64_t{index} << 32, bytes});
    placer::Space::Array& choices = space.arrays.emplace_back(std::vector<uint8_t>{}, bytes);
    for (size_t memory = 0; memory < gpu.memory.memories.size(); ++memory) {
      if (bytes <= gpu.memory.memories[memory].bytes) choices.memories.push_back(memory);
    }
  }

  std::vector<passes::WarpTrace> traces(warps, {.passes = {turns}});
  for (uint32_t warp = 0; warp < warps; ++warp) {
    for (uint32_t step = 0; step < turns * count; ++step) {
      passes::WarpAccess& access = traces[warp].accesses.emplace_back(step % count, kAllLanes);
      for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
        access.offsets[lane] = arrays[step % count].offset(warp * kWarpSize + lane,
                                                           warps * kWarpSize, step / count, turns);
      }
    }
  }
  placer::Profiler profiler(gpu.memory, kernel, extents, kBlocksPerSm * warps);
  profiler.add(traces);
  return {std::move(profiler).finish(), space};
}

/// Of 256 bytes to `most_bytes`.
inline std::vector<MadeUpArray> random_arrays(uint32_t count, uint32_t most_bytes, Random& random) {
  std::vector<MadeUpArray> arrays(count);
  for (MadeUpArray& array : arrays) {
    array.reads = static_cast<MadeUpArray::Reads>(random.below(4));
    array.bytes = 256U << random.below(lowest_bit(most_bytes / 256) + 1);
  }
  return arrays;
}

}  // namespace warpwise::test
