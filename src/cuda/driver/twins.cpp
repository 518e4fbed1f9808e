#include <cuda.h>

#include "cuda/runtime/twin.h"
#include "driver_twin_list.inc"
