#include "spec/keys.h"

#include <algorithm>
#include <bit>

#include "base/bits.h"
#include "base/error.h"

namespace warpwise::spec {
namespace {

// The simulator relies on these bounds, and on the rules in conflicts_in(), without checking again.
constexpr double kKiB = 1024;
constexpr double kMiB = 1024 * kKiB;
constexpr double kGiB = 1024 * kMiB;
constexpr double kMaxLatency = 100'000;
constexpr double kMaxPipeCycles = 250;
constexpr double kMaxWays = 64;
constexpr double kMaxMisses = 65'536;
constexpr double kLeastRate = 0.01;
constexpr double kMaxRate = 100'000;

bool is_line(std::string_view value) {
  return !value.empty() && value.size() <= 4096 &&
         std::none_of(value.begin(), value.end(), [](uint8_t c) { return c < ' ' || c == 0x7F; });
}

bool is_label(std::string_view value) { return is_line(value) && value.size() <= 255; }

bool is_target(std::string_view value) {
  if (value.ends_with('a') || value.ends_with('f')) value.remove_suffix(1);
  return value.starts_with("sm_") && (value.size() == 5 || value.size() == 6) &&
         value.find_first_not_of("0123456789", 3) == std::string_view::npos;
}

bool is_opcode_list(std::string_view value) {
  return value.size() <= 1024 &&
         value.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._ ") ==
             std::string_view::npos;
}

constexpr TextRule kLabel = {"one line of text, of 1 to 255 bytes", is_label};
constexpr TextRule kTarget = {R"(a target of nvcc, such as "sm_90" or "sm_90a")", is_target};
constexpr TextRule kOpcodes = {R"(PTX opcodes with spaces between them, such as "shfl match")",
                               is_opcode_list};
constexpr TextRule kPlugin = {R"(a built-in's name or a library's path, such as "mine.so")",
                              is_line};

/// A Key that is a constant: the table costs no code to build.
struct Row {
  const char* name;
  decltype(Key::member) (*member)(Gpu&);
  double least = 0;
  double most = 0;
  TextRule rule;
};

// A key is spelled as its member is.
#define KEY(path) #path, [](Gpu & gpu) -> decltype(Key::member) { return &gpu.path; }

constexpr auto kRows = std::to_array<Row>({
    {KEY(name), 0, 0, kLabel},
    {KEY(product), 0, 0, kLabel},

    {KEY(compute.major), 1, 99},
    {KEY(compute.minor), 0, 9},
    {KEY(compute.target), 0, 0, kTarget},
    {KEY(compute.lacks), 0, 0, kOpcodes},
    {KEY(compute.clock_mhz), 1, kMaxRate},

    {KEY(sm.count), 1, 1024},
    {KEY(sm.subcores), 1, kMaxSubcores},
    {KEY(sm.max_warps), 1, kMaxWarps},
    {KEY(sm.max_blocks), 1, 64},
    {KEY(sm.registers), 1024, kMiB},
    {KEY(sm.register_granule), 1, 8192},
    {KEY(sm.max_registers_per_thread), 16, 1024},
    {KEY(sm.max_threads_per_block), 1, 1024},
    {KEY(sm.scheduler), 0, 0, kPlugin},
    {KEY(sm.issue_interval), 1, 4},
    {KEY(sm.dual_issue)},
    {KEY(sm.imad_shares_fp32)},
    {KEY(sm.guard_latency), 1, kMaxLatency},
    {KEY(sm.branch_latency), 1, kMaxLatency},
    {KEY(sm.divergence_latency), 1, kMaxLatency},
    {KEY(sm.barrier_latency), 1, kMaxLatency},
    {KEY(sm.barrier_latency_per_warp), 1, 1000},
    {KEY(sm.block_fence_latency), 1, kMaxLatency},
    {KEY(sm.special_register_latency), 1, kMaxLatency},
    {KEY(sm.shuffle_latency), 1, kMaxLatency},
    {KEY(sm.service_call_latency), 1, kMaxLatency},

    {KEY(shared.bytes_per_sm), kKiB, 4 * kMiB},
    {KEY(shared.default_bytes_per_block), 1, 4 * kMiB},
    {KEY(shared.max_bytes_per_block), 1, 4 * kMiB},
    {KEY(shared.reserved_bytes_per_block), 0, 64 * kKiB},
    {KEY(shared.granule), 1, 64 * kKiB},
    {KEY(shared.carveouts_kib), 0, 4 * kKiB},
    {KEY(shared.bank_bytes), 4, 8},
    {KEY(shared.latency), 1, kMaxLatency},
    {KEY(shared.atomic_latency), 1, kMaxLatency},
    {KEY(shared.atomic_interval), 1, 1000},
    {KEY(shared.native_atomics)},
    {KEY(shared.atomic_loop_latency), 1, kMaxLatency},

    {KEY(l1.bytes), kLineBytes, 16 * kMiB},
    {KEY(l1.ways), 1, kMaxWays},
    {KEY(l1.latency), 1, kMaxLatency},
    {KEY(l1.queue_cycles), 1, kMaxLatency},
    {KEY(l1.max_misses), 1, kMaxMisses},
    {KEY(l1.access_interval), 1, kMaxPipeCycles},
    {KEY(l1.wavefront_interval), 1, kMaxPipeCycles},
    {KEY(l1.tags_per_cycle), 1, 32},
    {KEY(l1.fetch_bytes), kSectorBytes, kLineBytes},
    {KEY(l1.caches_global)},
    {KEY(l1.write_allocate)},
    {KEY(l1.policy), 0, 0, kPlugin},

    {KEY(texture.bytes), 0, 16 * kMiB},
    {KEY(texture.ways), 1, kMaxWays},
    {KEY(texture.latency), 1, kMaxLatency},
    {KEY(texture.miss_latency), 0, kMaxLatency},
    {KEY(texture.interval), 1, kMaxPipeCycles},
    {KEY(texture.serves_read_only)},

    {KEY(constant.bytes), 1, 16 * kMiB},
    {KEY(constant.cache_bytes), 4, kMiB},
    {KEY(constant.line_bytes), 4, 4 * kKiB},
    {KEY(constant.ways), 1, kMaxWays},
    {KEY(constant.latency), 1, kMaxLatency},
    {KEY(constant.miss_latency), 1, kMaxLatency},
    {KEY(constant.interval), 1, kMaxPipeCycles},

    {KEY(instruction.bytes), 4, 32},
    {KEY(instruction.l0_bytes), kKiB, 16 * kMiB},
    {KEY(instruction.l1_bytes), kKiB, 16 * kMiB},
    {KEY(instruction.l1_latency), 1, kMaxLatency},
    {KEY(instruction.prefetch_lines), 0, 64},

    {KEY(interconnect.sm_read_bytes_per_cycle), kLeastRate, kMaxRate},
    {KEY(interconnect.sm_write_bytes_per_cycle), kLeastRate, kMaxRate},
    {KEY(interconnect.sm_atomic_bytes_per_cycle), kLeastRate, kMaxRate},

    {KEY(l2.bytes), kLineBytes, 2 * kGiB},
    {KEY(l2.slices), 1, 1024},
    {KEY(l2.ways), 1, kMaxWays},
    {KEY(l2.latency), 8, kMaxLatency},
    {KEY(l2.slice_bytes_per_cycle), kLeastRate, kMaxRate},
    {KEY(l2.slice_write_bytes_per_cycle), kLeastRate, kMaxRate},
    {KEY(l2.max_misses_per_slice), 1, kMaxMisses},
    {KEY(l2.atomic_latency), 1, kMaxLatency},
    {KEY(l2.atomic_interval), kLeastRate, 1000},
    {KEY(l2.float_atomic_interval), kLeastRate, 1000},
    {KEY(l2.partitions), 1, 8},
    {KEY(l2.home_bytes), kLineBytes, kGiB},
    {KEY(l2.far_latency), 0, kMaxLatency},
    {KEY(l2.link_bytes_per_cycle), kLeastRate, kMaxRate},
    {KEY(l2.policy), 0, 0, kPlugin},

    {KEY(dram.bytes), kMiB, 1024 * kGiB},
    {KEY(dram.bus_bits), 8, 65'536},
    {KEY(dram.clock_mhz), 1, kMaxRate},
    {KEY(dram.efficiency), kLeastRate, 1},
    {KEY(dram.latency), 1, kMaxLatency},
    {KEY(dram.burst_bytes), kSectorBytes, kLineBytes},
    {KEY(dram.loaded_latency), 0, kMaxLatency},
    {KEY(dram.mixed_latency), 0, kMaxLatency},
    {KEY(dram.turnaround), 0, 10},

    {KEY(launch.overhead_ns), 0, 1e9},
    {KEY(launch.block_latency), 1, kMaxLatency},
    {KEY(launch.blocks_per_cycle), 0.001, 1024},
    {KEY(launch.warp_interval), 0, 1000},
    {KEY(launch.max_grids), 1, kMaxGrids},
    {KEY(launch.event_ns), 0, 1e9},
    {KEY(launch.graph_share), 0, 1},

    {KEY(host.link_gb_per_s), kLeastRate, kMaxRate},
    {KEY(host.copy_overhead_ns), 0, 1e9},
    {KEY(host.launch_ns), 0, 1e9},

    {KEY(async.copy_latency), 0, kMaxLatency},
    {KEY(async.barrier_latency), 1, kMaxLatency},
    {KEY(async.wake_latency), 0, kMaxLatency},
    {KEY(async.wait_timeout), 1, kMaxLatency},
    {KEY(async.proxy_fence_latency), 1, kMaxLatency},
    {KEY(async.shared_proxy_fence_latency), 1, kMaxLatency},

    {KEY(tma.latency), 0, kMaxLatency},
    {KEY(tma.tensor_latency), 0, kMaxLatency},
    {KEY(tma.descriptor_miss_latency), 0, kMaxLatency},
    {KEY(tma.issue_cycles), 1, kMaxLatency},
    {KEY(tma.bytes_per_cycle), kLeastRate, kMaxRate},
    {KEY(tma.rows_per_cycle), kLeastRate, kMaxRate},
    {KEY(tma.max_lines), 1, kMaxMisses},

    {KEY(cluster.gpc_ends), 1, 1024},
    {KEY(cluster.max_blocks), 1, kMaxClusterBlocks},
    {KEY(cluster.hop_latency), 1, kMaxLatency},
    {KEY(cluster.window_latency), 0, kMaxLatency},
    {KEY(cluster.signal_latency), 0, kMaxLatency},
    {KEY(cluster.barrier_latency), 1, kMaxLatency},
    {KEY(cluster.release_interval), 0, 1000},
    {KEY(cluster.send_bytes_per_cycle), kLeastRate, kMaxRate},
    {KEY(cluster.receive_bytes_per_cycle), kLeastRate, kMaxRate},
    {KEY(cluster.atomic_bytes_per_cycle), kLeastRate, kMaxRate},
    {KEY(cluster.atomic_interval), kLeastRate, 1000},

    {KEY(tensor.f16_rate), 16, kMaxRate},
    {KEY(tensor.mixed_rate), 16, kMaxRate},
    {KEY(tensor.tf32_rate), 16, kMaxRate},
    {KEY(tensor.f64_rate), 0.125, kMaxRate},
    {KEY(tensor.int8_rate), 16, kMaxRate},
    {KEY(tensor.int4_rate), 16, kMaxRate},
    {KEY(tensor.b1_rate), 16, kMaxRate},
    {KEY(tensor.mma_efficiency), kLeastRate, 1},
    {KEY(tensor.wgmma_efficiency), kLeastRate, 1},
    {KEY(tensor.wgmma_latency), 0, kMaxLatency},
    {KEY(tensor.sum_bytes), 8, 32},
    {KEY(tensor.extra_bits), 0, 2},
    {KEY(tensor.fp8_fraction_bits), 10, 23},
    {KEY(tensor.mma_widens_fp8)},

    {KEY(quco.clock_mhz), 1, kMaxRate},

    {KEY(wps.distance), 1, kMiB},
});

#undef KEY

}  // namespace

std::vector<Key> keys_of(Gpu& gpu) {
  std::vector<Key> keys;
  keys.reserve(kRows.size() + 2 * kPipeCount);
  for (const Row& row : kRows) {
    keys.push_back({row.name, row.member(gpu), row.least, row.most, row.rule});
  }
  for (size_t i = 0; i < kPipeCount; ++i) {
    Gpu::Pipeline& pipe = gpu.pipe[i];
    keys.push_back({text("pipe.{}.latency", kPipeNames[i]), &pipe.latency, 1, kMaxPipeCycles});
    keys.push_back({text("pipe.{}.interval", kPipeNames[i]), &pipe.interval, 1, kMaxPipeCycles});
  }
  return keys;
}

std::vector<Conflict> conflicts_in(const Gpu& gpu) {
  std::vector<Conflict> conflicts;
  const auto at_least = [&](std::vector<std::string_view> keys, uint64_t value, uint64_t least,
                            std::string_view why) {
    if (value >= least) return;
    std::string message = text("{} is {}, but must be at least {}: {}", keys[0], value, least, why);
    conflicts.push_back({std::move(keys), std::move(message)});
  };
  const Gpu::Sm& sm = gpu.sm;
  at_least({"sm.subcores", "sm.max_warps"}, sm.subcores,
           divide_up(sm.max_warps, kMaxWarpsPerSubcore), "a sub-core holds at most 64 warps");
  at_least({"sm.registers", "sm.subcores", "sm.register_granule"}, sm.registers,
           uint64_t{sm.subcores} * sm.register_granule, "each sub-core needs a granule");
  at_least({"shared.max_bytes_per_block", "shared.default_bytes_per_block"},
           gpu.shared.max_bytes_per_block, gpu.shared.default_bytes_per_block,
           "the default cannot be above the maximum");
  at_least({"shared.bytes_per_sm", "shared.reserved_bytes_per_block", "shared.granule"},
           gpu.shared.bytes_per_sm,
           round_up(gpu.shared.reserved_bytes_per_block, gpu.shared.granule), "no block would fit");
  at_least({"l1.bytes", "l1.ways"}, gpu.l1.bytes, uint64_t{gpu.l1.ways} * kLineBytes,
           "the cache needs one set of 128-byte lines");
  at_least({"l2.bytes", "l2.slices", "l2.ways"}, gpu.l2.bytes,
           uint64_t{kLineBytes} * gpu.l2.slices * gpu.l2.ways,
           "each slice needs one set of 128-byte lines");
  at_least({"l2.latency", "l1.latency"}, gpu.l2.latency, gpu.l1.latency + 1,
           "a load reaches L2 through L1");
  at_least({"constant.cache_bytes", "constant.line_bytes", "constant.ways"},
           gpu.constant.cache_bytes, uint64_t{gpu.constant.line_bytes} * gpu.constant.ways,
           "the cache needs one set of lines");
  if (gpu.texture.bytes != 0) {
    at_least({"texture.bytes", "texture.ways"}, gpu.texture.bytes,
             uint64_t{gpu.texture.ways} * kLineBytes, "the cache needs one set of 128-byte lines");
  }
  at_least({"l2.slices", "l2.partitions"}, gpu.l2.slices,
           round_up(gpu.l2.slices, gpu.l2.partitions), "the partitions have equally many slices");

  const auto power_of_two = [&](std::string_view key, uint32_t value) {
    if (std::has_single_bit(value)) return;
    conflicts.push_back({{key}, text("{} is {}, but must be a power of two", key, value)});
  };
  power_of_two("shared.bank_bytes", gpu.shared.bank_bytes);
  power_of_two("l1.fetch_bytes", gpu.l1.fetch_bytes);
  power_of_two("constant.line_bytes", gpu.constant.line_bytes);
  power_of_two("l2.home_bytes", gpu.l2.home_bytes);
  power_of_two("tensor.sum_bytes", gpu.tensor.sum_bytes);
  power_of_two("dram.burst_bytes", gpu.dram.burst_bytes);
  return conflicts;
}

}  // namespace warpwise::spec
