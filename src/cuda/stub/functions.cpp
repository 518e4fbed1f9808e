// The driver's names, for the linker.

#define WARPWISE_FUNCTION(name) \
  extern "C" void name() {}
#include "driver_function_list.inc"
