#include "tune/naming.h"

#include <cctype>
#include <vector>

#include "base/error.h"
#include "device/kernel.h"
#include "passes/plan.h"

namespace warpwise::tune {
namespace {

/// `number` counts a kernel's predictions from 1, since each point needs a name of its own.
std::string hint_name(const device::Attempt& attempt, const ptx::Function& kernel, size_t number) {
  if (!attempt.prediction.hint.empty()) return attempt.prediction.hint;
  if (!attempt.remark.callee.empty()) return plain_name(device::demangle(attempt.remark.callee));
  const std::string name = plain_name(device::demangle(kernel.name));
  return number == 1 ? name : text("{}_{}", name, number);
}

}  // namespace

std::string plain_name(std::string_view demangled) {
  std::string name;
  int depth = 0;
  bool in_word = false;
  for (const char letter : demangled.substr(0, demangled.rfind(')'))) {
    if (letter == '<' || letter == '(' || letter == '[') ++depth;
    if (letter == '>' || letter == ')' || letter == ']') --depth;
    const bool belongs =
        depth == 0 && (std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_');
    if (belongs && !in_word) name.clear();
    if (belongs) name += letter;
    in_word = belongs;
  }
  return name;
}

void name_and_plan(device::Reconvergence& account, const ptx::Module& code,
                   const ptx::Function& kernel) {
  for (device::Attempt& attempt : account.rejected) attempt.name = hint_name(attempt, kernel, 1);
  if (account.chosen.empty()) return;

  std::vector<passes::Prediction> predictions;
  std::vector<std::string> changes;
  for (device::Attempt& attempt : account.chosen) {
    const passes::Remark& remark = attempt.remark;
    predictions.push_back(attempt.prediction);
    attempt.name = hint_name(attempt, kernel, predictions.size());
    changes.push_back(text("{} from {} at {}, threshold {}", name_of(remark.pattern),
                           to_text(remark.start), to_text(remark.point), remark.threshold));
  }
  account.plan = passes::make_plan_entry(code, kernel, device::demangle(kernel.name), predictions);
  account.plan.changes = std::move(changes);
  account.plan.speedup = static_cast<double>(account.chosen.front().before.cycles) /
                         static_cast<double>(account.chosen.back().after.cycles);
}

}  // namespace warpwise::tune
