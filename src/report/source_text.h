#pragma once

#include <cstdint>
#include <string>

namespace warpwise::report {

/// One line of a source file, without the space around it. Empty if it cannot be read, or if the
/// file is over 16 MiB.
std::string source_line(const std::string& path, uint32_t line);

/// All of it, without a byte order mark. Empty likewise.
std::string source_file(const std::string& path);

}  // namespace warpwise::report
