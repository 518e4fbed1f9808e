#include "base/dim3.h"

#include "base/error.h"

namespace warpwise {

std::string to_text(Dim3 value) { return text("({}, {}, {})", value.x, value.y, value.z); }

}  // namespace warpwise
