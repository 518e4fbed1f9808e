#include "spec/clusters.h"

#include <algorithm>
#include <numeric>

namespace warpwise::spec {

std::vector<Gpc> gpcs_of(const Gpu& gpu) {
  constexpr uint32_t kSmsInTpc = 2;
  const std::vector<uint32_t>& ends = gpu.cluster.gpc_ends;
  std::vector<Gpc> gpcs;
  for (uint32_t first = 0; first < gpu.sm.count; first += gpcs.back().sms) {
    const uint32_t end = gpcs.size() < ends.size() ? ends[gpcs.size()] : first + kSmsInTpc;
    gpcs.push_back({first, std::min(end, gpu.sm.count) - first});
  }
  return gpcs;
}

uint64_t clusters_in(std::span<const uint32_t> room, uint32_t cluster_blocks) {
  // An SM is of use to n clusters for at most n blocks.
  const auto usable = [&](uint64_t clusters) {
    return std::accumulate(room.begin(), room.end(), uint64_t{0}, [=](uint64_t sum, uint64_t each) {
      return sum + std::min(each, clusters);
    });
  };
  uint64_t clusters = usable(UINT64_MAX) / cluster_blocks;
  while (usable(clusters) < clusters * cluster_blocks) --clusters;
  return clusters;
}

uint64_t resident_blocks(const Gpu& gpu, uint32_t blocks_per_sm, uint32_t cluster_blocks) {
  if (cluster_blocks == 1) return uint64_t{gpu.sm.count} * blocks_per_sm;
  uint64_t clusters = 0;
  for (const Gpc& gpc : gpcs_of(gpu)) {
    clusters += clusters_in(std::vector(gpc.sms, blocks_per_sm), cluster_blocks);
  }
  return clusters * cluster_blocks;
}

}  // namespace warpwise::spec
