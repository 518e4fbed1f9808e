#pragma once

#include <map>
#include <optional>

#include "lower/program.h"
#include "timing/activity.h"

namespace warpwise::timing {

/// Counts floating-point operations. It knows an operation by its handler, which stays true
/// however lowering has fused or rewritten it.
class FlopCounter {
 public:
  /// `scale` is the whole grid over the blocks that ran.
  Flops count(const lower::Program& program, const OpProfiles& profiles, double scale);

 private:
  struct Worth {
    uint64_t Flops::*precision;
    unsigned operations;  // For each thread.
  };

  void learn(alu::SimdTarget target);

  std::optional<alu::SimdTarget> target_;
  std::map<alu::Handler, Worth> worths_;
};

}  // namespace warpwise::timing
