#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "spec/gpu.h"

namespace warpwise::spec {

constexpr uint32_t kPortableClusterBlocks = 8;

inline bool has_clusters(const Gpu& gpu) { return gpu.compute.major >= 9; }

/// SMs with consecutive numbers, among which a cluster can be placed.
struct Gpc {
  uint32_t first_sm = 0;
  uint32_t sms = 0;
};

/// They cover the GPU's SMs, in order.
std::vector<Gpc> gpcs_of(const Gpu& gpu);

/// How many clusters fit on SMs that each have room for so many blocks. The blocks of one cluster
/// go to different SMs.
uint64_t clusters_in(std::span<const uint32_t> room, uint32_t cluster_blocks);

/// How many blocks the whole GPU holds at once, in whole clusters.
uint64_t resident_blocks(const Gpu& gpu, uint32_t blocks_per_sm, uint32_t cluster_blocks);

}  // namespace warpwise::spec
