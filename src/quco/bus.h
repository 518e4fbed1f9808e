#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "quco/memory_map.h"

namespace warpwise::quco {

/// The unit's memories. A bad access throws an Error with its cause.
class Bus {
 public:
  Bus(std::string_view rom, const Table& table);

  /// Only the ROM holds instructions.
  uint32_t fetch(uint32_t address) const;
  /// Of 1, 2 or 4 bytes.
  uint32_t load(uint32_t address, uint32_t bytes) const;
  void store(uint32_t address, uint32_t bytes, uint32_t value);

  const Table& table() const { return table_; }

  // The mailbox.
  Request request{};
  Configuration configuration{};

 private:
  /// Null if nothing is there.
  const std::byte* find(uint32_t address) const;

  std::array<std::byte, kRom.bytes> rom_{};
  std::array<std::byte, kData.bytes> data_{};
  Table table_;
};

}  // namespace warpwise::quco
