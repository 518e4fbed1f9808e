#pragma once

#include <cstdint>
#include <optional>

#include "device/kernel.h"

// CUDA's rules for the size of a cluster. Each throws the Refusal that CUDA would give.
namespace warpwise::device {

/// What the kernel was compiled for, or else what the program has set for it.
std::optional<Dim3> required_cluster(const Kernel& kernel);

/// With __block_size__, a launch counts clusters, and gives 1 in place of its block's size.
LaunchShape counted_in_blocks(const Kernel& kernel, LaunchShape shape);

/// The size that a launch which asks for `asked` gets. Nothing if it has no clusters.
std::optional<Dim3> cluster_for(const Kernel& kernel, std::optional<Dim3> asked,
                                const spec::Gpu& gpu);

/// How many blocks of the launch the GPU holds at once.
uint64_t resident_blocks(const Kernel& kernel, const LaunchShape& shape, const spec::Gpu& gpu);

/// That `shape.cluster`, which came from `cluster_for`, divides the grid and fits in a GPC.
void check_cluster_fits(const Kernel& kernel, const LaunchShape& shape, const spec::Gpu& gpu);

uint64_t max_active_clusters(const Kernel& kernel, LaunchShape shape, const spec::Gpu& gpu);
/// In blocks. It ignores `shape.cluster`.
uint32_t max_cluster_size(const Kernel& kernel, LaunchShape shape, const spec::Gpu& gpu);

}  // namespace warpwise::device
