#pragma once

#include <string_view>

#include "lower/builder.h"

namespace warpwise::lower {

/// Such as "%tid".
bool is_special_vector(std::string_view name);

/// Reads a predefined name such as %tid.x. No value if `name` is not one.
Value special_register(Builder& builder, std::string_view name);

}  // namespace warpwise::lower
