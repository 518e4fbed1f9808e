#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace warpwise::sampling {

enum class Method : uint8_t {
  kFull,    // Every block was timed.
  kSample,  // Some were, on a scale model.
  kRepeat,  // None: it did the same work as earlier launches.
  kScaled,  // None: it began like earlier launches, but went on differently.
};

constexpr std::array<std::string_view, 4> kMethodNames = {"full", "sample", "repeat", "scaled"};

constexpr std::string_view name_of(Method method) {
  return kMethodNames[static_cast<size_t>(method)];
}

/// How sampled mode got a launch's cycles.
struct Record {
  Method method = Method::kFull;
  /// Timing mode's cycles are likely to lie within this share of them.
  double error = 0;
  uint64_t timed_blocks = 0;
  std::string reason{};  // Why it was timed in full.
};

}  // namespace warpwise::sampling
