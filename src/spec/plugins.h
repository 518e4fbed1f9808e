#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "spec/setting.h"

namespace warpwise::spec {

/// What a description says of its plug-ins. Only a plug-in knows which parameters it has.
class PluginSettings {
 public:
  /// Whether the key is in a [scheduler.NAME] or a [policy.NAME].
  static bool holds(std::string_view key) {
    return key.starts_with("scheduler.") || key.starts_with("policy.");
  }

  /// Throws an Error unless it is a number, a boolean or a text in such a table.
  void add_parameter(Setting setting);
  /// Table by table.
  const std::vector<Setting>& parameters() const { return parameters_; }

  /// Notes where `key`, such as sm.scheduler, got its value.
  void set_place(std::string_view key, std::string_view place);
  /// The start of a message about its value.
  std::string place_of(std::string_view key) const;

 private:
  std::vector<Setting> parameters_;
  std::vector<Setting> choices_;
};

/// Whether the key's value is a built-in plug-in's name, or a library.
bool chooses_plugin(std::string_view key);

bool is_library(std::string_view choice);

/// A built-in's name in lower case, or a library's absolute path. A relative one starts from
/// `folder`, which is empty or ends in a slash.
std::string resolved_choice(std::string_view choice, std::string_view folder);

/// What reports call it: a built-in's name, or a library's file name.
std::string_view plugin_label(std::string_view choice);

/// The NAME of its table: its label in lower case, without lib and .so.
std::string plugin_name(std::string_view choice);

/// What precedes the last dot of a key.
inline std::string_view table_of(std::string_view key) { return key.substr(0, key.rfind('.')); }

}  // namespace warpwise::spec
