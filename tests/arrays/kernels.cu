// Ways in which C++ hides pointers. nvcc_test.cpp says what each kernel's arrays are.

struct View {
  const float* in;
  int count;
  float* out;

  __device__ float at(int index) const { return in[index]; }
};

__constant__ float weights[8];
__device__ float bias[8];

__device__ __noinline__ float sum(const float* from, const float* to) {
  float total = 0;
  for (const float* each = from; each != to; ++each) total += *each;
  return total;
}

__global__ void structure(View view) { view.out[threadIdx.x] = view.at(threadIdx.x); }

__global__ void grid_constant(const __grid_constant__ View view) {
  view.out[threadIdx.x] = view.at(threadIdx.x);
}

__global__ void pitched(size_t pitch, const char* in, size_t skip, float* out, size_t rows) {
  const char* row = in + skip;
  for (size_t index = 0; index < rows; ++index, row += pitch) {
    out[index * blockDim.x + threadIdx.x] = reinterpret_cast<const float*>(row)[threadIdx.x];
  }
}

__global__ void rows(const int* starts, const float* values, float* out) {
  out[threadIdx.x] = sum(values + starts[threadIdx.x], values + starts[threadIdx.x + 1]);
}

__global__ void variables(float* out) {
  __shared__ float staged[8];
  staged[threadIdx.x] = weights[blockIdx.x] * bias[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = sum(staged, staged + threadIdx.x);
}

__global__ void either(const float* odd, const float* even, float* out) {
  out[threadIdx.x] = (threadIdx.x % 2 ? odd : even)[threadIdx.x];
}
