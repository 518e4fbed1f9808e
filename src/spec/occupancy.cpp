#include "spec/occupancy.h"

#include <algorithm>

#include "base/bits.h"

namespace warpwise::spec {
namespace {

constexpr uint64_t kUnlimited = UINT64_MAX;

/// Each sub-core has its own register file, and a warp cannot use another's leftovers.
uint64_t blocks_by_registers(const Gpu::Sm& sm, uint64_t registers_per_thread, uint64_t warps) {
  if (registers_per_thread > sm.max_registers_per_thread) return 0;
  if (registers_per_thread == 0) return kUnlimited;
  const uint64_t per_warp = round_up(registers_per_thread * kWarpSize, sm.register_granule);
  return sm.registers / sm.subcores / per_warp * sm.subcores / warps;
}

/// The smallest that holds `bytes`. A description with no list has every size.
uint64_t carve_out(const Gpu::Shared& shared, uint64_t bytes) {
  for (const uint64_t kib : shared.carveouts_kib) {
    if (kib * 1024 >= bytes) return kib * 1024;
  }
  return bytes;
}

}  // namespace

Occupancy occupancy(const Gpu& gpu, const BlockResources& block) {
  const uint64_t warps = divide_up(uint64_t{block.threads}, kWarpSize);
  // The cap keeps an absurd request from wrapping round to a small one.
  const uint64_t shared_bytes =
      round_up(std::min(block.shared_bytes, kUnlimited / 2) + gpu.shared.reserved_bytes_per_block,
               gpu.shared.granule);
  if (warps == 0 || block.threads > gpu.sm.max_threads_per_block) return {0, shared_bytes, "warps"};

  Occupancy result{gpu.sm.max_warps / static_cast<uint32_t>(warps), shared_bytes, "warps"};
  const auto limit = [&result](uint64_t blocks, std::string_view limiter) {
    if (blocks >= result.blocks_per_sm) return;
    result.blocks_per_sm = static_cast<uint32_t>(blocks);
    result.limiter = limiter;
  };
  limit(gpu.sm.max_blocks, "blocks");
  limit(blocks_by_registers(gpu.sm, block.registers_per_thread, warps), "registers");
  if (block.shared_bytes > gpu.shared.max_bytes_per_block) limit(0, "shared memory");
  // A preference holds as long as one block fits. It never holds back blocks that have only the
  // reserved bytes: pointer chases that ask for none find L1 short of 32 blocks' worth.
  const uint64_t least = shared_bytes * (block.shared_bytes == 0 ? result.blocks_per_sm : 1);
  const uint64_t most = gpu.shared.bytes_per_sm;
  const uint64_t preferred = most * block.carveout_percent.value_or(100) / 100;
  const uint64_t offered = std::min(carve_out(gpu.shared, std::max(preferred, least)), most);
  if (shared_bytes != 0) limit(offered / shared_bytes, "shared memory");
  result.carveout_bytes =
      block.carveout_percent ? offered : carve_out(gpu.shared, result.blocks_per_sm * shared_bytes);
  return result;
}

}  // namespace warpwise::spec
