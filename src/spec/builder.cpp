#include "spec/builder.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "base/error.h"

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

std::string_view last_part(std::string_view key) { return key.substr(key.rfind('.') + 1); }

/// A key in the wrong table, or in none, is as near as one with a small slip.
size_t distance(std::string_view typed, std::string_view key) {
  const size_t whole = edit_distance(typed, key);
  return last_part(typed) == last_part(key) ? std::min<size_t>(whole, 3) : whole;
}

std::string describe(const Setting::Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) return text("{}", *integer);
  if (const auto* real = std::get_if<double>(&value)) return text("{}", *real);
  if (const auto* string = std::get_if<std::string>(&value)) return text("the text {:?}", *string);
  if (std::holds_alternative<bool>(value)) return "a boolean";
  if (std::holds_alternative<std::vector<int64_t>>(value)) return "an array";
  return std::string(std::get<OtherValue>(value).what);
}

/// Every range lies where a double holds whole numbers exactly.
std::optional<double> number_of(const Setting::Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) return static_cast<double>(*integer);
  if (const auto* real = std::get_if<double>(&value)) return *real;
  return std::nullopt;
}

[[noreturn]] void refuse(const Setting& setting, std::string_view allowed) {
  fail("{}: {} must be {}, not {}", setting.place, setting.key, allowed, describe(setting.value));
}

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

void GpuBuilder::apply(const Setting& setting) {
  for (const Key& key : keys_) {
    if (key.name != setting.key) continue;
    std::visit([&](auto* member) { assign(member, key, setting); }, key.member);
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
  const auto nearest = std::min_element(keys_.begin(), keys_.end(), [&](auto& a, auto& b) {
    return distance(typed, a.name) < distance(typed, b.name);
  });
  fail("{}: unknown key '{}'; the nearest is '{}', and `warpwise gpus h100` shows them all",
       setting.place, typed, nearest->name);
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
  if (conflicts.empty()) return gpu_;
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
