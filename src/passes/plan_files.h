#pragma once

#include <map>
#include <string>
#include <vector>

#include "passes/reconverge/reconverge.h"
#include "ptx/ast.h"

// A plan is made from linked code, and under separate compilation is applied to one file of it.

namespace warpwise::passes {

/// The name of its source file, without the folder. Empty without line information.
std::string source_file_of(const ptx::Module& module, const ptx::Function& function);

/// Whether no single file may hold both its start and its point.
bool may_span_files(const ptx::Module& linked, const Prediction& prediction);

/// Whether it, or a function that it calls, reads what another thread may signal through.
bool may_poll(const ptx::Module& linked, const ptx::Function& function);

/// While it lives, functions of other files have bodies that tell the pass what the simulation
/// found out about them. Their fingerprints, checked where they are compiled, keep that true.
class StandInBodies {
 public:
  /// `polls` says of each such function, by name, whether it may poll.
  StandInBodies(ptx::Module& module, const std::map<std::string, bool>& polls);
  ~StandInBodies();
  StandInBodies(const StandInBodies&) = delete;
  StandInBodies& operator=(const StandInBodies&) = delete;

 private:
  ptx::Module& module_;
  std::map<std::string, ptx::Function> declarations_;
};

}  // namespace warpwise::passes
