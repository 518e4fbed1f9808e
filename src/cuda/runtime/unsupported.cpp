// Every function of NVIDIA's runtime, so that any program loads. These definitions are weak: one in
// another file takes their place. This file must not see the real declarations.

#include "cuda/runtime/unsupported.h"

#define WARPWISE_FUNCTION(name) \
  extern "C" [[gnu::weak]] int name() { return warpwise::cuda::unsupported_call(#name); }
#include "function_list.inc"
