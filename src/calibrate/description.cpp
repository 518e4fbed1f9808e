#include "calibrate/description.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "spec/keys.h"
#include "spec/load.h"

namespace warpwise::calibrate {
namespace {

constexpr std::string_view kLegend = R"(#
# Each value is followed by its source:
#   [device]     the GPU reports it
#   [measured]   a microbenchmark shows it, or takes as long in the simulator with it as on the GPU
#   [unmatched]  the simulator comes nearest to the microbenchmark with it, but not within 10%
#   [derived]    it follows from other values
#   [inherited]  not measured: the value of {}

)";

/// Calls `use` with the key and a reference to its number.
template <typename Use>
double with_number(spec::Gpu& gpu, std::string_view name, Use use) {
  for (const spec::Key& key : spec::keys_of(gpu)) {
    if (key.name != name) continue;
    if (auto* const* member = std::get_if<uint32_t*>(&key.member)) return use(key, **member);
    if (auto* const* member = std::get_if<uint64_t*>(&key.member)) return use(key, **member);
    if (auto* const* member = std::get_if<double*>(&key.member)) return use(key, **member);
  }
  fail("a description has no number called {}", name);
}

struct TomlLine {
  std::string text;
  std::string key;  // With its table. Empty unless the line sets one.
  std::string value;
};

std::vector<TomlLine> toml_lines(const spec::Gpu& gpu) {
  const std::string toml = spec::to_toml(gpu);
  std::vector<TomlLine> lines;
  std::string table;
  for (size_t start = 0; start < toml.size(); start += lines.back().text.size() + 1) {
    TomlLine& line = lines.emplace_back();
    line.text = toml.substr(start, toml.find('\n', start) - start);
    if (line.text.starts_with('[')) table = line.text.substr(1, line.text.size() - 2) + ".";
    const size_t equals = line.text.find(" = ");
    if (equals == std::string::npos || line.text.starts_with("version ")) continue;
    line.key = table + line.text.substr(0, equals);
    line.value = line.text.substr(equals + 3);
  }
  return lines;
}

}  // namespace

double number_in(spec::Gpu gpu, std::string_view key) {
  return with_number(gpu, key,
                     [](const spec::Key&, auto number) { return static_cast<double>(number); });
}

double set_number(spec::Gpu& gpu, std::string_view key, double value) {
  return with_number(gpu, key, [value]<typename Number>(const spec::Key& rule, Number& number) {
    const double allowed = std::clamp(value, rule.least, rule.most);
    number = static_cast<Number>(std::is_integral_v<Number> ? std::round(allowed) : allowed);
    return static_cast<double>(number);
  });
}

std::vector<std::string> assignments(const spec::Gpu& gpu) {
  std::vector<std::string> all;
  for (const TomlLine& line : toml_lines(gpu)) {
    if (!line.key.empty()) all.push_back(text("{}={}", line.key, line.value));
  }
  return all;
}

std::string annotated_toml(const Description& description, std::string_view machine) {
  std::string toml = text("# Calibrated on {}, by `warpwise calibrate`.\n", machine);
  toml += text(kLegend, description.base);
  for (const TomlLine& line : toml_lines(description.gpu)) {
    if (line.key.empty()) {
      toml += line.text + "\n";
      continue;
    }
    const auto source = description.sources.find(line.key);
    const bool inherited = source == description.sources.end();
    toml += text("{:<36} # {}\n", line.text, inherited ? "[inherited]" : source->second);
  }
  return toml;
}

}  // namespace warpwise::calibrate
