#include "spec/plugins.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/error.h"
#include "spec/nearest.h"

namespace warpwise::spec {
namespace {

constexpr size_t kMaxParameters = 1024;
constexpr std::string_view kLibrarySuffix = ".so";

std::string in_lower_case(std::string_view words) {
  std::string lower(words);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

bool is_scalar(const Setting::Value& value) {
  return std::holds_alternative<int64_t>(value) || std::holds_alternative<double>(value) ||
         std::holds_alternative<bool>(value) || std::holds_alternative<std::string>(value);
}

}  // namespace

void PluginSettings::add_parameter(Setting setting) {
  const std::string table = in_lower_case(table_of(setting.key));
  const std::string_view name = last_part(setting.key);
  if (table.find('.') >= table.size() - 1 || name.empty()) {
    const std::string kind = table.substr(0, table.find('.'));
    fail("{}: '{}' is no plug-in's parameter. Write {}.NAME.KEY, or KEY under [{}.NAME]",
         setting.place, setting.key, kind, kind);
  }
  if (!is_scalar(setting.value)) refuse(setting, "a number, a text, true or false");
  setting.key = text("{}.{}", table, name);

  std::erase_if(parameters_, [&](const Setting& old) { return old.key == setting.key; });
  if (parameters_.size() == kMaxParameters) {
    fail("{}: a description holds at most {} parameters of plug-ins", setting.place,
         kMaxParameters);
  }
  const auto later = std::ranges::find_if(
      parameters_, [&](const Setting& old) { return table_of(old.key) > table; });
  parameters_.insert(later, std::move(setting));
}

void PluginSettings::set_place(std::string_view key, std::string_view place) {
  std::erase_if(choices_, [&](const Setting& old) { return old.key == key; });
  choices_.push_back({.key = std::string(key), .place = std::string(place)});
}

std::string PluginSettings::place_of(std::string_view key) const {
  const auto found = std::ranges::find(choices_, key, &Setting::key);
  return found == choices_.end() ? std::string(key) : found->place;
}

bool chooses_plugin(std::string_view key) {
  return key == "sm.scheduler" || key == "l1.policy" || key == "l2.policy";
}

bool is_library(std::string_view choice) {
  return choice.find('/') != std::string_view::npos ||
         in_lower_case(choice).ends_with(kLibrarySuffix);
}

std::string resolved_choice(std::string_view choice, std::string_view folder) {
  if (!is_library(choice)) return in_lower_case(choice);
  while (choice.starts_with("./") && !choice.starts_with(".//")) choice.remove_prefix(2);
  std::string path = text("{}{}", choice.starts_with('/') ? "" : folder, choice);
  if (path.starts_with('/')) return path;
  // The program may change its working folder before it first launches a kernel.
  std::array<char, PATH_MAX> here{};
  if (getcwd(here.data(), here.size()) == nullptr) {
    fail("cannot find {}: the working folder is gone. Give an absolute path", path);
  }
  return text("{}/{}", here.data(), path);
}

std::string_view plugin_label(std::string_view choice) {
  return choice.substr(choice.rfind('/') + 1);
}

std::string plugin_name(std::string_view choice) {
  std::string name = in_lower_case(plugin_label(choice));
  if (name.ends_with(kLibrarySuffix)) name.resize(name.size() - kLibrarySuffix.size());
  constexpr std::string_view kPrefix = "lib";
  if (name.starts_with(kPrefix) && name != kPrefix) name.erase(0, kPrefix.size());
  return name;
}

}  // namespace warpwise::spec
