#pragma once

#include <cstdint>
#include <vector>

#include "passes/placement/analysis/origin.h"
#include "passes/placement/analysis/steps.h"

namespace warpwise::passes::analysis {

/// A variable, or a 64-bit word of a parameter.
struct Root {
  const ptx::Variable* variable = nullptr;
  uint32_t parameter = 0;
  uint32_t offset = 0;
  bool is_read_whole = false;  // Else it may be two integers.
};

struct Origins {
  std::vector<Root> roots;        // By number. The fixed ones are empty.
  std::vector<Origin> addresses;  // For each step: of its access, or what its cvta makes global.
  Roots escaped;                  // What went into values that are stored outside the thread.
};

/// Follows pointers through registers and local memory, whose words it adds to the steps as nodes.
/// That is sound only if each generic store then proves to have a known origin.
Origins find_origins(KernelSteps& kernel, const std::vector<ptx::Variable>& parameters);

}  // namespace warpwise::passes::analysis
