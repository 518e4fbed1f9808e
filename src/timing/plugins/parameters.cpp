#include "timing/plugins/parameters.h"

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "base/error.h"
#include "spec/keys.h"
#include "spec/nearest.h"

namespace warpwise::timing {

const spec::Setting* Parameters::read(std::string_view name) {
  if (std::ranges::count(asked_, name) == 0) asked_.emplace_back(name);
  for (const spec::Setting& setting : gpu_.plugins.parameters()) {
    if (spec::table_of(setting.key) == table_ && spec::last_part(setting.key) == name) {
      return &setting;
    }
  }
  return nullptr;
}

double Parameters::number(std::string_view name, double fallback) {
  const spec::Setting* setting = read(name);
  if (setting == nullptr) return fallback;
  const double value = spec::number_of(setting->value).value_or(NAN);
  if (!std::isfinite(value)) spec::refuse(*setting, "a number");
  return value;
}

int64_t Parameters::integer(std::string_view name, int64_t fallback, int64_t least, int64_t most) {
  const spec::Setting* setting = read(name);
  if (setting == nullptr) return fallback;
  std::optional<int64_t> value;
  if (const auto* whole = std::get_if<int64_t>(&setting->value)) value = *whole;
  const auto* real = std::get_if<double>(&setting->value);
  if (real != nullptr && *real == std::floor(*real) && std::abs(*real) <= 0x1p53) {
    value = static_cast<int64_t>(*real);
  }
  if (!value || *value < least || *value > most) {
    spec::refuse(*setting, text("a whole number from {} to {}", least, most));
  }
  return *value;
}

bool Parameters::flag(std::string_view name, bool fallback) {
  const spec::Setting* setting = read(name);
  if (setting == nullptr) return fallback;
  const auto* value = std::get_if<bool>(&setting->value);
  if (value == nullptr) spec::refuse(*setting, "true or false");
  return *value;
}

const char* Parameters::words(std::string_view name, const char* fallback) {
  const spec::Setting* setting = read(name);
  if (setting == nullptr) return fallback;
  const auto* value = std::get_if<std::string>(&setting->value);
  if (value == nullptr) spec::refuse(*setting, "a text, in quotes");
  return value->c_str();
}

double Parameters::gpu_number(std::string_view key) {
  if (gpu_numbers_.empty()) {
    spec::Gpu copy = gpu_;
    for (const spec::Key& each : spec::keys_of(copy)) {
      const auto note = [&]<typename Value>(const Value* member) {
        if constexpr (std::is_arithmetic_v<Value>) {
          gpu_numbers_[each.name] = static_cast<double>(*member);
        }
      };
      std::visit(note, each.member);
    }
  }
  if (const auto found = gpu_numbers_.find(key); found != gpu_numbers_.end()) return found->second;
  std::vector<std::string> names;
  names.reserve(gpu_numbers_.size());
  for (const auto& [name, value] : gpu_numbers_) names.push_back(name);
  fail("[{}] asks for '{}', which is no numeric key of a description; the nearest is '{}'", table_,
       key, spec::nearest(key, names));
}

void Parameters::refuse_unread() const {
  for (const spec::Setting& setting : gpu_.plugins.parameters()) {
    const std::string_view name = spec::last_part(setting.key);
    if (spec::table_of(setting.key) != table_ || std::ranges::count(asked_, name) != 0) continue;
    std::string known;
    for (const std::string& each : asked_) known += (known.empty() ? "" : ", ") + each;
    fail("{}: unknown key '{}'; the plug-in reads {}", setting.place, setting.key,
         known.empty() ? "no parameters" : known);
  }
}

}  // namespace warpwise::timing
