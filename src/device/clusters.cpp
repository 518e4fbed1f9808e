#include "device/clusters.h"

#include <algorithm>

#include "device/status.h"
#include "spec/clusters.h"

namespace warpwise::device {
namespace {

constexpr Status kBadSize = Status::kInvalidClusterSize;

uint32_t allowed_blocks(const Kernel& kernel, const spec::Gpu& gpu) {
  const uint32_t most = kernel.cluster.may_be_unportable
                            ? gpu.cluster.max_blocks
                            : std::min(gpu.cluster.max_blocks, spec::kPortableClusterBlocks);
  return std::min(most, kernel.max_cluster_blocks.value_or(most));
}

void check_size(const Kernel& kernel, Dim3 size, const spec::Gpu& gpu) {
  const uint32_t most = allowed_blocks(kernel, gpu);
  if (size.x == 0 || size.y == 0 || size.z == 0) {
    refuse(kBadSize, "{} has the empty cluster {}", kernel.name, to_text(size));
  }
  if (std::max({size.x, size.y, size.z}) <= most && size.count() <= most) return;
  if (kernel.max_cluster_blocks == most) {
    refuse(kBadSize, "{} has the cluster {}, and its __launch_bounds__ allow {} blocks",
           kernel.name, to_text(size), most);
  }
  refuse(kBadSize, "{} has the cluster {}, and the limit is {} blocks{}", kernel.name,
         to_text(size), most,
         most < gpu.cluster.max_blocks
             ? text(". cudaFuncAttributeNonPortableClusterSizeAllowed raises that to {}",
                    gpu.cluster.max_blocks)
             : "");
}

}  // namespace

std::optional<Dim3> required_cluster(const Kernel& kernel) {
  if (kernel.compiled_cluster || kernel.cluster.required == Dim3{0, 0, 0}) {
    return kernel.compiled_cluster;
  }
  return kernel.cluster.required;
}

LaunchShape counted_in_blocks(const Kernel& kernel, LaunchShape shape) {
  if (!kernel.grid_counts_clusters) return shape;
  const Dim3 size = kernel.compiled_cluster.value_or(Dim3{});
  // Too many blocks stay too many, and are refused with the rest of the shape.
  const auto blocks = [](uint64_t clusters, uint64_t each) {
    return static_cast<uint32_t>(std::min<uint64_t>(clusters * each, UINT32_MAX));
  };
  shape.grid = {blocks(shape.grid.x, size.x), blocks(shape.grid.y, size.y),
                blocks(shape.grid.z, size.z)};
  if (shape.block == Dim3{}) shape.block = kernel.required_block.value_or(shape.block);
  return shape;
}

std::optional<Dim3> cluster_for(const Kernel& kernel, std::optional<Dim3> asked,
                                const spec::Gpu& gpu) {
  if (asked == Dim3{0, 0, 0}) asked.reset();
  const std::optional<Dim3> required = required_cluster(kernel);
  if (asked && required && *asked != *required) {
    refuse(kBadSize, "{} has the cluster {}, and requires {}", kernel.name, to_text(*asked),
           to_text(*required));
  }
  const std::optional<Dim3> size = asked ? asked : required;
  if (!size) {
    if (!kernel.needs_cluster && !kernel.cluster.must_be_given) return std::nullopt;
    refuse(kBadSize, "{} needs clusters. Give their size with cudaLaunchAttributeClusterDimension",
           kernel.name);
  }
  if (!spec::has_clusters(gpu)) {
    if (*size == Dim3{}) return std::nullopt;
    refuse(kBadSize, "{} has the cluster {}, and the {} has no clusters", kernel.name,
           to_text(*size), gpu.name);
  }
  check_size(kernel, *size, gpu);
  return size;
}

uint64_t resident_blocks(const Kernel& kernel, const LaunchShape& shape, const spec::Gpu& gpu) {
  const auto threads = static_cast<uint32_t>(std::min<uint64_t>(shape.block.count(), UINT32_MAX));
  return spec::resident_blocks(
      gpu, blocks_per_sm(kernel, threads, shape.dynamic_shared_bytes, shape.carveout_percent, gpu),
      static_cast<uint32_t>(shape.cluster.value_or(Dim3{}).count()));
}

void check_cluster_fits(const Kernel& kernel, const LaunchShape& shape, const spec::Gpu& gpu) {
  if (!shape.cluster) return;
  const Dim3 size = *shape.cluster;
  if (shape.grid.x % size.x != 0 || shape.grid.y % size.y != 0 || shape.grid.z % size.z != 0) {
    refuse(kBadSize, "{} has the grid {}, which is no multiple of its cluster {}", kernel.name,
           to_text(shape.grid), to_text(size));
  }
  if (resident_blocks(kernel, shape, gpu) == 0) {
    refuse(kBadSize, "{} has {} blocks in a cluster, and no GPC of the {} has so many SMs",
           kernel.name, size.count(), gpu.name);
  }
}

uint64_t max_active_clusters(const Kernel& kernel, LaunchShape shape, const spec::Gpu& gpu) {
  shape.cluster = cluster_for(kernel, shape.cluster, gpu);
  if (!shape.cluster) {
    refuse(kBadSize, "{} has no cluster size, and the configuration gives none", kernel.name);
  }
  return resident_blocks(kernel, shape, gpu) / shape.cluster->count();
}

uint32_t max_cluster_size(const Kernel& kernel, LaunchShape shape, const spec::Gpu& gpu) {
  if (!spec::has_clusters(gpu)) return 0;
  if (const auto required = required_cluster(kernel))
    return static_cast<uint32_t>(required->count());
  for (uint32_t blocks = allowed_blocks(kernel, gpu); blocks > 0; --blocks) {
    shape.cluster = Dim3{blocks};
    if (resident_blocks(kernel, shape, gpu) != 0) return blocks;
  }
  return 0;
}

}  // namespace warpwise::device
