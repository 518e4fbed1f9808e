#pragma once

#include <optional>
#include <string>
#include <vector>

#include "device/observer.h"

namespace warpwise::report {

/// The advice on the longest of a kernel's launches that has any.
struct KernelAdvice {
  void add(const device::LaunchRecord& launch);

  std::optional<device::AdviceRecord> record;
  uint64_t cycles = 0;  // Of that launch.
};

/// Rows of at most `columns`. `longest` is the cycles of the kernel's longest launch.
std::vector<std::string> advice_rows(const KernelAdvice& advice, uint64_t longest, size_t columns);

}  // namespace warpwise::report
