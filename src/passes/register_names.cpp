#include "passes/register_names.h"

#include <charconv>

namespace warpwise::passes {

void RegisterNames::declare(const ptx::Variable& variable) {
  if (variable.range) {
    scopes_.back().ranges[variable.name] = *variable.range;
  } else {
    add(scopes_.back(), variable.name, true);
  }
}

size_t RegisterNames::depth_of(std::string_view name) const {
  name = name.substr(0, name.find('.'));
  size_t depth = scopes_.size() - 1;
  while (depth > 0 && !scopes_[depth].numbers.contains(name) &&
         !scopes_[depth].has_in_range(name)) {
    --depth;
  }
  return depth;
}

size_t RegisterNames::number_of(std::string_view name) {
  name = name.substr(0, name.find('.'));
  const size_t depth = depth_of(name);
  const auto known = scopes_[depth].numbers.find(name);
  return known != scopes_[depth].numbers.end() ? known->second
                                               : add(scopes_[depth], name, depth > 0);
}

bool RegisterNames::Scope::has_in_range(std::string_view name) const {
  if (ranges.empty()) return false;
  // The prefix may end in digits too, so every split is a candidate.
  for (size_t split = name.find_last_not_of("0123456789") + 1; split < name.size(); ++split) {
    const auto range = ranges.find(name.substr(0, split));
    uint32_t index = UINT32_MAX;
    std::from_chars(name.data() + split, name.data() + name.size(), index);
    if (range != ranges.end() && index < range->second) return true;
  }
  return false;
}

size_t RegisterNames::add(Scope& scope, std::string_view name, bool local) {
  is_local_.push_back(local);
  return scope.numbers[name] = is_local_.size() - 1;
}

}  // namespace warpwise::passes
