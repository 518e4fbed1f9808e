#include "report/advice_text.h"

#include "base/error.h"
#include "report/format.h"
#include "report/metrics.h"
#include "report/run_result.h"
#include "report/source_text.h"

namespace warpwise::report {
namespace {

/// Breaks `words` at spaces, into rows that begin with `indent`.
void add_wrapped(std::vector<std::string>& rows, std::string_view words, std::string_view indent,
                 size_t columns) {
  const size_t room = columns - indent.size();
  while (!words.empty()) {
    size_t end = words.size() <= room ? words.size() : words.rfind(' ', room);
    if (end == std::string_view::npos) end = room;
    rows.push_back(text("{}{}", indent, words.substr(0, end)));
    words.remove_prefix(std::min(words.find_first_not_of(' ', end), words.size()));
  }
}

std::string tip_heading(const device::Tip& tip, uint64_t cycles) {
  std::string heading =
      text("{:.2f}x without {}", ratio(cycles, tip.cycles_without), names_of(tip.cause).words);
  if (tip.line == 0) return heading;
  heading += text(" at {}:{}", shorten(printable(file_name(tip.file)), 32), tip.line);
  const std::string source = printable(source_line(tip.file, tip.line));
  return source.empty() ? heading : text("{}  {}", heading, source);
}

}  // namespace

void KernelAdvice::add(const device::LaunchRecord& launch) {
  if (!launch.advice || !launch.result.timing || launch.result.timing->cycles <= cycles) return;
  record = launch.advice;
  cycles = launch.result.timing->cycles;
}

std::vector<std::string> advice_rows(const KernelAdvice& advice, uint64_t longest, size_t columns) {
  std::vector<std::string> rows;
  if (!advice.record) return rows;
  const device::AdviceRecord& record = *advice.record;
  for (const device::Tip& tip : record.tips) {
    rows.push_back(shorten(tip_heading(tip, advice.cycles), columns));
    add_wrapped(rows, printable(text("{}. {}", tip.evidence, tip.cure)), "  ", columns);
  }
  if (record.tips.empty() && record.tried) {
    add_wrapped(rows, "nothing to gain: none of the causes that warpwise looks for costs 3%", "",
                columns);
  }
  add_wrapped(rows, printable(record.note), "", columns);
  if (longest / 2 > advice.cycles) {
    add_wrapped(rows,
                text("this is of a launch of {}; --launch-skip chooses a longer one",
                     counted(advice.cycles, "cycle", "cycles")),
                "", columns);
  }
  return rows;
}

}  // namespace warpwise::report
