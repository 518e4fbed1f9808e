#include "device/kernel.h"

#include <algorithm>

#include "base/bits.h"
#include "device/clusters.h"
#include "device/status.h"
#include "lower/program.h"
#include "spec/occupancy.h"

namespace warpwise::device {
namespace {

bool within(Dim3 size, Dim3 limit) {
  return size.x >= 1 && size.y >= 1 && size.z >= 1 && size.x <= limit.x && size.y <= limit.y &&
         size.z <= limit.z;
}

bool registers_fit(uint32_t registers, uint32_t threads, const spec::Gpu& gpu) {
  return spec::occupancy(gpu, {threads, registers, 0}).blocks_per_sm != 0;
}

void check_dimensions(const Kernel& kernel, const LaunchShape& shape, const spec::Gpu& gpu) {
  if (!within(shape.grid, max_grid(gpu))) {
    refuse(Status::kInvalidConfiguration, "{} has the grid {}, which must be from (1, 1, 1) to {}",
           kernel.name, to_text(shape.grid), to_text(max_grid(gpu)));
  }
  if (!within(shape.block, kMaxBlock)) {
    refuse(Status::kInvalidConfiguration, "{} has the block {}, which must be from (1, 1, 1) to {}",
           kernel.name, to_text(shape.block), to_text(kMaxBlock));
  }
  const uint64_t threads = shape.block.count();
  if (threads > gpu.sm.max_threads_per_block) {
    refuse(Status::kInvalidConfiguration, "{} has the block {} of {} threads, and the limit is {}",
           kernel.name, to_text(shape.block), threads, gpu.sm.max_threads_per_block);
  }
  if (kernel.max_threads && threads > *kernel.max_threads) {
    refuse(Status::kInvalidValue,
           "{} has {} threads in a block, and its __launch_bounds__ allow {}", kernel.name, threads,
           *kernel.max_threads);
  }
  if (kernel.required_block && shape.block != *kernel.required_block) {
    refuse(Status::kInvalidValue, "{} has the block {}, and was compiled for {} only", kernel.name,
           to_text(shape.block), to_text(*kernel.required_block));
  }
}

void check_resources(const Kernel& kernel, const LaunchShape& shape, const spec::Gpu& gpu) {
  const uint32_t static_bytes = kernel.program->static_shared_bytes;
  const uint32_t allowed = max_dynamic_shared_bytes(kernel, gpu);
  if (shape.dynamic_shared_bytes > allowed) {
    refuse(Status::kInvalidValue,
           "{} asks for {} bytes of dynamic shared memory beside {} of static, and may have {}. "
           "cudaFuncAttributeMaxDynamicSharedMemorySize raises that, up to {} for both together",
           kernel.name, shape.dynamic_shared_bytes, static_bytes, allowed,
           gpu.shared.max_bytes_per_block);
  }
  const auto threads = static_cast<uint32_t>(shape.block.count());
  if (divide_up(threads, kWarpSize) > gpu.sm.max_warps) {
    refuse(Status::kOutOfResources,
           "{} has {} warps in a block, and an SM holds {} (sm.max_warps). Use smaller blocks",
           kernel.name, divide_up(threads, kWarpSize), gpu.sm.max_warps);
  }
  const uint32_t registers = registers_for(kernel, threads, gpu);
  if (!registers_fit(registers, threads, gpu)) {
    refuse(Status::kOutOfResources,
           "{} has {} threads of {} registers in a block, and an SM's {} registers hold {} such "
           "threads. Use smaller blocks, or __launch_bounds__({})",
           kernel.name, threads, registers, gpu.sm.registers, max_threads_per_block(kernel, gpu),
           threads);
  }
  if (blocks_per_sm(kernel, threads, shape.dynamic_shared_bytes, {}, gpu) == 0) {
    refuse(Status::kOutOfResources, "{} needs {} bytes of shared memory, and an SM has {} in all",
           kernel.name, static_bytes + shape.dynamic_shared_bytes, gpu.shared.bytes_per_sm);
  }
}

void check_resident_together(const Kernel& kernel, const LaunchShape& shape, const spec::Gpu& gpu) {
  const uint64_t most = resident_blocks(kernel, shape, gpu);
  if (shape.grid.count() <= most) return;
  refuse(Status::kCooperativeLaunchTooLarge,
         "{} has {} blocks in a cooperative launch, and the {} holds {} at once on its {} SMs",
         kernel.name, shape.grid.count(), gpu.name, most, gpu.sm.count);
}

}  // namespace

uint32_t registers_for(const Kernel& kernel, uint32_t threads, const spec::Gpu& gpu) {
  uint32_t registers = kernel.registers;
  if (kernel.registers_from == kOwnAllocator) {
    while (registers > 1 && !registers_fit(registers, threads, gpu)) --registers;
  }
  return registers;
}

uint32_t max_threads_per_block(const Kernel& kernel, const spec::Gpu& gpu) {
  uint32_t threads = gpu.sm.max_threads_per_block;
  while (threads > kWarpSize && !registers_fit(kernel.registers, threads, gpu)) {
    threads -= kWarpSize;
  }
  uint64_t bound = kernel.max_threads.value_or(threads);
  if (kernel.required_block) bound = kernel.required_block->count();
  return static_cast<uint32_t>(std::min<uint64_t>(threads, bound));
}

uint32_t max_dynamic_shared_bytes(const Kernel& kernel, const spec::Gpu& gpu) {
  const uint32_t budget = gpu.shared.default_bytes_per_block;
  return kernel.max_dynamic_shared_bytes.value_or(
      budget - std::min(budget, kernel.program->static_shared_bytes));
}

uint32_t blocks_per_sm(const Kernel& kernel, uint32_t threads, uint64_t dynamic_shared_bytes,
                       std::optional<uint32_t> carveout_percent, const spec::Gpu& gpu) {
  if (threads == 0 || threads > gpu.sm.max_threads_per_block ||
      dynamic_shared_bytes > max_dynamic_shared_bytes(kernel, gpu)) {
    return 0;
  }
  const uint64_t shared_bytes = kernel.program->static_shared_bytes + dynamic_shared_bytes;
  return spec::occupancy(
             gpu, {threads, registers_for(kernel, threads, gpu), shared_bytes, carveout_percent})
      .blocks_per_sm;
}

void check_launch(const Kernel& kernel, const LaunchShape& shape, const spec::Gpu& gpu) {
  check_dimensions(kernel, shape, gpu);
  check_resources(kernel, shape, gpu);
  check_cluster_fits(kernel, shape, gpu);
  if (shape.cooperative) check_resident_together(kernel, shape, gpu);
}

}  // namespace warpwise::device
