#include "cli/diff_command.h"

#include <charconv>
#include <cmath>

#include "base/error.h"
#include "cli/console.h"
#include "cli/files.h"
#include "report/comparison.h"

namespace warpwise::cli {
namespace {

double limit_percent(const std::string& typed) {
  std::string_view number = typed;
  if (number.ends_with('%')) number.remove_suffix(1);
  while (number.ends_with(' ')) number.remove_suffix(1);
  double percent = -1;
  const auto [end, error] = std::from_chars(number.begin(), number.end(), percent);
  if (error != std::errc{} || end != number.end() || percent < 0 || !std::isfinite(percent)) {
    fail("--fail-above is a percentage of 0 or more, such as 3% or 0.5%, not '{}'", typed);
  }
  return percent;
}

report::StoredReport read_report(const std::string& path) {
  return report::parse_report(contents_of(path, "the report"), path);
}

}  // namespace

int diff_command(const std::string& old_path, const std::string& new_path,
                 const std::optional<std::string>& fail_above) {
  const double limit = limit_percent(fail_above.value_or("0"));
  const report::StoredReport before = read_report(old_path);
  const report::Comparison comparison =
      report::compare_reports(before, read_report(new_path), limit);
  write_stdout(comparison.text);
  return comparison.passed ? 0 : 1;
}

}  // namespace warpwise::cli
