#include "spec/load.h"

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "base/error.h"
#include "base/files.h"
#include "spec/builder.h"
#include "spec/migrate.h"

namespace warpwise::spec {
namespace {

constexpr size_t kMaxDescriptionBytes = size_t{1} << 20;
constexpr size_t kMaxExtends = 16;

struct Description {
  std::string origin;
  std::string toml;

  std::string folder() const { return origin.substr(0, origin.rfind('/') + 1); }
};

[[noreturn]] void fail_too_large(const std::string& origin) {
  fail("{}: larger than the limit of 1 MiB for a GPU description", origin);
}

/// A relative path starts from `folder`. `context` starts the message if there is no such GPU.
Description find_description(std::string_view name, std::string_view folder,
                             std::string_view context) {
  if (const auto toml = builtin_text(name)) {
    return {text("built-in {}", name), std::string(*toml)};
  }
  const std::string path = text("{}{}", name.starts_with('/') ? "" : folder, name);
  if (auto toml = read_file(path, kMaxDescriptionBytes)) return {path, std::move(*toml)};
  const int error = errno;
  if (error == EFBIG) fail_too_large(path);
  std::string names;
  for (const std::string& gpu : builtin_gpus()) names += (names.empty() ? "" : ", ") + gpu;
  fail("{}unknown GPU '{}': it is not built in ({}), and the file '{}' cannot be read ({})",
       context, name, names, path, std::generic_category().message(error));
}

std::optional<Setting> extract(std::vector<Setting>& settings, std::string_view key) {
  const auto found = std::find_if(settings.begin(), settings.end(),
                                  [&](const Setting& setting) { return setting.key == key; });
  if (found == settings.end()) return std::nullopt;
  Setting setting = std::move(*found);
  settings.erase(found);
  return setting;
}

int64_t read_version(const Setting& version) {
  const auto* number = std::get_if<int64_t>(&version.value);
  if (number == nullptr || *number < 1) {
    fail("{}: version must be the number {}", version.place, kFormatVersion);
  }
  if (*number > kFormatVersion) {
    fail("{}: version {} needs a newer warpwise; this one reads version {}", version.place, *number,
         kFormatVersion);
  }
  return *number;
}

/// `chain` holds the descriptions that led here through `extends`.
void apply_description(const Description& description, std::vector<const Description*> chain,
                       GpuBuilder& builder);

void apply_base(const Setting& extends, const std::vector<const Description*>& chain,
                GpuBuilder& builder) {
  const auto* name = std::get_if<std::string>(&extends.value);
  if (name == nullptr) fail("{}: extends must be a GPU's name or a path, in quotes", extends.place);
  const Description base = find_description(*name, chain.back()->folder(), extends.place + ": ");
  // One file has many paths, but only one text.
  for (const Description* earlier : chain) {
    if (earlier->toml != base.toml) continue;
    fail("{}: extends leads back to {}, in a cycle", extends.place, earlier->origin);
  }
  if (chain.size() > kMaxExtends) {
    fail("{}: extends goes more than {} descriptions deep", extends.place, kMaxExtends);
  }
  apply_description(base, chain, builder);
}

void apply_description(const Description& description, std::vector<const Description*> chain,
                       GpuBuilder& builder) {
  std::vector<Setting> settings = read_settings(description.toml, description.origin);
  const std::optional<Setting> version = extract(settings, "version");
  const std::optional<Setting> extends = extract(settings, "extends");
  const int64_t format = version ? read_version(*version) : kFormatVersion;
  if (!extends) migrate(format, settings);
  chain.push_back(&description);
  if (extends) apply_base(*extends, chain, builder);
  for (const Setting& setting : settings) builder.apply(setting, description.folder());
  if (!version && !extends) {
    fail(R"({}:1: missing key 'version'; start the file with version = {} or extends = "h100")",
         description.origin, kFormatVersion);
  }
}

Gpu build(const Description& description, const std::vector<std::string>& overrides) {
  static const std::vector<Setting> standard =
      read_settings(standard_memory_text(), "the standard tables");
  GpuBuilder builder;
  for (const Setting& setting : standard) builder.apply(setting);
  builder.mark_standard();
  apply_description(description, {}, builder);
  for (const std::string& assignment : overrides) builder.apply(read_override(assignment));
  return builder.finish(description.origin);
}

Setting::Value as_value(const std::string* member) { return *member; }
Setting::Value as_value(const double* member) { return *member; }
Setting::Value as_value(const bool* member) { return *member; }
Setting::Value as_value(const std::integral auto* member) { return static_cast<int64_t>(*member); }
Setting::Value as_value(const std::vector<uint32_t>* member) {
  return std::vector<int64_t>(member->begin(), member->end());
}

/// The memory tables keep their expressions, so that they follow later changes to other keys.
std::vector<Setting> settings_of(Gpu gpu) {
  std::vector<Setting> settings;
  for (const Key& key : keys_of(gpu)) {
    settings.push_back(
        {key.name, std::visit([](const auto* member) { return as_value(member); }, key.member)});
  }
  const std::vector<Setting>& parameters = gpu.plugins.parameters();
  settings.insert(settings.end(), parameters.begin(), parameters.end());
  if (gpu.memory.tables == nullptr) return settings;
  for (const Table& table : gpu.memory.tables->all()) {
    for (const TableEntry& entry : table.entries) {
      if (entry.setting) settings.push_back(*entry.setting);
    }
  }
  return settings;
}

/// A plug-in's table is named after a file, which may have any name.
std::string quoted_if_needed(const std::string& name) {
  constexpr std::string_view kBare =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
  return name.find_first_not_of(kBare) == std::string::npos ? name : spelling(name);
}

std::string header_of(const std::string& table) {
  const size_t dot = table.find('.');
  if (dot == std::string::npos) return table;
  return table.substr(0, dot + 1) + quoted_if_needed(table.substr(dot + 1));
}

}  // namespace

Gpu load_gpu(std::string_view name_or_path, const std::vector<std::string>& overrides) {
  return build(find_description(name_or_path, "", ""), overrides);
}

Gpu parse_gpu(std::string_view text, const std::string& origin) {
  if (text.size() > kMaxDescriptionBytes) fail_too_large(origin);
  return build({origin, std::string(text)}, {});
}

std::string to_toml(const Gpu& gpu) {
  std::string toml = text("version = {}\n", kFormatVersion);
  std::string table;
  for (const Setting& setting : settings_of(gpu)) {
    const size_t dot = setting.key.rfind('.');
    if (dot != std::string::npos && setting.key.substr(0, dot) != table) {
      table = setting.key.substr(0, dot);
      toml += text("\n[{}]\n", header_of(table));
    }
    toml +=
        text("{} = {}\n", quoted_if_needed(setting.key.substr(dot + 1)), spelling(setting.value));
  }
  return toml;
}

}  // namespace warpwise::spec
