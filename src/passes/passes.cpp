#include "passes/passes.h"

#include <array>

#include "base/error.h"
#include "passes/fuse.h"

namespace warpwise::passes {
namespace {

std::vector<Remark> fuse(ptx::Module& module) {
  for (ptx::Function& function : module.functions) pin_function(function, module);
  return {};
}

template <Steering kSteering>
std::vector<Remark> reconverge_at_hints(ptx::Module& module) {
  return reconverge_or_fail(module, hinted_predictions(module), kSteering);
}

struct Pass {
  std::string_view name;
  std::vector<Remark> (*run)(ptx::Module&);
  bool from_hints = false;
};

constexpr auto kPasses = std::to_array<Pass>({
    {"fuse", fuse},
    {"reconverge", reconverge_at_hints<Steering::kVotes>, true},
    {"reconverge-barriers", reconverge_at_hints<Steering::kBarriers>, true},
});

const Pass& pass_named(std::string_view name) {
  std::string known;
  for (const Pass& pass : kPasses) {
    if (pass.name == name) return pass;
    known += text("{}{}", known.empty() ? "" : ", ", pass.name);
  }
  fail("unknown pass '{}'; the passes are: {}", name, known);
}

}  // namespace

std::vector<Remark> run_pass(std::string_view name, ptx::Module& module) {
  return pass_named(name).run(module);
}

bool works_from_hints(std::string_view name) { return pass_named(name).from_hints; }

std::vector<Remark> reconverge_or_fail(ptx::Module& module, std::span<const Prediction> predictions,
                                       Steering steering) {
  std::vector<Remark> remarks = reconverge(module, predictions, steering);
  std::string refusals;
  for (const Remark& remark : remarks) {
    if (remark.refusal.empty()) continue;
    const std::string start = to_text(remark.start);
    std::string_view reason = remark.refusal;
    if (reason.starts_with(start + ": ")) reason.remove_prefix(start.size() + 2);
    refusals +=
        text("{}the prediction at {} is refused: {}", refusals.empty() ? "" : "\n", start, reason);
  }
  if (!refusals.empty()) throw Error(refusals);
  return remarks;
}

std::vector<std::string_view> pass_names() {
  std::vector<std::string_view> names;
  names.reserve(kPasses.size());
  for (const Pass& pass : kPasses) names.push_back(pass.name);
  return names;
}

}  // namespace warpwise::passes
