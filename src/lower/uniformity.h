#pragma once

#include <vector>

#include "lower/control_flow.h"

namespace warpwise::lower {

/// What ptxas can tell is the same in all lanes of a warp. It is an estimate, fit only for costs.
class Uniformity {
 public:
  Uniformity(const Routine& routine, const ControlFlow& flow);

  bool is_uniform(Value value) const {
    return value.is_constant() || (value.is_register() && !varying_[value.index]);
  }
  bool reads_only_uniform(const Instr& instr) const;
  /// Whether the lanes that reach the end of `block` can go different ways.
  bool splits(const Block& block) const;
  /// Whether a part of the warp can run the block without the rest.
  bool is_divergent(uint32_t block) const { return divergent_[block]; }

 private:
  bool spread(const Routine& routine, const ControlFlow& flow, const std::vector<uint32_t>& writes);

  std::vector<bool> varying_;
  std::vector<bool> divergent_;
  std::vector<bool> divergent_loop_;
};

}  // namespace warpwise::lower
