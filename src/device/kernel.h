#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/dim3.h"
#include "ptx/names.h"
#include "spec/gpu.h"

namespace warpwise::lower {
struct Program;
}

namespace warpwise::device {

struct PtxListing;

enum class ModuleId : uint64_t {};

/// The attributes of a kernel that are about clusters.
struct ClusterSettings {
  Dim3 required{0, 0, 0};
  bool must_be_given = false;
  bool may_be_unportable = false;
  int policy = 0;  // It changes nothing.
};

/// A kernel that is ready to launch.
struct Kernel {
  std::string name;  // Demangled.
  std::string file;  // Where it is defined, if there is line information.
  uint32_t line = 0;
  std::shared_ptr<const lower::Program> program;
  std::shared_ptr<const PtxListing> listing;  // If its module's code is `listed`.
  uint32_t architecture = 0;                  // Of its PTX: 90 for sm_90.
  uint64_t constant_bytes = 0;                // Of its module.

  uint32_t registers = 0;
  std::string_view registers_from;  // As in LaunchRecord.

  std::optional<uint64_t> max_threads;         // __launch_bounds__
  std::optional<Dim3> required_block;          // .reqntid
  bool needs_cluster = false;                  // .explicitcluster
  bool grid_counts_clusters = false;           // .blocksareclusters
  std::optional<Dim3> compiled_cluster;        // __cluster_dims__
  std::optional<uint32_t> max_cluster_blocks;  // __launch_bounds__
  std::string lacking;  // A warning of instructions that the GPU has not, until it is given.

  // What the program has set.
  std::optional<uint32_t> max_dynamic_shared_bytes;
  std::optional<uint32_t> preferred_carveout_percent;
  std::optional<uint32_t> fallback_carveout_percent;  // From its cache configuration.
  ClusterSettings cluster;
};

struct LaunchShape {
  Dim3 grid;
  Dim3 block;
  uint64_t dynamic_shared_bytes = 0;
  std::optional<uint32_t> carveout_percent;  // In place of the kernel's.
  bool cooperative = false;
  std::optional<Dim3> cluster;
};

inline Dim3 max_grid(const spec::Gpu& gpu) {
  return {gpu.compute.major >= 3 ? 0x7fffffffU : 65535U, 65535, 65535};
}

constexpr Dim3 kMaxBlock = {1024, 1024, 64};
constexpr std::string_view kOwnAllocator = "allocator";

/// The count for blocks of this size. Our own is an estimate, and no reason to refuse a launch that
/// ptxas might have made fit, so it is lowered until one block does.
uint32_t registers_for(const Kernel& kernel, uint32_t threads, const spec::Gpu& gpu);

uint32_t max_threads_per_block(const Kernel& kernel, const spec::Gpu& gpu);
uint32_t max_dynamic_shared_bytes(const Kernel& kernel, const spec::Gpu& gpu);

/// 0 if such a block cannot be launched.
uint32_t blocks_per_sm(const Kernel& kernel, uint32_t threads, uint64_t dynamic_shared_bytes,
                       std::optional<uint32_t> carveout_percent, const spec::Gpu& gpu);

/// Throws the Refusal that CUDA would give, with the numbers that are wrong.
void check_launch(const Kernel& kernel, const LaunchShape& shape, const spec::Gpu& gpu);

using ptx::demangle;

}  // namespace warpwise::device
