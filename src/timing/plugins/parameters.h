#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "spec/gpu.h"

namespace warpwise::timing {

/// What one plug-in reads of the description. A value that does not fit throws an Error.
class Parameters {
 public:
  /// `table` is such as "scheduler.two-level".
  Parameters(const spec::Gpu& gpu, std::string table) : gpu_(gpu), table_(std::move(table)) {}

  double number(std::string_view name, double fallback);
  int64_t integer(std::string_view name, int64_t fallback, int64_t least, int64_t most);
  bool flag(std::string_view name, bool fallback);
  const char* words(std::string_view name, const char* fallback);
  double gpu_number(std::string_view key);

  /// Throws an Error if the table has a key that has not been asked for.
  void refuse_unread() const;

 private:
  const spec::Setting* read(std::string_view name);

  const spec::Gpu& gpu_;
  std::string table_;
  std::vector<std::string> asked_;
  std::map<std::string, double, std::less<>> gpu_numbers_;  // Filled at its first use.
};

}  // namespace warpwise::timing
