#pragma once

#include "spec/gpu.h"
#include "warpwise/quco/interface.h"

namespace warpwise::quco {

/// The GPU Specification Table of a description.
Table table_of(const spec::Gpu& gpu);

}  // namespace warpwise::quco
