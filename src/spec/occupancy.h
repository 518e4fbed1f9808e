#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "spec/gpu.h"

namespace warpwise::spec {

/// What one block takes from an SM.
struct BlockResources {
  uint32_t threads = 0;
  uint32_t registers_per_thread = 0;
  uint64_t shared_bytes = 0;                   // Static and dynamic, without the reserved part.
  std::optional<uint32_t> carveout_percent{};  // Of shared.bytes_per_sm, if the program chose.
};

struct Occupancy {
  uint32_t blocks_per_sm = 0;           // 0 if a block does not fit.
  uint64_t shared_bytes_per_block = 0;  // As allocated: with the reserved part, and rounded up.
  std::string_view limiter;             // "warps", "blocks", "registers" or "shared memory".
  uint64_t carveout_bytes = 0;          // What shared memory takes from L1.
};

Occupancy occupancy(const Gpu& gpu, const BlockResources& block);

}  // namespace warpwise::spec
