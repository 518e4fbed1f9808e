// A matrix times a vector, which is a stationary queue.
#include "thin_product.cuh"

struct Only {
  static constexpr int kVectors = 1;
  __host__ __device__ static float of(const float* products) { return products[0]; }
};

int main(int argc, char** argv) { return run_thin_product<Only, 128, 2>(argc, argv); }
