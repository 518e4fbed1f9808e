#pragma once

#include <string>
#include <string_view>

#include "passes/placement/arrays.h"
#include "ptx/parser.h"
#include "support/checks.h"

namespace warpwise::test {

/// Of the module's last function. Text without ".entry" is a body for kernel_module.
inline passes::KernelArrays arrays_of(std::string_view code, std::string_view declarations = "") {
  const bool is_module = code.find(".entry") != std::string_view::npos;
  const ptx::Module module =
      ptx::parse(is_module ? std::string(code) : kernel_module(code, declarations), "test.ptx");
  return passes::find_arrays(module, module.functions.back());
}

/// "arg0:mw arg1:!": for each array, a letter for each site (movable, written or only read), then
/// '!' if it is pinned, and 'W' if it is written by what is no site.
inline std::string describe(const passes::KernelArrays& kernel) {
  std::string all;
  for (uint32_t index = 0; index < kernel.arrays.size(); ++index) {
    const passes::Array& array = kernel.arrays[index];
    std::string letters;
    for (const passes::Site& site : kernel.sites) {
      if (site.array == index) letters += site.writes ? 'w' : site.movable ? 'm' : 'r';
    }
    if (!array.pinned.empty()) letters += '!';
    if (array.written && letters.find('w') == std::string::npos) letters += 'W';
    all += text("{}{}:{}", all.empty() ? "" : " ", array.name, letters);
  }
  return all;
}

/// The description, or the reason for a refusal.
inline std::string outcome_of(std::string_view code, std::string_view declarations = "") {
  try {
    return describe(arrays_of(code, declarations));
  } catch (const passes::Refusal& refusal) {
    return refusal.reason;
  }
}

}  // namespace warpwise::test
