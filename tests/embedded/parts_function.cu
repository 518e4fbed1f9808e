#include "gather.h"

__device__ int gather_elsewhere(const int* table, int output) { return gathered(table, output); }
