#include "report/format.h"

#include <algorithm>
#include <array>
#include <bit>
#include <initializer_list>

#include "base/error.h"

namespace warpwise::report {
namespace {

/// Three digits, in the largest unit that keeps the figure at 1 or more.
std::string scaled(double value, double step, std::initializer_list<std::string_view> units) {
  const auto* unit = units.begin();
  for (; value >= step - 0.5 && unit + 1 != units.end(); ++unit) value /= step;
  const int decimals = value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return text("{:.{}f} {}", value, decimals, *unit);
}

struct Character {
  size_t bytes = 1;
  char32_t code = 0;  // 0 for a byte that does not begin a valid UTF-8 sequence.
};

Character first_character(std::string_view utf8) {
  constexpr std::array<char32_t, 5> kSmallestOfLength = {0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<unsigned char>(utf8[0]);
  if (lead < 0x80) return {1, lead};

  const auto bytes = static_cast<size_t>(std::countl_one(lead));
  if (bytes < 2 || bytes > 4 || bytes > utf8.size()) return {};
  char32_t code = lead & (0x7FU >> bytes);
  for (const char byte : utf8.substr(1, bytes - 1)) {
    if ((byte & 0xC0) != 0x80) return {};
    code = code << 6 | static_cast<char32_t>(byte & 0x3F);
  }
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  if (code < kSmallestOfLength[bytes] || code > 0x10FFFF || surrogate) return {};
  return {bytes, code};
}

bool acts_on_terminal(char32_t code) {
  const bool control = code < 0x20 || (code >= 0x7F && code < 0xA0);
  const bool reorders = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return control || reorders;
}

std::string escape(std::string_view untrusted, bool keep_line_breaks) {
  std::string safe;
  while (!untrusted.empty()) {
    const auto [bytes, code] = first_character(untrusted);
    const std::string_view character = untrusted.substr(0, bytes);
    untrusted.remove_prefix(bytes);
    if (code == '\t') {
      safe += ' ';
    } else if (!acts_on_terminal(code) || (code == '\n' && keep_line_breaks)) {
      safe += character;
    } else {
      for (const char byte : character) safe += text("\\x{:02x}", static_cast<unsigned char>(byte));
    }
  }
  return safe;
}

/// How many bytes fit. Taking every script from Chinese upwards as two columns wide can only make a
/// line too short.
size_t bytes_within(std::string_view utf8, size_t columns) {
  constexpr char32_t kFirstWide = 0x2E80;
  size_t taken = 0;
  while (taken < utf8.size()) {
    const auto [bytes, code] = first_character(utf8.substr(taken));
    const size_t width = code >= kFirstWide ? 2 : 1;
    if (width > columns) break;
    columns -= width;
    taken += bytes;
  }
  return taken;
}

std::string without_namespaces(std::string_view name) {
  std::string kept;
  for (size_t at = 0; at < name.size(); ++at) {
    if (name.substr(at, 2) != "::") {
      kept += name[at];
      continue;
    }
    kept.erase(kept.find_last_of(" ,<>()") + 1);
    ++at;
  }
  return kept;
}

std::string nested_at_most(std::string_view name, int levels) {
  std::string kept;
  int depth = 0;
  for (const char letter : name) {
    if (letter == '>' || letter == ')') --depth;
    if (depth <= levels) kept += letter;
    if ((letter == '<' || letter == '(') && depth++ == levels) kept += "...";
  }
  return kept;
}

}  // namespace

std::string with_commas(uint64_t value) {
  std::string digits = text("{}", value);
  for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

std::string format_bytes(uint64_t bytes) {
  if (bytes < 1024) return text("{} B", bytes);
  return scaled(static_cast<double>(bytes), 1024, {"B", "KiB", "MiB", "GiB", "TiB"});
}

std::string format_duration(double ns) { return scaled(ns, 1000, {"ns", "us", "ms", "s"}); }

std::string format_bandwidth(double per_s) {
  return scaled(per_s / 1e6, 1000, {"MB/s", "GB/s", "TB/s"});
}

std::string format_percent(double share) { return text("{:.1f}%", share * 100); }

std::string counted(uint64_t count, std::string_view one, std::string_view many) {
  return text("{} {}", with_commas(count), count == 1 ? one : many);
}

std::string printable(std::string_view untrusted) { return escape(untrusted, false); }

std::string printable_lines(std::string_view untrusted) { return escape(untrusted, true); }

std::string shorten(std::string_view printable_text, size_t columns) {
  constexpr std::string_view kEllipsis = "...";
  if (bytes_within(printable_text, columns) == printable_text.size()) {
    return std::string(printable_text);
  }
  const size_t kept = bytes_within(printable_text, columns - std::min(columns, kEllipsis.size()));
  return text("{}{}", printable_text.substr(0, kept), kEllipsis);
}

std::string shorten_name(std::string_view name, size_t columns) {
  constexpr int kDeepest = 4;
  if (name.size() <= columns) return std::string(name);
  std::string brief = without_namespaces(name);
  for (int levels = kDeepest; levels >= 0 && brief.size() > columns; --levels) {
    brief = nested_at_most(brief, levels);
  }
  return shorten(brief, columns);
}

}  // namespace warpwise::report
