#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "spec/memory_system.h"

namespace warpwise::placer {

/// What a launch can be bound by: these, then each cache, then each data path of the memories.
struct Paths {
  static constexpr uint32_t kLatency = 0;
  static constexpr uint32_t kIssue = 1;
  static constexpr uint32_t kArithmetic = 2;
  static constexpr uint32_t kDram = 3;
  static constexpr uint32_t kMost = 18;

  explicit Paths(const spec::MemorySystem& system);

  static uint32_t of_cache(uint32_t cache) { return kDram + 1 + cache; }

  std::vector<std::string> names = {"latency", "issue", "arithmetic", "dram"};
  std::vector<uint32_t> of_memory;
};

/// For each path, the cycles that a launch would take if nothing else held it up.
using Loads = std::array<double, Paths::kMost>;

/// The time of paths that work side by side. It is that of the busiest, and somewhat more if others
/// come close, since they never overlap perfectly. As a norm it is convex, which the search uses.
double overlapped(const Loads& loads);

/// Weights under which any loads sum to at most their `overlapped`, and these to just that.
Loads tangent_at(const Loads& loads);

double weighted_sum(const Loads& weights, const Loads& loads);

}  // namespace warpwise::placer
