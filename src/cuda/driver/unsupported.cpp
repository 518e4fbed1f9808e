// A weak definition of each of the driver's functions. This file must not see their declarations.

#include "cuda/driver/unsupported.h"

#define WARPWISE_FUNCTION(name) \
  extern "C" [[gnu::weak]] int name() { return warpwise::cuda::unsupported_driver_call(#name); }
#include "driver_function_list.inc"
