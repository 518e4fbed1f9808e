#include "tune/naming.h"

#include <vector>

#include "base/error.h"
#include "passes/plan.h"
#include "ptx/names.h"

namespace warpwise::tune {
namespace {

/// `number` counts a kernel's predictions from 1, since each point needs a name of its own.
std::string hint_name(const device::Attempt& attempt, const ptx::Function& kernel, size_t number) {
  if (!attempt.prediction.hint.empty()) return attempt.prediction.hint;
  if (!attempt.remark.callee.empty()) return ptx::plain_name(attempt.remark.callee);
  const std::string name = ptx::plain_name(kernel.name);
  return number == 1 ? name : text("{}_{}", name, number);
}

}  // namespace

void name_and_plan(device::Reconvergence& account, const ptx::Module& code,
                   const ptx::Function& kernel) {
  for (device::Attempt& attempt : account.rejected) attempt.name = hint_name(attempt, kernel, 1);
  if (account.chosen.empty()) return;

  std::vector<passes::Prediction> predictions;
  std::vector<std::string> changes;
  for (device::Attempt& attempt : account.chosen) {
    predictions.push_back(attempt.prediction);
    attempt.name = hint_name(attempt, kernel, predictions.size());
    changes.push_back(to_text(attempt.remark));
  }
  account.plan = passes::make_plan_entry(code, kernel, ptx::demangle(kernel.name), predictions);
  account.plan.changes = std::move(changes);
  account.plan.speedup = static_cast<double>(account.chosen.front().before.cycles) /
                         static_cast<double>(account.chosen.back().after.cycles);
}

}  // namespace warpwise::tune
