#pragma once

#include <cstdint>

#include "spec/gpu.h"
#include "timing/cycle.h"

namespace warpwise::timing {

/// Whose counters a request goes to. Each resident grid has two: see TimedLaunch::account_of.
using Account = uint8_t;
constexpr unsigned kAccounts = 2 * spec::kMaxGrids;

/// One line's worth of an access, on its way from an SM to L2 and back.
struct Request {
  /// The last is only for trials: it takes effect in L2, and uses nothing on its way.
  enum class Kind : uint8_t { kRead, kWrite, kAtomic, kFloatAtomic, kUntimed };

  Cycle issued = 0;
  /// The SM sets the earliest that its own queues allow, and L2 then makes it final.
  Cycle done = 0;
  uint32_t line = 0;
  uint32_t deferred = 0;  // Its entry in the SM's store buffer, if it has one.
  uint16_t slice = 0;     // Within a partition.
  Kind kind = Kind::kRead;
  uint8_t sectors = 0;
  uint8_t repeats = 0;
  uint8_t partition = 0;  // The SM's.
  Account account = 0;
  bool partial = false;
};

/// Widens a set of a line's sectors to whole aligned pieces of `bytes`: 32, 64 or 128.
inline uint8_t whole_pieces(uint8_t sectors, uint32_t bytes) {
  if (bytes == spec::kSectorBytes || sectors == 0) return sectors;
  if (bytes == spec::kLineBytes) return 0b1111;
  return static_cast<uint8_t>(((sectors | sectors >> 1) & 0b0101) * 0b11);
}

}  // namespace warpwise::timing
