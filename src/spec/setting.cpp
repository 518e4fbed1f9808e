#include "spec/setting.h"

#define TOML_ENABLE_FORMATTERS 0
// toml++ asserts on some malformed table headers, which it goes on to report properly.
#define TOML_ASSERT(condition) static_cast<void>(0)
#include <toml++/toml.h>

#include <algorithm>
#include <map>

#include "base/error.h"

namespace warpwise::spec {
namespace {

/// toml++ recurses once for each part of a dotted key, with no limit of its own.
bool nests_too_deeply(std::string_view toml) {
  constexpr ptrdiff_t kMaxDots = 4096;
  return std::count(toml.begin(), toml.end(), '.') > kMaxDots;
}

Setting::Value value_of(const toml::node& node) {
  if (const auto* integer = node.as_integer()) return integer->get();
  if (const auto* real = node.as_floating_point()) return real->get();
  if (const auto* string = node.as_string()) return string->get();
  if (const auto* boolean = node.as_boolean()) return boolean->get();
  if (const auto* array = node.as_array()) {
    std::vector<int64_t> numbers;
    for (const toml::node& element : *array) {
      if (!element.is_integer()) return OtherValue{"an array of other things"};
      numbers.push_back(element.as_integer()->get());
    }
    return numbers;
  }
  return OtherValue{node.is_table() ? "a table" : "a date or time"};
}

void flatten(const toml::table& table, const std::string& prefix,
             std::multimap<uint32_t, Setting>& by_line) {
  for (const auto& [name, node] : table) {
    const std::string key = prefix + std::string(name.str());
    if (const toml::table* inner = node.as_table()) {
      flatten(*inner, key + '.', by_line);
    } else {
      by_line.emplace(node.source().begin.line, Setting{key, value_of(node)});
    }
  }
}

void check_encoding(std::string_view toml, const std::string& origin) {
  if (toml.starts_with("\xFF\xFE") || toml.starts_with("\xFE\xFF") ||
      toml.find('\0') != std::string_view::npos) {
    fail("{}:1: this is UTF-16 or binary data; save the description as UTF-8", origin);
  }
  if (toml.find('\r') != std::string_view::npos && toml.find('\n') == std::string_view::npos) {
    fail("{}:1: the lines end in CR alone; save the description with LF or CRLF", origin);
  }
}

std::string_view trimmed(std::string_view words) {
  constexpr std::string_view kBlanks = " \t\r\n";
  words.remove_prefix(std::min(words.find_first_not_of(kBlanks), words.size()));
  return words.substr(0, words.find_last_not_of(kBlanks) + 1);
}

Setting::Value value_of(std::string_view spelling) {
  if (nests_too_deeply(spelling)) return std::string(spelling);
  try {
    // TOML wants a digit before the point, which people leave out.
    const toml::table table =
        toml::parse(text("value = {}{}", spelling.starts_with('.') ? "0" : "", spelling));
    if (table.size() == 1) return value_of(*table.get("value"));
  } catch (const toml::parse_error&) {
    return std::string(spelling);
  }
  return std::string(spelling);
}

}  // namespace

std::vector<Setting> read_settings(std::string_view toml, const std::string& origin) {
  check_encoding(toml, origin);
  if (nests_too_deeply(toml)) fail("{}:1: too many dotted keys for a GPU description", origin);
  std::multimap<uint32_t, Setting> by_line;
  try {
    flatten(toml::parse(toml), "", by_line);
  } catch (const toml::parse_error& error) {
    fail("{}:{}:{}: not valid TOML: {}", origin, error.source().begin.line,
         error.source().begin.column, error.description());
  }
  std::vector<Setting> settings;
  for (auto& [line, setting] : by_line) {
    setting.place = text("{}:{}", origin, line);
    settings.push_back(std::move(setting));
  }
  return settings;
}

Setting read_override(std::string_view assignment) {
  const size_t equals = assignment.find('=');
  if (equals == std::string_view::npos) {
    fail("--set {}: expected KEY=VALUE, such as sm.count=16", assignment);
  }
  return {std::string(trimmed(assignment.substr(0, equals))),
          value_of(trimmed(assignment.substr(equals + 1))), text("--set {}", assignment)};
}

}  // namespace warpwise::spec
