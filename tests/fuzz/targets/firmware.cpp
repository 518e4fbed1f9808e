#include "quco/firmware.h"

#include "base/error.h"
#include "fuzz/targets.h"
#include "quco/memory_map.h"

namespace warpwise::fuzz {

bool firmware_target(std::string_view input) {
  return accepts<Error>("cannot use input.elf", [&] {
    const quco::Firmware firmware = quco::parse_firmware("input.elf", input);
    require(firmware.rom.size() <= quco::kRom.bytes, "firmware fits the ROM");
    require(firmware.entry - quco::kRom.start < firmware.rom.size(), "its entry is in it");
    require(firmware.place_of(firmware.entry).starts_with("pc 0x"), "its entry has a place");
  });
}

}  // namespace warpwise::fuzz
