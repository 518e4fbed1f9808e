#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// A cubin is machine code in an ELF file. All of these throw an Error if it is damaged.

namespace warpwise::device {

constexpr std::string_view kElfStart = "\177ELF";

/// The cubin that starts at `start`, with the size that its headers claim.
std::string_view cubin_at(const void* start);
/// The same without any bytes that follow it.
std::string_view cubin_in(std::string_view bytes);

/// 90 for sm_90.
uint32_t architecture_of_cubin(std::string_view cubin);

/// The texts that a cubin with line or debug information was made from, one for each object that
/// was linked. They have lost that information.
std::vector<std::string> ptx_in_cubin(std::string_view cubin);

/// The fat binary in a host object file that was compiled with -rdc=true. Empty if it has none.
std::string_view fat_binary_in_object(std::string_view object);

}  // namespace warpwise::device
