// The GPU Specification Table of a GPU that has no QuCo unit, from what CUDA says of it.

#pragma once

#include <cuda_runtime_api.h>

#include <cmath>
#include <map>
#include <mutex>

#include "warpwise/quco/interface.h"

namespace warpwise::quco {
namespace detail {

/// What CUDA does not tell. Each row is from one built-in description, and serves the GPUs from its
/// compute capability up to the next row's.
struct Family {
  uint32_t capability;
  uint32_t subcores, fma_per_cycle, register_granule, shared_granule;
  uint32_t l1_kib_beyond_shared, l1_max_misses;
  uint32_t l2_latency, l2_slice_kib;
  double l2_slice_bytes_per_cycle;
  uint32_t dram_latency;
  double dram_efficiency;
  uint32_t sm_read_bytes_per_cycle, sm_write_bytes_per_cycle;
};

inline Family family_of(uint32_t capability) {
  constexpr Family kFamilies[] = {
      {20, 2, 32, 64, 128, 16, 64, 305, 64, 16.0, 217, 0.9, 16, 16},        // gtx480
      {35, 4, 128, 256, 256, 16, 256, 213, 64, 25.6, 123, 0.76, 32, 32},    // k20c
      {61, 4, 128, 256, 256, 48, 256, 237, 128, 32.0, 168, 0.85, 64, 32},   // gtx1080ti
      {70, 4, 64, 256, 256, 32, 512, 212, 96, 27.6, 216, 0.98, 64, 32},     // v100
      {80, 4, 64, 256, 128, 28, 512, 205, 512, 48.3, 344, 0.93, 64, 32},    // a100
      {86, 4, 128, 256, 128, 28, 512, 250, 128, 29.7, 300, 0.975, 64, 32},  // a6000
      {89, 4, 128, 256, 128, 28, 512, 285, 2048, 47.4, 285, 0.94, 64, 32},  // rtx4090
      {90, 4, 128, 256, 128, 28, 512, 280, 640, 48.0, 372, 0.97, 81, 32},   // h100
  };
  Family nearest = kFamilies[0];
  for (const Family& family : kFamilies) {
    if (family.capability <= capability) nearest = family;
  }
  return nearest;
}

inline uint32_t nearest_whole(double value) { return static_cast<uint32_t>(std::lround(value)); }

inline cudaError_t read_table(int device, Table& table) {
  cudaError_t error = cudaSuccess;
  const auto ask = [&](cudaDeviceAttr attribute) {
    int value = 0;
    if (error == cudaSuccess) error = cudaDeviceGetAttribute(&value, attribute, device);
    return static_cast<uint32_t>(value);
  };
  const Family family = family_of(ask(cudaDevAttrComputeCapabilityMajor) * 10 +
                                  ask(cudaDevAttrComputeCapabilityMinor));
  table = {};
  table.version = kInterfaceVersion;
  table.clock_mhz = nearest_whole(ask(cudaDevAttrClockRate) / 1e3);
  table.sm_count = ask(cudaDevAttrMultiProcessorCount);
  table.subcores = family.subcores;
  table.max_warps = ask(cudaDevAttrMaxThreadsPerMultiProcessor) / 32;
  table.max_blocks = ask(cudaDevAttrMaxBlocksPerMultiprocessor);
  table.registers = ask(cudaDevAttrMaxRegistersPerMultiprocessor);
  table.fma_per_cycle = family.fma_per_cycle;
  table.shared_bytes = ask(cudaDevAttrMaxSharedMemoryPerMultiprocessor);
  table.register_granule = family.register_granule;
  table.shared_bytes_per_block = ask(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  table.shared_reserved_bytes = ask(cudaDevAttrReservedSharedMemoryPerBlock);
  table.shared_granule = family.shared_granule;
  table.line_bytes = 128;
  table.l1_bytes = table.shared_bytes + family.l1_kib_beyond_shared * 1024;
  table.l1_max_misses = family.l1_max_misses;
  table.l2_kib = ask(cudaDevAttrL2CacheSize) / 1024;
  table.l2_latency = family.l2_latency;
  const double slices = static_cast<double>(table.l2_kib) / family.l2_slice_kib;
  table.l2_bytes_per_cycle = nearest_whole(slices * family.l2_slice_bytes_per_cycle);
  table.dram_latency = family.dram_latency;
  // The clock is in kHz, and data moves on both of its edges.
  const double peak_bytes_per_second =
      ask(cudaDevAttrMemoryClockRate) * 2e3 * ask(cudaDevAttrGlobalMemoryBusWidth) / 8;
  table.dram_mb_per_s = nearest_whole(peak_bytes_per_second * family.dram_efficiency / 1e6);
  table.sm_read_bytes_per_cycle = family.sm_read_bytes_per_cycle;
  table.sm_write_bytes_per_cycle = family.sm_write_bytes_per_cycle;
  // The H100's, since no other TMA has been described.
  table.tma_latency = 5;
  table.tma_issue_cycles = 33;
  table.tma_bytes_per_cycle = 107;
  return error;
}

}  // namespace detail

/// The table of this thread's current device. CUDA is asked once for each device, since some
/// attributes take a millisecond to read.
inline cudaError_t host_table(Table& table) {
  // Never destroyed, so that exit handlers can launch.
  static auto& guard = *new std::mutex;
  static auto& known = *new std::map<int, Table>;

  int device = 0;
  if (const cudaError_t error = cudaGetDevice(&device); error != cudaSuccess) return error;
  const std::scoped_lock lock(guard);
  if (const auto found = known.find(device); found != known.end()) {
    table = found->second;
    return cudaSuccess;
  }
  const cudaError_t error = detail::read_table(device, table);
  if (error == cudaSuccess) known[device] = table;
  return error;
}

}  // namespace warpwise::quco
