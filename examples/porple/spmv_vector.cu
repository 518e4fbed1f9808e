// A sparse matrix times a vector, with a warp for each row. The matrix is read coalesced, and the
// vector is gathered. The sum goes through shared memory, since Fermi has no shuffle.
#include "spmv.cuh"

constexpr int kWarp = 32;
constexpr int kBlock = 256;

__global__ void spmv_vector(const int* first_in_row, const int* column_of, const float* values,
                            const float* x, int rows, float* y) {
  __shared__ float sums[kBlock];
  const int row = (blockIdx.x * blockDim.x + threadIdx.x) / kWarp, lane = threadIdx.x % kWarp;
  if (row >= rows) return;
  const int end = first_in_row[row + 1];
  float sum = 0;
  for (int i = first_in_row[row] + lane; i < end; i += kWarp) sum += values[i] * x[column_of[i]];
  for (int half = kWarp / 2; half > 0; half /= 2) {
    if (lane >= half) sums[threadIdx.x] = sum;
    __syncwarp();
    if (lane < half) sum += sums[threadIdx.x + half];
    __syncwarp();
  }
  if (lane == 0) y[row] = sum;
}

int main(int argc, char** argv) {
  const SparseMatrix matrix = matrix_from(argc, argv, 1280, 2048, 256);
  return multiply_and_check(matrix, spmv_vector, blocks_for(matrix.rows, kBlock / kWarp), kBlock);
}
