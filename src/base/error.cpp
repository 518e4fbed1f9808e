#include "base/error.h"

#include <fmt/format.h>

namespace warpwise {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

}  // namespace warpwise
