#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// JSON reports of earlier runs, as far as comparing them needs.

namespace warpwise::report {

constexpr int kMaxReportDepth = 32;

struct StoredLaunch {
  std::string name;
  uint64_t occurrence = 0;  // Among the launches of that name, from 1.
  std::string shape;        // Grid and block, as "8x8x1, 16x16x1".
  std::string status;
  uint64_t warp_instructions = 0;
  std::optional<uint64_t> cycles;  // With those of placement's copies. None if it was not timed.
  double duration_ns = 0;          // Likewise with the copies.
  double error = 0;                // Of sampled mode's estimate, as a share of the cycles.
};

struct StoredReport {
  std::string origin;
  std::string gpu;
  std::string scheduler;
  double clock_mhz = 0;
  uint64_t sm_count = 0;
  uint64_t exit_status = 0;
  bool deterministic = true;
  bool extrapolated = false;
  std::vector<StoredLaunch> launches;
};

/// Throws an Error that names `origin` and the place in it.
StoredReport parse_report(std::string_view json, const std::string& origin);

/// At least one is not null.
struct LaunchPair {
  const StoredLaunch* before = nullptr;
  const StoredLaunch* after = nullptr;
};

/// Pairs launches by name and occurrence, in the old report's order. Those that only the new one
/// has come last.
std::vector<LaunchPair> match_launches(const StoredReport& before, const StoredReport& after);

}  // namespace warpwise::report
