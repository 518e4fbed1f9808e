#include "cuda/runtime/compiler_calls.h"
#include "cuda/runtime/twin.h"
#include "twin_list.inc"
