#pragma once

#include <cstdint>
#include <string>

namespace warpwise::passes {

struct Place {
  std::string file;  // Empty without line information, and `line` is then the PTX's.
  uint32_t line = 0;

  bool operator==(const Place&) const = default;
};

/// "walk.cu:12", or "PTX line 80".
std::string to_text(const Place& place);

}  // namespace warpwise::passes
