#include "passes/place.h"

#include "base/error.h"

namespace warpwise::passes {

std::string to_text(const Place& place) {
  if (place.file.empty()) return text("PTX line {}", place.line);
  return text("{}:{}", place.file.substr(place.file.rfind('/') + 1), place.line);
}

}  // namespace warpwise::passes
