#include "calibrate/results.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.h"

namespace warpwise::calibrate {
namespace {

constexpr std::string_view kMagic = "# warpwise-micro ";
constexpr std::string_view kVersion = "1";

/// Removes and returns what comes before the separator.
std::string_view take_until(char separator, std::string_view& rest) {
  const size_t end = std::min(rest.find(separator), rest.size());
  const std::string_view taken = rest.substr(0, end);
  rest.remove_prefix(std::min(end + 1, rest.size()));
  return taken;
}

void read_row(std::string_view row, Results& results) {
  const std::string_view name = take_until(',', row);
  const std::string_view parameter = take_until(',', row);
  const std::string_view digits = take_until(',', row);
  if (name == "benchmark" || name.find(' ') != std::string_view::npos) return;

  auto& value = results.values[text("{}{}{}", name, parameter.empty() ? "" : "=", parameter)];
  if (digits.empty()) return;
  double number = 0;
  const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc() || stop != digits.end() || !std::isfinite(number)) {
    fail("the microbenchmark {} printed '{}', which is not a number", name, digits);
  }
  value = number;
}

}  // namespace

std::optional<double> Results::find(std::string_view measurement) const {
  const auto row = values.find(measurement);
  if (row == values.end()) fail("the microbenchmark printed no row for {}", measurement);
  return row->second;
}

double Results::at(std::string_view measurement) const {
  const std::optional<double> value = find(measurement);
  if (!value) fail("this GPU cannot measure {}", measurement);
  return *value;
}

Results parse_results(std::string_view output) {
  const size_t header = output.find(kMagic);
  if (header == std::string_view::npos) fail("the microbenchmark printed no results");
  output.remove_prefix(header + kMagic.size());
  if (const std::string_view version = take_until(' ', output); version != kVersion) {
    fail("the microbenchmark printed format {}, not {}. Run `make` again", version, kVersion);
  }

  Results results;
  results.gpu = take_until('\n', output);
  while (!output.empty()) {
    const std::string_view line = take_until('\n', output);
    if (std::ranges::count(line, ',') == 3) read_row(line, results);
  }
  return results;
}

}  // namespace warpwise::calibrate
