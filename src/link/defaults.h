#pragma once

#include <string_view>

namespace warpwise::link {

// What a run uses when the user says nothing, with or without the command.

constexpr std::string_view kDefaultGpu = "h100";
constexpr unsigned kMaxThreads = 1024;

/// The cores that this process may use, going by its affinity and its container's CPU quota.
unsigned available_cores();

}  // namespace warpwise::link
