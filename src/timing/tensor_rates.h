#pragma once

#include "lower/matrix/product.h"
#include "spec/gpu.h"

namespace warpwise::timing {

/// How long one warp's part of a product takes a tensor core at its peak rate.
double peak_tensor_cycles(const spec::Gpu& gpu, const lower::Product& product);

/// How long it holds the tensor core.
double tensor_cycles(const spec::Gpu& gpu, const lower::Product& product);

/// The passes over shared memory's banks that a whole warpgroup's product needs.
uint32_t shared_passes(const lower::Product& product);

}  // namespace warpwise::timing
