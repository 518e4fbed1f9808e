#pragma once

#include <cstdint>
#include <vector>

namespace warpwise::timing {

/// A cost that one operation is spared. It computes what it always does.
enum class Relief : uint8_t {
  kNone,
  kCoalesced,     // Its lanes' data lie side by side.
  kConflictFree,  // In different banks of shared memory.
  kUncontended,   // An atomic meets no other.
  kLockFree,      // The same, and it leaves memory as it is: every thread finds the lock open.
  kPrefetched,    // A load moves its data, but has its result as soon as a hit in L1 would.
  kFree,          // It takes no time.
};

/// How a trial departs from the GPU as described, to find what something costs. The default is an
/// ordinary run.
struct WhatIf {
  std::vector<Relief> reliefs;  // Empty, or one for each operation.
  bool roomy = false;           // Only warp slots limit the blocks on an SM.
  // Each is 0 for no limit.
  uint32_t sms = 0;
  uint64_t blocks = 0;      // The rest never run, and no figure includes them.
  uint64_t operations = 0;  // It stops soon after so many, as if at the limit of cycles.
};

}  // namespace warpwise::timing
