#pragma once

#include <string_view>

#include "lower/builder.h"

namespace warpwise::lower {

/// Reads a predefined name such as %tid.x. No value if `name` is not one.
Value special_register(Builder& builder, std::string_view name);

}  // namespace warpwise::lower
