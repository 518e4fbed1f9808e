#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "exec/launch_result.h"

namespace warpwise::timing {

/// The units that can bound a launch are those of exec::Timing up to the issue slot, then these.
constexpr size_t kL1Path = exec::kIssueSlot + 1;
constexpr size_t kL2Slices = kL1Path + 1;
constexpr size_t kL2Atomics = kL1Path + 2;
constexpr size_t kDramBus = kL1Path + 3;
constexpr size_t kResourceCount = kL1Path + 4;

constexpr std::string_view resource_name(size_t resource) {
  constexpr std::array<std::string_view, 5> kBeyondPipes = {"issue", "l1", "l2", "l2_atomics",
                                                            "dram"};
  return resource < spec::kPipeCount ? spec::kPipeNames[resource]
                                     : kBeyondPipes[resource - spec::kPipeCount];
}

/// Each unit's share of its peak, over the whole launch and the whole GPU.
using Utilisation = std::array<double, kResourceCount>;

/// Additions and multiplications outside the tensor cores. A fused pair is two.
struct Flops {
  uint64_t fp16 = 0;  // And bfloat16.
  uint64_t fp32 = 0;
  uint64_t fp64 = 0;
};

/// How near a launch came to the GPU's limits.
struct Activity {
  Utilisation utilisation{};
  Flops flops;
};

/// One operation, in the blocks that ran. An instruction here is one execution.
struct OpProfile {
  exec::Counts counts;
  exec::StallCycles stalls{};
};
using OpProfiles = std::vector<OpProfile>;

}  // namespace warpwise::timing
