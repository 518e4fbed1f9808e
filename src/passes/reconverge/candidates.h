#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "passes/reconverge/reconverge.h"
#include "ptx/ast.h"

namespace warpwise::passes {

struct Issued {
  uint64_t warp_instructions = 0;
  uint64_t thread_instructions = 0;
};

/// What a launch issued for each line of PTX: Instruction::position.line.
using DivergenceProfile = std::map<uint32_t, Issued>;

struct Candidate {
  Prediction prediction;  // With no threshold.
  /// The share of the launch's instructions that full warps at the point would save, from 0 to 1.
  /// It leaves out all costs, so it is a ceiling. A hint has 1.
  double saving = 0;
};

/// Where `kernel`, or a function that it calls, could gain, best first. Some may still be refused.
/// The hints in those functions come before all others, whatever they would save.
std::vector<Candidate> find_candidates(const ptx::Module& module, const ptx::Function& kernel,
                                       const DivergenceProfile& profile);

}  // namespace warpwise::passes
