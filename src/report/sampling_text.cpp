#include "report/sampling_text.h"

#include "base/error.h"
#include "report/format.h"

namespace warpwise::report {
namespace {

std::string error_text(const SamplingTotals& totals) {
  return format_percent(totals.error_cycles / static_cast<double>(totals.cycles));
}

}  // namespace

void SamplingTotals::add(const device::LaunchRecord& record) {
  if (!record.sampling || !record.result.timing) return;
  const sampling::Record& how = *record.sampling;
  ++launches[static_cast<size_t>(how.method)];
  if (how.method == sampling::Method::kSample) {
    timed_blocks += how.timed_blocks;
    blocks += record.grid.count();
  }
  if (!how.reason.empty()) reasons.insert(how.reason);
  cycles += record.result.timing->cycles;
  error_cycles += how.error * static_cast<double>(record.result.timing->cycles);
}

SamplingTotals& SamplingTotals::operator+=(const SamplingTotals& more) {
  for (size_t method = 0; method < launches.size(); ++method) {
    launches[method] += more.launches[method];
  }
  timed_blocks += more.timed_blocks;
  blocks += more.blocks;
  reasons.insert(more.reasons.begin(), more.reasons.end());
  cycles += more.cycles;
  error_cycles += more.error_cycles;
  return *this;
}

std::vector<std::string> sampling_rows(const SamplingTotals& totals) {
  std::vector<std::string> rows;
  if (totals.error_cycles > 0) rows.push_back(text("estimated error {}", error_text(totals)));
  const auto add = [&](sampling::Method method, const std::string& how) {
    const uint64_t count = totals.launches[static_cast<size_t>(method)];
    if (count != 0) rows.push_back(text("{} {}", counted(count, "launch", "launches"), how));
  };
  std::string reasons;
  for (const std::string& reason : totals.reasons) {
    reasons += (reasons.empty() ? "" : "; ") + printable(reason);
  }
  add(sampling::Method::kSample,
      text("sampled: {} of {} blocks timed", with_commas(totals.timed_blocks),
           with_commas(totals.blocks)));
  add(sampling::Method::kRepeat, "recognised as repeating, and not timed");
  add(sampling::Method::kScaled, "scaled from an earlier one that did other work");
  add(sampling::Method::kFull, "timed in full: " + reasons);
  return rows;
}

std::string sampling_note(const SamplingTotals& totals) {
  if (totals.error_cycles <= 0) return "";
  constexpr double kRough = 0.5;
  if (totals.error_cycles >= kRough * static_cast<double>(totals.cycles)) {
    return text(
        "Every block ran, but the time is a rough guess, with an error of {}: the blocks or the "
        "launches differ too much. Use --mode timing.\n",
        error_text(totals));
  }
  return text("Every block ran, but the time is an estimate: likely within {} of timing mode's.\n",
              error_text(totals));
}

}  // namespace warpwise::report
