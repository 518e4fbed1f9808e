#include "spec/builder.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "spec/memory_builder.h"
#include "spec/nearest.h"

namespace warpwise::spec {
namespace {

void assign(std::string* member, const Key& key, const Setting& setting) {
  const auto* string = std::get_if<std::string>(&setting.value);
  if (string == nullptr || !key.rule.accepts(*string)) refuse(setting, key.rule.allowed);
  *member = *string;
}

void assign(bool* member, const Key& /*key*/, const Setting& setting) {
  const auto* boolean = std::get_if<bool>(&setting.value);
  if (boolean == nullptr) refuse(setting, "true or false");
  *member = *boolean;
}

void assign(std::vector<uint32_t>* member, const Key& key, const Setting& setting) {
  const auto* numbers = std::get_if<std::vector<int64_t>>(&setting.value);
  if (numbers == nullptr) refuse(setting, "an array of whole numbers, such as [0, 8, 16]");
  member->clear();
  for (const int64_t number : *numbers) {
    const auto least = static_cast<int64_t>(member->empty() ? key.least : member->back() + 1);
    if (number < least || static_cast<double>(number) > key.most) {
      fail("{}: {} must rise from at least {} to at most {}, and {} is out of place", setting.place,
           setting.key, key.least, key.most, number);
    }
    member->push_back(static_cast<uint32_t>(number));
  }
}

/// Every range lies where a double holds whole numbers exactly.
template <typename Number>
void assign(Number* member, const Key& key, const Setting& setting) {
  constexpr bool kWhole = std::is_integral_v<Number>;
  const double value = number_of(setting.value).value_or(NAN);
  const bool in_range = value >= key.least && value <= key.most;  // Never, for a NaN.
  if (!in_range || (kWhole && value != std::floor(value))) {
    refuse(setting, text("a {}number from {} to {}", kWhole ? "whole " : "", key.least, key.most));
  }
  *member = static_cast<Number>(value);
}

}  // namespace

void GpuBuilder::apply(const Setting& setting, std::string_view folder) {
  if (PluginSettings::holds(setting.key)) return gpu_.plugins.add_parameter(setting);
  if (MemoryTables::holds(setting.key)) return memory_.apply(setting);
  for (const Key& key : keys_) {
    if (key.name != setting.key) continue;
    std::visit([&](auto* member) { assign(member, key, setting); }, key.member);
    if (chooses_plugin(key.name)) {
      std::string& choice = *std::get<std::string*>(key.member);
      choice = resolved_choice(choice, folder);
      gpu_.plugins.set_place(key.name, setting.place);
    }
    applied_.push_back(setting);
    return;
  }
  fail_unknown(setting);
}

void GpuBuilder::fail_unknown(const Setting& setting) const {
  constexpr size_t kLongest = 80;
  const std::string_view typed = std::string_view(setting.key).substr(0, kLongest);
  if (last_part(typed) == "extends" || last_part(typed) == "version") {
    fail("{}: '{}' belongs in a description file, above its first [table]", setting.place,
         last_part(typed));
  }
  std::vector<std::string> names;
  names.reserve(keys_.size());
  for (const Key& key : keys_) names.push_back(key.name);
  // A key of three parts may be meant for a new table, with a slip in the first.
  const std::string_view header = typed.substr(0, typed.rfind('.'));
  const bool names_a_table = std::ranges::count(header, '.') == 1;
  for (const Table& table : memory_.all()) {
    for (const TableEntry& entry : table.entries) {
      names.push_back(text("{}.{}", table.name, entry.key->name));
      if (!names_a_table) continue;
      names.push_back(text("{}.{}.{}", table.is_cache() ? "cache" : "memory", last_part(header),
                           entry.key->name));
    }
  }
  fail("{}: unknown key '{}'; the nearest is '{}', and `warpwise gpus h100` shows them all",
       setting.place, typed, nearest(typed, names));
}

const Setting* GpuBuilder::latest(std::string_view key) const {
  for (size_t i = applied_.size(); i-- > 0;) {
    if (applied_[i].key == key) return &applied_[i];
  }
  return nullptr;
}

Gpu GpuBuilder::finish(std::string_view origin) const {
  std::vector<std::string_view> missing;
  for (const Key& key : keys_) {
    if (latest(key.name) == nullptr) missing.emplace_back(key.name);
  }
  if (!missing.empty()) {
    fail(R"({}: missing key '{}'{}; set every key, or start the file with extends = "h100")",
         origin, missing[0], missing.size() > 1 ? text(" and {} more", missing.size() - 1) : "");
  }

  const std::vector<Conflict> conflicts = conflicts_in(gpu_);
  if (conflicts.empty()) {
    Gpu gpu = gpu_;
    gpu.memory = build_memory_system(memory_, keys_);
    return gpu;
  }
  // The setting that came last is the likeliest mistake, so the message starts with its place.
  const Setting* last = latest(conflicts[0].keys[0]);
  std::string involved;
  for (const std::string_view key : conflicts[0].keys) {
    const Setting* setting = latest(key);
    last = std::max(last, setting);
    involved += text("\n  {} = {} ({})", key, describe(setting->value), setting->place);
  }
  fail("{}: {}{}", last->place, conflicts[0].message, involved);
}

}  // namespace warpwise::spec
