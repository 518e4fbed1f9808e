#pragma once

#include <cuda.h>

#include "cuda/front/arguments.h"

namespace warpwise::cuda {

inline CUcontext the_context() { return as_pointer<CUcontext>(uint64_t{0xC0DE}); }

/// Runs the body of the driver's function `name`, and turns what it throws into a result.
template <typename Body>
CUresult driver_call(const char* name, Body body) {
  try {
    body();
    return CUDA_SUCCESS;
  } catch (...) {
    return static_cast<CUresult>(report_exception(name));
  }
}

}  // namespace warpwise::cuda
