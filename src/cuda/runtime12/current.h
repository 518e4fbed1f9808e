#pragma once

#include <cuda_runtime_api.h>

// CUDA 12's runtime has most names in common with the current one, and calls it. `current_NAME` is
// the current runtime's NAME, whatever NAME means in this library.

#define WARPWISE_FUNCTION(name)     \
  extern "C" void current_##name(); \
  asm(".symver current_" #name ", " #name "@libcudart.so.13");
#define WARPWISE_TWIN(name, twin) WARPWISE_FUNCTION(twin)
#include "function_list.inc"
#include "twin_list.inc"
#undef WARPWISE_FUNCTION
#undef WARPWISE_TWIN

namespace warpwise::cuda::twelve {

using Untyped = void (*)();

/// Gives `function` the type of the declaration `Declared`.
template <typename Declared>
Declared* typed(Untyped function) {
  return reinterpret_cast<Declared*>(function);
}

}  // namespace warpwise::cuda::twelve

#define WARPWISE_CURRENT(name) warpwise::cuda::twelve::typed<decltype(name)>(current_##name)
