#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace warpwise::placer {

/// `--placer`. All but the first are there to be compared with it.
enum class Policy : uint8_t {
  kPaths,        // The path-based model, by branch and bound.
  kGreedy,       // That model, by greedy search.
  kExhaustive,   // That model, on every placement. Fills Record::ranking.
  kFullProfile,  // As kPaths, but every warp is profiled to its end.
  kLatencySum,   // The least sum of latencies.
  kRules,        // Fixed rules of thumb.
  /// Not for `--placer`: the orders are a plan's. Simulation has verified them, so no probe runs.
  kPlanned,
};

/// One item of `--place`.
struct Order {
  std::string array;
  std::string memory;
};

struct Options {
  Policy policy = Policy::kPaths;
  /// If there are any, they take the place of the policy, and other arrays stay. One that is not
  /// legal in a launch is passed over, and the record says why.
  std::vector<Order> orders;
};

// These throw an Error that says what is allowed.

/// "paths", "greedy", "exhaustive", "full-profile", "latency-sum" or "rules".
Policy parse_policy(std::string_view name);
/// "arg0=texture,table=shared". It does not know which arrays and memories there are.
std::vector<Order> parse_orders(std::string_view list);

}  // namespace warpwise::placer
