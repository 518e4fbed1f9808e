#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "spec/route.h"

// PORPLE's memory specification: the [cache.NAME] and [memory.NAME] tables of a description, with
// their expressions worked out. Each member is the key of the same name. Times are in SM cycles.

namespace warpwise::spec {

class Expression;
class MemoryTables;

struct Cache {
  enum class Scope : uint8_t { kSm, kDevice };

  std::string name;
  Scope scope = Scope::kSm;
  uint64_t bytes = 0;
  bool minus_shared = false;  // It has what shared memory's carve-out leaves of `bytes`.
  uint32_t block_bytes = 0;   // For one tag. A power of two.
  uint32_t fetch_bytes = 0;   // The least that a miss brings. A power of two, at most a block.
  double latency = 0;         // Of a hit.
  // How fast it serves one SM while all are busy. Each is 0 for no limit of its own.
  double interval = 0;  // For each request, of one block.
  double bytes_per_cycle = 0;
  double bank_bytes_per_cycle = 0;  // The most that one block gives all SMs together.
};

struct Memory {
  std::string name;
  Route route = Route::kGlobal;
  bool writable = false;  // The key is `rights`: "read" or "read-write".
  uint64_t bytes = 0;
  uint32_t block_bytes = 0;  // A power of two.
  uint32_t banks = 0;
  std::vector<uint32_t> caches;  // Of MemorySystem::caches, the nearest first.
  double latency = 0;            // When no cache has the data.
  double detour = 0;             // Added to the latency of all that the first cache misses.
  double bytes_per_cycle = 0;    // Off the chip, for the whole GPU. 0 for no limit.

  /// Memories that name the same data path take turns on it. A warp's access holds it for the
  /// longer of two times: `interval` for each transaction, or `word_interval` for each four bytes
  /// that one lane moves.
  std::string path;
  double interval = 0;
  double word_interval = 0;
  /// True of two lanes that cannot share a transaction.
  std::shared_ptr<const Expression> serialise;
};

struct MemorySystem {
  std::vector<Cache> caches;
  /// In the order of their routes. No two have the same, and the first is kGlobal.
  std::vector<Memory> memories;
  std::shared_ptr<const MemoryTables> tables;  // As they were written.

  /// The number of the memory that code with this route reaches: global, if there is none.
  uint32_t reached_by(Route route) const {
    for (uint32_t index = 0; index < memories.size(); ++index) {
      if (memories[index].route == route) return index;
    }
    return 0;
  }
};

struct LaneAddress {
  uint32_t lane = 0;
  uint64_t address = 0;
};

/// What a warp's access of `bytes` a lane takes. Each lane joins the first transaction in which it
/// is serialised with no other.
uint32_t count_transactions(const Memory& memory, std::span<const LaneAddress> lanes,
                            uint32_t bytes);

}  // namespace warpwise::spec
