#include "device/launch_selector.h"

#include <array>

#include "base/error.h"

namespace warpwise::device {

LaunchSelector::LaunchSelector(const Options& options)
    : to_skip_(options.launch_skip), to_select_(options.launch_count) {
  const int error = regcomp(&pattern_, options.kernel_pattern.c_str(), REG_EXTENDED | REG_NOSUB);
  if (error == 0) return;
  std::array<char, 128> reason{};
  regerror(error, &pattern_, reason.data(), reason.size());
  fail("the kernel pattern '{}' is not a regular expression: {}", options.kernel_pattern,
       reason.data());
}

LaunchSelector::~LaunchSelector() { regfree(&pattern_); }

bool LaunchSelector::selects_next(const std::string& kernel_name) {
  if (to_select_ == 0U || regexec(&pattern_, kernel_name.c_str(), 0, nullptr, 0) != 0) return false;
  if (to_skip_ != 0) {
    --to_skip_;
    return false;
  }
  if (to_select_) --*to_select_;
  return true;
}

}  // namespace warpwise::device
