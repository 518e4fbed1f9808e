#include "cli/plan_collector.h"

#include <algorithm>

namespace warpwise::cli {

void PlanCollector::add(const std::string& kernel, const device::TuningRecord& record) {
  saw_launches_ = true;
  const device::Reconvergence& decision = record.reconvergence;
  if (decision.chosen.empty()) {
    ++left_alone_[kernel];
    return;
  }
  const passes::PlanEntry& entry = decision.plan;

  const auto known = std::ranges::find_if(kernels_, [&](const std::vector<Tally>& choices) {
    const passes::PlanEntry& other = choices.front().entry;
    return other.code == entry.code && other.file == entry.file && other.target == entry.target;
  });
  std::vector<Tally>& choices = known != kernels_.end() ? *known : kernels_.emplace_back();
  const auto same = std::ranges::find_if(
      choices, [&](const Tally& choice) { return choice.entry.reconverge == entry.reconverge; });
  Tally& choice = same != choices.end() ? *same : choices.emplace_back(Tally{entry});
  choice.cycles_saved += decision.cycles_saved();
}

uint64_t PlanCollector::left_alone(const std::string& kernel) const {
  const auto count = left_alone_.find(kernel);
  return count != left_alone_.end() ? count->second : 0;
}

passes::Plan PlanCollector::plan() const {
  passes::Plan plan;
  for (const std::vector<Tally>& choices : kernels_) {
    plan.entries.push_back(std::ranges::max_element(choices, {}, &Tally::cycles_saved)->entry);
  }
  return plan;
}

}  // namespace warpwise::cli
