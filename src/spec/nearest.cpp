#include "spec/nearest.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>
#include <vector>

namespace warpwise::spec {
namespace {

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replace = diagonal + ((c | 0x20) == (b[j - 1] | 0x20) ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replace, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

/// Other words for the last part of a key, which no spelling would lead to.
constexpr auto kSynonyms = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"size", "bytes"},
    {"capacity", "bytes"},
    {"line_size", "block_bytes"},
    {"line_bytes", "block_bytes"},
    {"block_size", "block_bytes"},
    {"bandwidth", "bytes_per_cycle"},
});

/// A key in the wrong table, or in none, is as near as one with a small slip.
size_t distance(std::string_view typed, std::string_view key) {
  const size_t whole = edit_distance(typed, key);
  return last_part(typed) == last_part(key) ? std::min<size_t>(whole, 3) : whole;
}

}  // namespace

std::string nearest(std::string_view typed, std::span<const std::string> names) {
  constexpr size_t kLongestCompared = 80;
  typed = typed.substr(0, kLongestCompared);
  for (const auto& [other, word] : kSynonyms) {
    if (last_part(typed) != other) continue;
    std::string meant(typed.substr(0, typed.size() - other.size()));
    if (std::ranges::count(names, meant.append(word)) != 0) return meant;
  }
  return *std::ranges::min_element(names, {},
                                   [&](const std::string& name) { return distance(typed, name); });
}

}  // namespace warpwise::spec
