#pragma once

#include <cstdint>
#include <string>

#include "warpwise/quco/interface.h"

namespace warpwise::quco {

/// What the unit was asked, what it answered, and what that cost.
struct Record {
  std::string firmware;
  uint32_t firmware_bytes = 0;
  uint64_t cycles = 0;  // Of the unit's own clock.
  uint64_t instructions = 0;
  Request request{};
  Configuration configuration{};
};

}  // namespace warpwise::quco
