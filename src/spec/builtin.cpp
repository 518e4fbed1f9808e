#include <algorithm>
#include <array>

#include "spec/load.h"

namespace warpwise::spec {
namespace {

struct Builtin {
  std::string_view name;
  std::string_view toml;
};

// CMakeLists.txt writes one row for each of gpus/*.toml, sorted by name.
constexpr auto kBuiltins = std::to_array<Builtin>({
#include "builtin_gpus.inc"
});

bool same_letter(char a, char b) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  return lower(a) == lower(b);
}

}  // namespace

std::vector<std::string> builtin_gpus() {
  std::vector<std::string> names;
  names.reserve(kBuiltins.size());
  for (const Builtin& builtin : kBuiltins) names.emplace_back(builtin.name);
  return names;
}

std::optional<std::string_view> builtin_text(std::string_view name) {
  for (const Builtin& builtin : kBuiltins) {
    if (std::ranges::equal(builtin.name, name, same_letter)) return builtin.toml;
  }
  return std::nullopt;
}

std::string_view standard_memory_text() {
  return
#include "standard_memory.inc"
      ;
}

}  // namespace warpwise::spec
