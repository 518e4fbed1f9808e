// Transposes a matrix in three ways and checks each. In the profile, the first kernel wastes
// global-memory sectors, the second trades them for bank conflicts, and the third has neither.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

constexpr int kSize = 1024;  // Rows and columns; a multiple of kTile.
constexpr int kTile = 32;    // A block moves one square tile.
constexpr int kRows = 8;     // It moves this many rows of the tile at a time.
constexpr size_t kBytes = sizeof(float) * kSize * kSize;

// A warp reads a row, but writes a column: each of its 32 stores touches another sector.
__global__ void transpose_naive(float* __restrict__ out, const float* __restrict__ in) {
  const int x = blockIdx.x * kTile + threadIdx.x;
  const int y = blockIdx.y * kTile + threadIdx.y;
  for (int row = 0; row < kTile; row += kRows) {
    out[x * kSize + y + row] = in[(y + row) * kSize + x];
  }
}

// The tile turns in shared memory, so a warp both reads and writes rows of the matrices.
template <int kPitch>
__device__ void transpose_tile(float* __restrict__ out, const float* __restrict__ in) {
  __shared__ float tile[kTile][kPitch];
  in += (blockIdx.y * kTile + threadIdx.y) * kSize + blockIdx.x * kTile + threadIdx.x;
  out += (blockIdx.x * kTile + threadIdx.y) * kSize + blockIdx.y * kTile + threadIdx.x;
  for (int row = 0; row < kTile; row += kRows) {
    tile[threadIdx.y + row][threadIdx.x] = in[row * kSize];
  }
  __syncthreads();
  for (int row = 0; row < kTile; row += kRows) {
    out[row * kSize] = tile[threadIdx.x][threadIdx.y + row];
  }
}

// With 32 words to a row, a column of the tile lies in one of the 32 banks.
__global__ void transpose_tiled(float* __restrict__ out, const float* __restrict__ in) {
  transpose_tile<kTile>(out, in);
}

// One more word to a row spreads a column over all the banks.
__global__ void transpose_padded(float* __restrict__ out, const float* __restrict__ in) {
  transpose_tile<kTile + 1>(out, in);
}

void check(cudaError_t status) {
  if (status != cudaSuccess) {
    std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
    std::exit(EXIT_FAILURE);
  }
}

using Kernel = void (*)(float*, const float*);

float time_in_ms(Kernel kernel, float* out, const float* in) {
  cudaEvent_t start, stop;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&stop));
  check(cudaEventRecord(start));
  kernel<<<dim3(kSize / kTile, kSize / kTile), dim3(kTile, kRows)>>>(out, in);
  check(cudaGetLastError());
  check(cudaEventRecord(stop));
  check(cudaEventSynchronize(stop));
  float ms = 0;
  check(cudaEventElapsedTime(&ms, start, stop));
  check(cudaEventDestroy(start));
  check(cudaEventDestroy(stop));
  return ms;
}

bool is_transpose(const std::vector<float>& result, const std::vector<float>& matrix) {
  for (int y = 0; y < kSize; ++y) {
    for (int x = 0; x < kSize; ++x) {
      if (result[x * kSize + y] != matrix[y * kSize + x]) return false;
    }
  }
  return true;
}

bool try_kernel(const char* name, Kernel kernel, const std::vector<float>& matrix) {
  float *in, *out;
  check(cudaMalloc(&in, kBytes));
  check(cudaMalloc(&out, kBytes));
  check(cudaMemcpy(in, matrix.data(), kBytes, cudaMemcpyHostToDevice));
  check(cudaMemset(out, 0, kBytes));
  const float ms = time_in_ms(kernel, out, in);
  std::vector<float> result(matrix.size());
  check(cudaMemcpy(result.data(), out, kBytes, cudaMemcpyDeviceToHost));
  check(cudaFree(in));
  check(cudaFree(out));

  const bool correct = is_transpose(result, matrix);
  std::printf("%-7s %7.1f us %7.0f GB/s  %s\n", name, ms * 1e3, 2 * kBytes / (ms * 1e6),
              correct ? "correct" : "WRONG");
  return correct;
}

int main() {
  std::vector<float> matrix(kSize * kSize);
  std::iota(matrix.begin(), matrix.end(), 1.0f);

  std::printf("Transposing a %d x %d matrix of floats\n", kSize, kSize);
  bool passed = try_kernel("naive", transpose_naive, matrix);
  passed &= try_kernel("tiled", transpose_tiled, matrix);
  passed &= try_kernel("padded", transpose_padded, matrix);
  std::puts(passed ? "PASS" : "FAIL");
  return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
