#include "quco/bus.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"

namespace warpwise::quco {
namespace {

void check_access(std::string_view access, uint32_t address, uint32_t bytes, bool exists) {
  if (!exists) fail("a {} at {:#x}, where the unit has no memory", access, address);
  if (address % bytes != 0) fail("a misaligned {} of {} bytes at {:#x}", access, bytes, address);
}

}  // namespace

Bus::Bus(std::string_view rom, const Table& table) : table_(table) {
  std::memcpy(rom_.data(), rom.data(), std::min(rom.size(), rom_.size()));
}

const std::byte* Bus::find(uint32_t address) const {
  const auto within = [address](Region region, const void* contents) {
    return static_cast<const std::byte*>(contents) + (address - region.start);
  };
  if (kData.holds(address)) return within(kData, data_.data());
  if (kRom.holds(address)) return within(kRom, rom_.data());
  if (kTable.holds(address)) return within(kTable, &table_);
  if (kRequest.holds(address)) return within(kRequest, &request);
  if (kConfiguration.holds(address)) return within(kConfiguration, &configuration);
  return nullptr;
}

uint32_t Bus::fetch(uint32_t address) const {
  uint32_t word = 0;
  if (!kRom.holds(address)) fail("it ran out of the ROM, to {:#x}", address);
  if (address % sizeof word != 0) fail("a misaligned jump to {:#x}", address);
  std::memcpy(&word, &rom_[address - kRom.start], sizeof word);
  return word;
}

uint32_t Bus::load(uint32_t address, uint32_t bytes) const {
  const std::byte* place = find(address);
  check_access("load", address, bytes, place != nullptr);
  uint32_t value = 0;
  std::memcpy(&value, place, bytes);
  return value;
}

void Bus::store(uint32_t address, uint32_t bytes, uint32_t value) {
  if (kRom.holds(address)) fail("a store to the ROM at {:#x}", address);
  if (kTable.holds(address)) fail("a store to the read-only table at {:#x}", address);
  if (kRequest.holds(address)) fail("a store to the read-only request at {:#x}", address);
  const std::byte* place = find(address);
  check_access("store", address, bytes, place != nullptr);
  std::memcpy(const_cast<std::byte*>(place), &value, bytes);
}

}  // namespace warpwise::quco
