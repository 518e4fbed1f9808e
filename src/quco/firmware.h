#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace warpwise::quco {

/// Leaves room for debug information.
constexpr size_t kMaxFirmwareFileBytes = size_t{16} << 20;

struct FirmwareFunction {
  std::string name;
  uint32_t address = 0;
  uint32_t bytes = 0;
};

struct Firmware {
  std::string name;  // Its path, or "built-in".
  std::string rom;   // Up to the last byte that it uses.
  uint32_t entry = 0;
  std::vector<FirmwareFunction> functions;  // For messages. None if the file was stripped.

  /// "pc 0x10234 (in quco_main)".
  std::string place_of(uint32_t pc) const;
};

/// Reads an ELF file's bytes. Throws an Error that names it and says why the unit cannot run it.
Firmware parse_firmware(std::string name, std::string_view file);

/// Compiled from firmware/quco.
Firmware builtin_firmware();

}  // namespace warpwise::quco
