#pragma once

namespace warpwise::lower {
struct Op {};
}  // namespace warpwise::lower
