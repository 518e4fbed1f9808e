#pragma once

#include <cstdint>

#include "warpwise/quco/interface.h"

// The unit's address space. firmware/quco/unit.ld has the first two regions too.

namespace warpwise::quco {

struct Region {
  uint32_t start;
  uint32_t bytes;

  constexpr bool holds(uint32_t address) const { return address - start < bytes; }
};

constexpr Region kRom{0x10000, 8192};
constexpr Region kData{0x20000, 2048};
constexpr Region kTable{0x30000, sizeof(Table)};
constexpr Region kRequest{0x40000, sizeof(Request)};
constexpr Region kConfiguration{0x50000, sizeof(Configuration)};

}  // namespace warpwise::quco
