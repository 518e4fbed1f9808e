#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "spec/memory_system.h"
#include "spec/pipe.h"
#include "spec/plugins.h"

namespace warpwise::spec {

/// What every GPU has in common.
constexpr uint32_t kMaxClusterBlocks = 16;
constexpr uint32_t kLineBytes = 128;
constexpr uint32_t kSectorBytes = 32;

/// The most that a description can have.
constexpr uint32_t kMaxSubcores = 16;
constexpr uint32_t kMaxWarps = 256;
constexpr uint32_t kMaxWarpsPerSubcore = 64;
constexpr uint32_t kMaxGrids = 128;

/// One GPU description. Each member is the key of the same name in gpus/*.toml, which explains it.
/// Times are in SM cycles unless the name gives another unit.
struct Gpu {
  std::string name;
  std::string product;

  struct Compute {
    uint32_t major = 0;
    uint32_t minor = 0;
    std::string target;
    std::string lacks;
    double clock_mhz = 0;
  } compute;

  struct Sm {
    uint32_t count = 0;
    uint32_t subcores = 0;
    uint32_t max_warps = 0;
    uint32_t max_blocks = 0;
    uint32_t registers = 0;
    uint32_t register_granule = 0;
    uint32_t max_registers_per_thread = 0;
    uint32_t max_threads_per_block = 0;
    std::string scheduler;
    uint32_t issue_interval = 0;
    bool dual_issue = false;
    bool imad_shares_fp32 = false;
    uint32_t guard_latency = 0;
    uint32_t branch_latency = 0;
    uint32_t divergence_latency = 0;
    uint32_t barrier_latency = 0;
    uint32_t barrier_latency_per_warp = 0;
    uint32_t block_fence_latency = 0;
    uint32_t special_register_latency = 0;
    uint32_t shuffle_latency = 0;
    uint32_t service_call_latency = 0;
  } sm;

  struct Pipeline {
    uint32_t latency = 0;
    uint32_t interval = 0;
  };
  std::array<Pipeline, kPipeCount> pipe;  // [pipe.alu], [pipe.fp32], ...

  struct Shared {
    uint32_t bytes_per_sm = 0;
    uint32_t default_bytes_per_block = 0;
    uint32_t max_bytes_per_block = 0;
    uint32_t reserved_bytes_per_block = 0;
    uint32_t granule = 0;
    std::vector<uint32_t> carveouts_kib;
    uint32_t bank_bytes = 0;
    uint32_t latency = 0;
    uint32_t atomic_latency = 0;
    double atomic_interval = 0;
    bool native_atomics = false;
    uint32_t atomic_loop_latency = 0;
  } shared;

  struct L1 {
    uint32_t bytes = 0;
    uint32_t ways = 0;
    uint32_t latency = 0;
    uint32_t queue_cycles = 0;
    uint32_t max_misses = 0;
    uint32_t access_interval = 0;
    uint32_t wavefront_interval = 0;
    uint32_t tags_per_cycle = 0;
    uint32_t fetch_bytes = 0;
    bool caches_global = false;
    bool write_allocate = false;
    std::string policy;
  } l1;

  struct Texture {
    uint32_t bytes = 0;
    uint32_t ways = 0;
    uint32_t latency = 0;
    uint32_t miss_latency = 0;
    uint32_t interval = 0;
    bool serves_read_only = false;
  } texture;

  struct Constant {
    uint32_t bytes = 0;
    uint32_t cache_bytes = 0;
    uint32_t line_bytes = 0;
    uint32_t ways = 0;
    uint32_t latency = 0;
    uint32_t miss_latency = 0;
    uint32_t interval = 0;
  } constant;

  struct Instruction {
    uint32_t bytes = 0;
    uint32_t l0_bytes = 0;
    uint32_t l1_bytes = 0;
    uint32_t l1_latency = 0;
    uint32_t prefetch_lines = 0;
  } instruction;

  struct Interconnect {
    double sm_read_bytes_per_cycle = 0;
    double sm_write_bytes_per_cycle = 0;
    double sm_atomic_bytes_per_cycle = 0;
  } interconnect;

  struct L2 {
    uint64_t bytes = 0;
    uint32_t slices = 0;
    uint32_t ways = 0;
    uint32_t latency = 0;
    double slice_bytes_per_cycle = 0;
    double slice_write_bytes_per_cycle = 0;
    uint32_t max_misses_per_slice = 0;
    uint32_t atomic_latency = 0;
    double atomic_interval = 0;
    double float_atomic_interval = 0;
    uint32_t partitions = 0;
    uint32_t home_bytes = 0;
    uint32_t far_latency = 0;
    double link_bytes_per_cycle = 0;
    std::string policy;
  } l2;

  struct Dram {
    uint64_t bytes = 0;
    uint32_t bus_bits = 0;
    double clock_mhz = 0;
    double efficiency = 0;
    uint32_t latency = 0;
    uint32_t burst_bytes = 0;
    uint32_t loaded_latency = 0;
    uint32_t mixed_latency = 0;
    double turnaround = 0;
  } dram;

  struct Launch {
    double overhead_ns = 0;
    uint32_t block_latency = 0;
    double blocks_per_cycle = 0;
    uint32_t warp_interval = 0;
    uint32_t max_grids = 0;
    double event_ns = 0;
    double graph_share = 1;
  } launch;

  struct Host {
    double link_gb_per_s = 0;
    double copy_overhead_ns = 0;
    double launch_ns = 0;
  } host;

  struct Async {
    uint32_t copy_latency = 0;
    uint32_t barrier_latency = 0;
    uint32_t wake_latency = 0;
    uint32_t wait_timeout = 0;
    uint32_t proxy_fence_latency = 0;
    uint32_t shared_proxy_fence_latency = 0;
  } async;

  /// Every description has these and `async`. Whether a GPU has the instructions is for
  /// `compute` to say.
  struct Tma {
    uint32_t latency = 0;
    uint32_t tensor_latency = 0;
    uint32_t descriptor_miss_latency = 0;
    uint32_t issue_cycles = 0;
    double bytes_per_cycle = 0;
    double rows_per_cycle = 0;
    uint32_t max_lines = 0;
  } tma;

  /// Like `tma`, every description has it. Clusters need compute capability 9.0.
  struct Cluster {
    std::vector<uint32_t> gpc_ends;
    uint32_t max_blocks = 0;
    uint32_t hop_latency = 0;
    uint32_t window_latency = 0;
    uint32_t signal_latency = 0;
    uint32_t barrier_latency = 0;
    uint32_t release_interval = 0;
    double send_bytes_per_cycle = 0;
    double receive_bytes_per_cycle = 0;
    double atomic_bytes_per_cycle = 0;
    double atomic_interval = 0;
  } cluster;

  /// Like `tma`, every description has it. Rates are multiply-adds a cycle, for one sub-core.
  struct Tensor {
    double f16_rate = 0;
    double mixed_rate = 0;
    double tf32_rate = 0;
    double f64_rate = 0;
    double int8_rate = 0;
    double int4_rate = 0;
    double b1_rate = 0;
    double mma_efficiency = 0;
    double wgmma_efficiency = 0;
    uint32_t wgmma_latency = 0;
    uint32_t sum_bytes = 0;
    uint32_t extra_bits = 0;
    uint32_t fp8_fraction_bits = 0;
    bool mma_widens_fp8 = false;
  } tensor;

  struct Quco {
    double clock_mhz = 0;
  } quco;

  struct Wps {
    uint32_t distance = 0;
  } wps;

  PluginSettings plugins;

  /// Worked out from the keys above as they were when the description was loaded.
  MemorySystem memory;

  const Pipeline& pipeline(Pipe which) const { return pipe[static_cast<size_t>(which)]; }

  /// DRAM moves data on both clock edges.
  double dram_peak_bytes_per_second() const { return dram.clock_mhz * 2e6 * dram.bus_bits / 8; }
  double cycles_to_ns(uint64_t cycles) const {
    return static_cast<double>(cycles) * 1e3 / compute.clock_mhz;
  }
};

}  // namespace warpwise::spec
