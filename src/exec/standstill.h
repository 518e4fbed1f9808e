#pragma once

#include <cstdint>

namespace warpwise::exec {

/// The evidence that launches cannot go on by themselves, when others may yet free them.
struct Standstill {
  uint64_t setbacks = 0;  // How often a look at the warps has ended without a proof.
  uint64_t proofs = 0;    // Since the last of those. Each covers the time since the one before.
};

}  // namespace warpwise::exec
