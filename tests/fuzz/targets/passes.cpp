#include "passes/passes.h"

#include "fuzz/printed_ptx.h"
#include "passes/fingerprint.h"
#include "passes/placement/arrays.h"
#include "passes/reconverge/candidates.h"

namespace warpwise::fuzz {
namespace {

/// Whether its arrays can be placed.
bool analyse(const ptx::Module& module, const ptx::Function& kernel) try {
  passes::fingerprint(module, kernel);
  passes::DivergenceProfile profile;
  for (const ptx::Statement& statement : kernel.body) {
    if (const auto* instruction = std::get_if<ptx::Instruction>(&statement)) {
      profile[instruction->position.line] = {.warp_instructions = 10, .thread_instructions = 40};
    }
  }
  passes::find_candidates(module, kernel, profile);
  return !passes::find_arrays(module, kernel).arrays.empty();
} catch (const passes::Refusal& refusal) {
  require(!refusal.reason.empty(), "a refusal gives its reason");
  return false;
}

}  // namespace

bool passes_target(std::string_view input) {
  return accepts<Error>("", [&] {
    ptx::Module module = ptx::parse(input, kPtxOrigin);
    for (const ptx::Function& function : module.functions) {
      if (function.is_kernel && function.has_body) analyse(module, function);
    }
    const std::vector<std::string_view> names = passes::pass_names();
    passes::run_pass(names[input.size() % names.size()], module);
    require_stable_text(module);
  });
}

}  // namespace warpwise::fuzz
