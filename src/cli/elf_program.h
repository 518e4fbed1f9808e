#pragma once

#include <optional>
#include <string>

#include "cli/words.h"

namespace warpwise::cli {

struct ElfProgram {
  Words needed_libraries;
  bool has_device_code = false;
};

/// Nothing if the file is not 64-bit ELF, or if its section table is missing or damaged.
std::optional<ElfProgram> read_elf(const std::string& path);

}  // namespace warpwise::cli
