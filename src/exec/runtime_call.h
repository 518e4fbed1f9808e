#pragma once

#include <array>
#include <cstdint>

namespace warpwise::exec {

/// One thread's call of CUDA's device runtime. Only the device knows what the numbers mean.
struct RuntimeCall {
  uint32_t function = 0;
  std::array<uint64_t, 8> arguments{};  // Each starts a new element. A dim3 takes two.
  uint64_t block = 0;                   // Counted through the grid.
  uint32_t thread = 0;                  // And through the block.
};

struct RuntimeAnswer {
  uint64_t value = 0;
  uint32_t error = 0;
};

}  // namespace warpwise::exec
