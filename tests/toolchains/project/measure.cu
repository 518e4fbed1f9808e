extern __device__ int calls;
__device__ int area(int side);

__global__ void measure(int side, int* result) {
  const int once = area(side);
  *result = once * calls;
}

void measure_square(int side, int* result) { measure<<<1, 1>>>(side, result); }
