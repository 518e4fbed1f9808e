#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace warpwise::spec {

/// A value of a type that no key takes.
struct OtherValue {
  std::string_view what;  // "a table"
};

/// One `key = value`, from a file or from the command line.
struct Setting {
  using Value = std::variant<int64_t, double, bool, std::string, std::vector<int64_t>,
                             std::vector<std::string>, OtherValue>;

  std::string key;  // With its tables: "sm.count".
  Value value;
  std::string place;  // "gpu.toml:12" or "--set sm.count=16".
};

/// The settings of a TOML document, in the order of its lines. Throws an Error if it is not TOML.
std::vector<Setting> read_settings(std::string_view toml, const std::string& origin);

/// Reads "key=value". The value is as in TOML, but text needs no quotes.
Setting read_override(std::string_view assignment);

/// Nothing unless it is a number.
std::optional<double> number_of(const Setting::Value& value);

/// As TOML writes it, on one line. It reads back as the same value.
std::string spelling(const Setting::Value& value);

/// For a message.
std::string describe(const Setting::Value& value);

/// Throws an Error. `allowed` completes "must be ...".
[[noreturn]] void refuse(const Setting& setting, std::string_view allowed);

}  // namespace warpwise::spec
