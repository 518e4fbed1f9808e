#pragma once

#include <cstdint>
#include <string>

namespace warpwise::report {

/// One line of a source file, without the space around it. Empty if it cannot be read, or if the
/// file is over 16 MiB.
std::string source_line(const std::string& path, uint32_t line);

}  // namespace warpwise::report
