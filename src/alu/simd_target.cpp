// clang-format off
#include "alu/simd.h"
#include <hwy/targets.h>
// clang-format on

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <string>

#include "base/bits.h"
#include "base/error.h"

namespace warpwise::alu {
namespace {

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(
      a, b, [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

}  // namespace

std::vector<SimdTarget> supported_targets() {
  // The baseline needs no check: the rest of the program is compiled for it too. Asking the
  // processor is slow in a virtual machine.
  static const auto bits =
      static_cast<uint64_t>((hwy::SupportedTargets() & HWY_TARGETS) | HWY_STATIC_TARGET);
  std::vector<SimdTarget> targets;
  for (const unsigned bit : SetBits(bits)) targets.push_back(SimdTarget{int64_t{1} << bit});
  return targets;
}

SimdTarget default_target() {
  const std::vector<SimdTarget> targets = supported_targets();
  const char* wanted = std::getenv("WARPWISE_SIMD");
  if (wanted == nullptr || *wanted == '\0') return targets.front();

  std::string names;
  for (const SimdTarget target : targets) {
    if (equal_ignoring_case(name_of(target), wanted)) return target;
    names += text("{}{}", names.empty() ? "" : ", ", name_of(target));
  }
  fail("WARPWISE_SIMD is '{}', which this host cannot run: unset it, or choose one of {}", wanted,
       names);
}

std::string_view name_of(SimdTarget target) {
  return hwy::TargetName(static_cast<int64_t>(target));
}

}  // namespace warpwise::alu
