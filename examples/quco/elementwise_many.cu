// Element-wise with several inputs: a gate scales one vector, and another is added.
#include "elementwise.cuh"

struct GatedSum {
  static constexpr int kInputs = 3;
  __host__ __device__ static float of(float gate, float x, float residual) {
    return gate * x + residual;
  }
};

int main(int argc, char** argv) { return run_elementwise<GatedSum>(argc, argv); }
