#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "passes/place.h"

namespace warpwise::placer {

/// The model's time for a launch, copies and staging included.
struct Forecast {
  double cycles = 0;
  std::string bound;  // The busiest path: a memory's `path`, a cache, "dram", "issue" or "latency".
};

struct Alternative {
  std::string memory;
  double cycles = 0;  // Forecast, with the other arrays as they were placed. 0 if there is none.
};

struct ArrayRecord {
  std::string name;
  passes::Place place;     // Of its first access.
  uint64_t bytes = 0;      // Of its allocation.
  std::string pattern;     // "uniform", "affine" or "irregular".
  bool read_only = false;  // Proved, for this launch's pointers.
  std::string from;        // Memories, by name.
  std::string to;
  std::vector<Alternative> legal;  // Each by itself. `from` is one.
  std::string note;                // Why it cannot move, or an order for it was passed over.
};

struct RankedPlacement {
  std::vector<std::string> memories;  // For each array.
  double cycles = 0;
  double latency_sum = 0;
};

/// What deciding took in one launch.
struct Effort {
  uint64_t builds = 0;  // Of modules.
  uint64_t probed_warps = 0;
  uint64_t probe_cycles = 0;  // On the GPU. 0 if it is not known.
  uint64_t logged_accesses = 0;
  uint64_t search_nodes = 0;
};

/// What was decided for a launch.
struct Record {
  std::vector<ArrayRecord> arrays;
  std::string left_alone;  // Why, if no array moves.
  Forecast before;         // Both are zero without a profile.
  Forecast after;
  double searched_cycles = 0;  // The least that the search found, before any code was built.
  std::string occasion;  // Why it was decided now. Empty if the decision is an earlier launch's.
  Effort effort;
  std::vector<RankedPlacement> ranking;
  uint64_t copy_cycles = 0;  // Simulated, of the copies just before it. The simulator sets this.
};

}  // namespace warpwise::placer
