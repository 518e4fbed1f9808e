#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "spec/gpu.h"
#include "spec/keys.h"
#include "spec/memory_tables.h"
#include "spec/setting.h"

namespace warpwise::spec {

/// Makes a Gpu from settings. A later one replaces an earlier one for the same key.
class GpuBuilder {
 public:
  GpuBuilder() = default;
  GpuBuilder(const GpuBuilder&) = delete;  // The keys point into the object.
  GpuBuilder& operator=(const GpuBuilder&) = delete;

  /// Throws an Error unless the key exists, and the value has its type and is in its range.
  /// A library's relative path starts from `folder`.
  void apply(const Setting& setting, std::string_view folder = "");

  /// Throws an Error if keys are missing or conflict. `origin` names the description.
  Gpu finish(std::string_view origin) const;
  /// What has been applied so far is the standard tables.
  void mark_standard() { memory_.mark_standard(); }

 private:
  [[noreturn]] void fail_unknown(const Setting& setting) const;
  const Setting* latest(std::string_view key) const;

  Gpu gpu_{};
  std::vector<Key> keys_ = keys_of(gpu_);
  std::vector<Setting> applied_;
  MemoryTables memory_;
};

}  // namespace warpwise::spec
