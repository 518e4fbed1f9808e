#include "passes/passes.h"

#include <array>

#include "base/error.h"
#include "passes/fuse.h"

namespace warpwise::passes {
namespace {

void fuse(ptx::Module& module) {
  const auto pass = module.is_debug() ? pin_rounding : fuse_multiply_add;
  for (ptx::Function& function : module.functions) pass(function);
}

struct Pass {
  std::string_view name;
  void (*run)(ptx::Module&);
};

constexpr auto kPasses = std::to_array<Pass>({
    {"fuse", fuse},
});

}  // namespace

void run_pass(std::string_view name, ptx::Module& module) {
  std::string known;
  for (const Pass& pass : kPasses) {
    if (pass.name == name) return pass.run(module);
    known += text("{}{}", known.empty() ? "" : ", ", pass.name);
  }
  fail("unknown pass '{}'; the passes are: {}", name, known);
}

std::vector<std::string_view> pass_names() {
  std::vector<std::string_view> names;
  names.reserve(kPasses.size());
  for (const Pass& pass : kPasses) names.push_back(pass.name);
  return names;
}

}  // namespace warpwise::passes
