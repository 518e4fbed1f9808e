// Element-wise with one input: a polynomial of degree 4.
#include "elementwise.cuh"

struct Polynomial {
  static constexpr int kInputs = 1;
  __host__ __device__ static float of(float x) { return (((3 * x - 2) * x + 5) * x - 7) * x + 1; }
};

int main(int argc, char** argv) { return run_elementwise<Polynomial>(argc, argv); }
