// A matrix times one of four columns, which is a stationary queue. Each row of the product is
// reduced to the sum of its magnitudes.
#include "thin_product.cuh"

struct Magnitude {
  static constexpr int kVectors = 4;
  __host__ __device__ static float of(const float* products) {
    return fabsf(products[0]) + fabsf(products[1]) + fabsf(products[2]) + fabsf(products[3]);
  }
};

int main(int argc, char** argv) { return run_thin_product<Magnitude, 32, 4>(argc, argv); }
