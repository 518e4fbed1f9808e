#include "spec/occupancy.h"

#include <cuda_occupancy.h>
#include <doctest/doctest.h>

#include "base/bits.h"
#include "base/error.h"
#include "spec/load.h"

namespace warpwise::spec {
namespace {

cudaOccResult nvidia_occupancy(const Gpu& gpu, const BlockResources& block) {
  cudaOccDeviceProp device;
  device.computeMajor = static_cast<int>(gpu.compute.major);
  device.computeMinor = static_cast<int>(gpu.compute.minor);
  device.maxThreadsPerBlock = static_cast<int>(gpu.sm.max_threads_per_block);
  device.maxThreadsPerMultiprocessor = static_cast<int>(gpu.sm.max_warps * kWarpSize);
  device.regsPerBlock = device.regsPerMultiprocessor = static_cast<int>(gpu.sm.registers);
  device.warpSize = kWarpSize;
  device.numSms = static_cast<int>(gpu.sm.count);
  device.sharedMemPerBlock = gpu.shared.default_bytes_per_block;
  device.sharedMemPerMultiprocessor = gpu.shared.bytes_per_sm;
  device.sharedMemPerBlockOptin = gpu.shared.max_bytes_per_block;
  device.reservedSharedMemPerBlock = gpu.shared.reserved_bytes_per_block;

  cudaOccFuncAttributes kernel;
  kernel.maxThreadsPerBlock = device.maxThreadsPerBlock;
  kernel.numRegs = static_cast<int>(block.registers_per_thread);
  kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  kernel.maxDynamicSharedSizeBytes = gpu.shared.max_bytes_per_block;
  kernel.numBlockBarriers = 1;

  cudaOccDeviceState state;
  if (block.carveout_percent) state.carveoutConfig = static_cast<int>(*block.carveout_percent);
  cudaOccResult result{};
  REQUIRE(cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state,
                                                  static_cast<int>(block.threads),
                                                  block.shared_bytes) == CUDA_OCC_SUCCESS);
  return result;
}

unsigned nvidia_factor(std::string_view limiter) {
  if (limiter == "warps") return OCC_LIMIT_WARPS;
  if (limiter == "blocks") return OCC_LIMIT_BLOCKS;
  return limiter == "registers" ? OCC_LIMIT_REGISTERS : OCC_LIMIT_SHARED_MEMORY;
}

void check_against_nvidia(const Gpu& gpu) {
  uint64_t state = 0;
  const auto random = [&state](uint32_t bound) {
    return static_cast<uint32_t>(mix_bits(++state) % bound);
  };
  for (int trial = 0; trial < 20'000; ++trial) {
    BlockResources block = {1 + (random(1100) >> random(4)), random(256) >> random(3),
                            random(gpu.shared.bytes_per_sm + 4096) >> random(20)};
    if (trial % 2 == 0 && block.shared_bytes != 0) block.carveout_percent = random(101);
    INFO(text("{} threads, {} registers, {} bytes", block.threads, block.registers_per_thread,
              block.shared_bytes));
    const Occupancy ours = occupancy(gpu, block);
    const cudaOccResult theirs = nvidia_occupancy(gpu, block);
    REQUIRE(ours.blocks_per_sm == theirs.activeBlocksPerMultiprocessor);
    REQUIRE(ours.shared_bytes_per_block == theirs.allocatedSharedMemPerBlock);
    REQUIRE((theirs.limitingFactors & nvidia_factor(ours.limiter)) != 0);
  }
}

TEST_CASE("occupancy agrees with NVIDIA's calculator") {
  for (const std::string name : {"h100", "a100", "a6000", "rtx4090", "v100"}) {
    INFO(name);
    check_against_nvidia(load_gpu(name));
  }
}

TEST_CASE("a kernel without shared memory keeps its blocks, whatever carve-out it prefers") {
  // lomolisso/h100-microbench found this carve-out. NVIDIA's calculator expects 8 KiB and 8 blocks.
  const Occupancy chase = occupancy(load_gpu("h100"), {1, 32, 0, 0});
  CHECK(chase.carveout_bytes == 32 * 1024);
  CHECK(chase.blocks_per_sm == 32);
}

TEST_CASE("impossible blocks do not fit") {
  const Gpu gpu = load_gpu("h100");
  CHECK(occupancy(gpu, {0, 32, 0}).blocks_per_sm == 0);
  CHECK(occupancy(gpu, {UINT32_MAX, 32, 0}).blocks_per_sm == 0);
  CHECK(occupancy(gpu, {32, 256, 0}).limiter == "registers");
  CHECK(occupancy(gpu, {32, 32, UINT64_MAX}).blocks_per_sm == 0);
}

}  // namespace
}  // namespace warpwise::spec
