#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "lower/resources.h"

namespace warpwise::device {

/// Registers and stack for each thread, by mangled kernel name. PTX does not say: only ptxas knows.
using RegisterCounts = std::map<std::string, lower::Resources, std::less<>>;

/// What ptxas noted in a cubin. Throws an Error if the cubin is damaged.
RegisterCounts registers_in_cubin(std::string_view cubin);

struct Ptxas {
  std::string program;       // Empty if there is none.
  std::string cache_folder;  // Empty for no cache.

  /// Assembles `ptx` for a target such as "sm_90". Gives no counts if that cannot be done.
  RegisterCounts count_registers(std::string_view ptx, const std::string& target) const;
};

}  // namespace warpwise::device
