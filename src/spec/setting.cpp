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

Setting::Value elements_of(const toml::array& array) {
  std::vector<int64_t> numbers;
  std::vector<std::string> texts;
  for (const toml::node& element : array) {
    if (const auto* integer = element.as_integer()) numbers.push_back(integer->get());
    if (const auto* string = element.as_string()) texts.push_back(string->get());
  }
  if (numbers.size() == array.size()) return numbers;
  if (texts.size() == array.size()) return texts;
  return OtherValue{"an array of other things"};
}

Setting::Value value_of(const toml::node& node) {
  if (const auto* integer = node.as_integer()) return integer->get();
  if (const auto* real = node.as_floating_point()) return real->get();
  if (const auto* string = node.as_string()) return string->get();
  if (const auto* boolean = node.as_boolean()) return boolean->get();
  if (const auto* array = node.as_array()) return elements_of(*array);
  return OtherValue{node.is_table() ? "a table" : "a date or time"};
}

bool has_double_brackets(const toml::node& node) {
  return node.is_array_of_tables() && !node.as_array()->front().as_table()->is_inline();
}

void flatten(const toml::table& table, const std::string& prefix, const std::string& origin,
             std::multimap<uint32_t, Setting>& by_line) {
  for (const auto& [name, node] : table) {
    const std::string key = prefix + std::string(name.str());
    if (const toml::table* inner = node.as_table()) {
      flatten(*inner, key + '.', origin, by_line);
    } else if (has_double_brackets(node)) {
      fail("{0}:{1}: [[{2:.80}]] has double brackets, which make a list of tables; write [{2:.80}]",
           origin, node.source().begin.line, key);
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

Setting::Value value_of(std::string_view typed) {
  if (nests_too_deeply(typed)) return std::string(typed);
  try {
    // TOML wants a digit before the point, which people leave out.
    const toml::table table =
        toml::parse(text("value = {}{}", typed.starts_with('.') ? "0" : "", typed));
    if (table.size() == 1) return value_of(*table.get("value"));
  } catch (const toml::parse_error&) {
    return std::string(typed);
  }
  return std::string(typed);
}

std::string spelt(const std::string& value) {
  std::string quoted = "\"";
  for (const char c : value) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += static_cast<uint8_t>(c) < ' ' ? text("\\u{:04X}", int{c}) : std::string(1, c);
  }
  return quoted + '"';
}

/// fmt writes the shortest digits that read back as the same double.
std::string spelt(double value) {
  const std::string digits = text("{}", value);
  return digits.find_first_of(".en") == std::string::npos ? digits + ".0" : digits;
}

std::string spelt(std::integral auto value) { return text("{}", value); }

std::string spelt(OtherValue value) { return std::string(value.what); }

template <typename Element>
std::string spelt(const std::vector<Element>& values) {
  std::string list;
  for (const Element& value : values) list += (list.empty() ? "" : ", ") + spelt(value);
  return text("[{}]", list);
}

}  // namespace

std::vector<Setting> read_settings(std::string_view toml, const std::string& origin) {
  check_encoding(toml, origin);
  if (nests_too_deeply(toml)) fail("{}:1: too many dotted keys for a GPU description", origin);
  std::multimap<uint32_t, Setting> by_line;
  try {
    flatten(toml::parse(toml), "", origin, by_line);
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

std::optional<double> number_of(const Setting::Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) return static_cast<double>(*integer);
  if (const auto* real = std::get_if<double>(&value)) return *real;
  return std::nullopt;
}

std::string spelling(const Setting::Value& value) {
  return std::visit([](const auto& held) { return spelt(held); }, value);
}

std::string describe(const Setting::Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) return text("{}", *integer);
  if (const auto* real = std::get_if<double>(&value)) return text("{}", *real);
  if (const auto* string = std::get_if<std::string>(&value)) return text("the text {:?}", *string);
  if (std::holds_alternative<bool>(value)) return "a boolean";
  if (std::holds_alternative<std::vector<int64_t>>(value)) return "an array";
  if (std::holds_alternative<std::vector<std::string>>(value)) return "an array of texts";
  return std::string(std::get<OtherValue>(value).what);
}

void refuse(const Setting& setting, std::string_view allowed) {
  fail("{}: {} must be {}, not {}", setting.place, setting.key, allowed, describe(setting.value));
}

}  // namespace warpwise::spec
