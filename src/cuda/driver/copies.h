#pragma once

#include "cuda/driver/call.h"

namespace warpwise::cuda {

/// The same copy as the runtime describes it, which counts an array's width in texels.
cudaMemcpy3DParms runtime_form(const CUDA_MEMCPY3D& copy);

}  // namespace warpwise::cuda
