#include "report/tuning_text.h"

#include <utility>

#include "base/error.h"
#include "report/format.h"
#include "report/metrics.h"

namespace warpwise::report {
namespace {

std::string place_text(const passes::Place& place) { return printable(to_text(place)); }

std::string pattern_text(const passes::Remark& remark) {
  return text("{} at {}", name_of(remark.pattern), place_text(remark.point));
}

/// Where the two hints go.
std::pair<std::string_view, std::string_view> directions_for(passes::Pattern pattern) {
  switch (pattern) {
    case passes::Pattern::kLoopMerge:
      return {"before the outer loop", "first in the inner loop's body"};
    case passes::Pattern::kIterationDelay: return {"before the loop", "first in the branch"};
    default: return {"before the branch", "where the paths should meet"};
  }
}

void add_chosen(std::vector<std::string>& rows, const device::Attempt& attempt) {
  const passes::Remark& remark = attempt.remark;
  rows.push_back(text("{}, threshold {}: {:.2f}x in trials, SIMT efficiency {} to {}",
                      pattern_text(remark), remark.threshold,
                      ratio(attempt.before.cycles, attempt.after.cycles),
                      format_percent(attempt.before.simt_efficiency),
                      format_percent(attempt.after.simt_efficiency)));
  const bool hinted = !attempt.prediction.hint.empty();
  const auto [start, point] = directions_for(remark.pattern);
  const std::string name = printable(attempt.name);
  rows.push_back(text("  {}  WARPWISE_PREDICT({}, {});  {}", place_text(remark.start), name,
                      remark.threshold, hinted ? "as the hint there" : start));
  if (!hinted && remark.callee.empty()) {
    rows.push_back(
        text("  {}  WARPWISE_RECONVERGE({});  {}", place_text(remark.point), name, point));
  }
  if (const uint32_t registers = attempt.prediction.max_registers; registers != 0) {
    rows.push_back(
        text("  __maxnreg__({})  on the kernel, so that its blocks still fit", registers));
  }
}

std::string dropped_hint(const device::Attempt& attempt, const device::Reconvergence& decision) {
  std::string where = place_text(attempt.remark.start);
  if (attempt.rejection != decision.left_alone) {
    const std::string why = printable(attempt.rejection);
    where = why.starts_with(where + ":") ? why : text("{}: {}", where, why);
  }
  return text("dropped the hint {} at {}", printable(attempt.name), where);
}

}  // namespace

void TuningTotals::add(const device::TuningRecord& record) {
  const device::Reconvergence& decision = record.reconvergence;
  const auto weight = [](const device::Reconvergence& each) {
    return std::pair(each.cycles_saved(), each.rejected.size());
  };
  if (launches++ == 0 || weight(decision) > weight(shown)) shown = decision;
  changed_launches += decision.chosen.empty() ? 0 : 1;
  trials += record.trials;
  trial_cycles += record.trial_cycles;
}

std::vector<std::string> tuning_rows(const TuningTotals& totals) {
  std::vector<std::string> rows;
  if (totals.launches == 0) return rows;
  const device::Reconvergence& decision = totals.shown;
  if (decision.chosen.empty()) rows.push_back("left alone: " + printable(decision.left_alone));
  for (const device::Attempt& attempt : decision.chosen) add_chosen(rows, attempt);
  for (const device::Attempt& attempt : decision.rejected) {
    if (!attempt.prediction.hint.empty()) rows.push_back(dropped_hint(attempt, decision));
  }
  std::string cost = text("{}, {}", counted(totals.trials, "trial", "trials"),
                          counted(totals.trial_cycles, "cycle", "cycles"));
  if (totals.launches > 1 && totals.changed_launches != 0) {
    cost += text("; applied to {} of {} launches", with_commas(totals.changed_launches),
                 with_commas(totals.launches));
  }
  rows.push_back(std::move(cost));
  return rows;
}

}  // namespace warpwise::report
