#include "quco/firmware.h"

namespace warpwise::quco {

Firmware builtin_firmware() {
  static constexpr unsigned char kFile[] = {
#include "builtin_firmware.inc"
  };
  return parse_firmware("built-in", {reinterpret_cast<const char*>(kFile), sizeof kFile});
}

}  // namespace warpwise::quco
