#include "../work.cuh"

__host__ __device__ unsigned advance(unsigned x) { return costly(x) + 5; }
