// The sum of two vectors.
#include "elementwise.cuh"

struct Sum {
  static constexpr int kInputs = 2;
  __host__ __device__ static float of(float a, float b) { return a + b; }
};

int main(int argc, char** argv) { return run_elementwise<Sum>(argc, argv); }
