#pragma once

#include "alu/alu.h"

namespace warpwise::alu {

/// A handler that gives the results of `handler` with the vector instructions of `target`, or
/// `handler` itself if its form is too rare to have one.
Handler vectorised(Handler handler, SimdTarget target);

}  // namespace warpwise::alu
