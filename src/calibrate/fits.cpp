#include "calibrate/fits.h"

#include <array>

namespace warpwise::calibrate {
namespace {

constexpr Response kAdds = {false, 1};
constexpr Response kAddsThousandths = {false, 1e-3};  // Nanoseconds to microseconds, bytes to KiB.
constexpr Response kMultiplies = {true, 1};
constexpr Response kDivides = {true, -1};

constexpr Fit since(unsigned major, Fit fit) {
  fit.since_major = major;
  return fit;
}

constexpr auto kFits = std::to_array<Fit>({
    {"pipe.alu.interval", kDivides, "pipes", "alu_throughput"},
    {"pipe.alu.latency", kAdds, "pipes", "alu_latency"},
    {"pipe.fp32.interval", kDivides, "pipes", "fp32_throughput"},
    {"pipe.fp32.latency", kAdds, "pipes", "fp32_latency"},
    {"pipe.imad.interval", kDivides, "pipes", "imad_throughput"},
    {"pipe.imad.latency", kAdds, "pipes", "imad_latency"},
    {"pipe.fp16.interval", kDivides, "pipes", "fp16_throughput"},
    {"pipe.fp16.latency", kAdds, "pipes", "fp16_latency"},
    {"pipe.fp64.interval", kDivides, "pipes", "fp64_throughput"},
    {"pipe.fp64.latency", kAdds, "pipes", "fp64_latency"},
    {"pipe.sfu.interval", kDivides, "pipes", "sfu_throughput"},
    {"pipe.sfu.latency", kAdds, "pipes", "sfu_latency"},

    {"sm.guard_latency", kAdds, "pipes", "guard_latency"},
    {"sm.branch_latency", kAdds, "control", "loop_trip"},
    {"sm.divergence_latency", kAdds, "control", "branch_sides=16", "branch_sides=32"},

    {"l1.wavefront_interval", kMultiplies, "banks", "shared_stride_4=32"},
    {"sm.shuffle_latency", kAdds, "pipes", "shuffle_latency"},
    {"shared.latency", kAdds, "latency", "shared_latency"},
    {"shared.atomic_interval", kDivides, "atomics", "shared_atomic_throughput=1"},
    {"shared.atomic_latency", kAdds, "atomics", "shared_atomic_latency"},
    {"shared.atomic_loop_latency", kAdds, "atomics", "shared_atomic_float_latency"},

    {"sm.barrier_latency_per_warp", {false, 28}, "control", "syncthreads=32", "syncthreads=4"},
    {"sm.barrier_latency", kAdds, "control", "syncthreads=1"},
    {"sm.block_fence_latency", kAdds, "control", "fence_block=1"},

    {"constant.interval", kMultiplies, "banks", "constant_addresses=32"},
    {"constant.latency", kAdds, "latency", "constant_latency=256"},
    {"constant.miss_latency", kAdds, "latency", "constant_latency=24576"},
    {"constant.cache_bytes", kAdds, "latency", "constant_capacity", "", 256},

    {"l2.latency", kAdds, "latency", "chase_l2=64"},
    {"l1.latency", kAdds, "latency", "chase=4"},
    // Hashed sets blur the knee by about a way, and every L1 so far is a multiple of 16 KiB.
    {"l1.bytes", kAddsThousandths, "latency", "l1_midpoint", "", 16384},
    {"instruction.l1_bytes", kAddsThousandths, "instructions", "instruction_capacity", "", 4096},
    {"l2.far_latency", kAdds, "partitions", "l2_far_hit_latency", "l2_near_hit_latency", 0, true},
    {"l2.atomic_latency", kAdds, "partitions", "atomic_l2_near_latency", "l2_near_hit_latency"},
    {"dram.latency", kAdds, "partitions", "dram_near_latency", "l2_near_hit_latency"},

    {"interconnect.sm_read_bytes_per_cycle", kMultiplies, "bandwidth", "l2_read_one_sm"},
    {"interconnect.sm_write_bytes_per_cycle", kMultiplies, "bandwidth", "l2_write_one_sm"},
    {"l2.link_bytes_per_cycle", kMultiplies, "partitions", "link_bandwidth", "", 0, true},
    {"l2.slice_bytes_per_cycle", kMultiplies, "bandwidth", "l2_read_bandwidth", "", 0, false,
     "l2_read_one_sm"},
    {"l2.slice_write_bytes_per_cycle", kMultiplies, "bandwidth", "l2_write_bandwidth", "", 0, false,
     "l2_write_one_sm"},
    {"dram.efficiency", kMultiplies, "bandwidth", "dram_read_bandwidth", "", 0, false,
     "dram_read_one_sm"},
    {"dram.turnaround",
     {true, -0.1},
     "bandwidth",
     "dram_copy_bandwidth",
     "",
     0,
     false,
     "dram_read_one_sm"},

    {"l2.atomic_interval", kDivides, "atomics", "global_atomic_one_word"},
    {"l2.float_atomic_interval", kDivides, "atomics", "global_atomic_one_word_float"},
    {"interconnect.sm_atomic_bytes_per_cycle", kMultiplies, "atomics", "global_atomic_one_sm"},

    {"launch.warp_interval", {false, 31}, "launch", "block_turnaround=32", "block_turnaround=1"},
    {"launch.block_latency", kAdds, "launch", "block_turnaround=1"},
    {"launch.blocks_per_cycle", kMultiplies, "launch", "block_rate"},
    {"launch.overhead_ns", kAddsThousandths, "launch", "kernel_gap", "", 1},
    {"launch.event_ns", kAddsThousandths, "launch", "event_pair", "", 1},
    {"host.launch_ns", kAddsThousandths, "launch", "launch_period", "", 1},
    {"host.link_gb_per_s", kMultiplies, "launch", "copy_bandwidth"},
    {"host.copy_overhead_ns", kAddsThousandths, "launch", "copy_time=4", "", 1},

    since(8, {"async.copy_latency", kAdds, "async_chase", "cp_async_extra"}),
    since(9, {"async.barrier_latency", kAdds, "mbarrier", "mbarrier_try_wait"}),
    since(9, {"async.wake_latency", kAdds, "mbarrier", "mbarrier_wake=1000"}),
    since(9, {"async.wait_timeout", kAdds, "mbarrier", "mbarrier_timeout"}),
    since(9, {"async.proxy_fence_latency", kAdds, "mbarrier", "fence_proxy=1"}),
    since(9, {"async.shared_proxy_fence_latency", kAdds, "mbarrier", "fence_proxy_shared=1"}),

    since(9, {"tma.issue_cycles", kAdds, "tma", "bulk_issue=1"}),
    since(9, {"tma.bytes_per_cycle", kMultiplies, "tma", "bulk_copy_rate"}),
    since(9, {"tma.latency", kAdds, "async_chase", "bulk_extra"}),
    since(9, {"tma.tensor_latency", kAdds, "async_chase", "tensor_extra"}),
    since(9, {"tma.descriptor_miss_latency", kAdds, "tma", "tensor_map_first_use"}),
});

}  // namespace

std::span<const Fit> all_fits() { return kFits; }

}  // namespace warpwise::calibrate
