#pragma once

#include <cstdint>

#include "timing/cycle.h"

namespace warpwise::timing {

/// One line's worth of an access, on its way from an SM to L2 and back.
struct Request {
  enum class Kind : uint8_t { kRead, kWrite, kAtomic };

  Cycle issued = 0;
  /// The SM sets the earliest that its own queues allow, and L2 then makes it final.
  Cycle done = 0;
  uint32_t line = 0;
  uint32_t deferred = 0;  // Its entry in the SM's store buffer, if it has one.
  uint16_t slice = 0;
  Kind kind = Kind::kRead;
  uint8_t sectors = 0;
  uint8_t repeats = 0;
};

}  // namespace warpwise::timing
