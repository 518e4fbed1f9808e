#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

namespace warpwise::exec {

using ByteReader = std::function<std::byte(uint64_t address)>;

/// Reads up to a null byte, or `limit` characters.
std::string read_string(uint64_t address, const ByteReader& read, size_t limit = size_t{1} << 20);

struct Formatted {
  std::string output;
  uint32_t arguments = 0;
};

/// A device's vprintf: `arguments` is the address of the promoted values, each aligned to its size.
/// A conversion that printf does not have is printed as it stands.
Formatted format_printf(uint64_t format, uint64_t arguments, const ByteReader& read);

}  // namespace warpwise::exec
