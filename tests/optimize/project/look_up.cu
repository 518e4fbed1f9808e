#include "../work.cuh"

__global__ void look_up(const unsigned* table, unsigned* out) {
  out[threadIdx.x] = chase(table, threadIdx.x, 400);
}
