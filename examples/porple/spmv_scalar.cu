// A sparse matrix times a vector, with a thread for each row. Lanes walk rows of their own, so no
// load but that of the rows' bounds is coalesced.
#include "spmv.cuh"

constexpr int kBlock = 128;

__global__ void spmv_scalar(const int* first_in_row, const int* column_of, const float* values,
                            const float* x, int rows, float* y) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  const int end = first_in_row[row + 1];
  float sum = 0;
  for (int i = first_in_row[row]; i < end; ++i) sum += values[i] * x[column_of[i]];
  y[row] = sum;
}

int main(int argc, char** argv) {
  const SparseMatrix matrix = matrix_from(argc, argv, 20480, 2048, 8);
  return multiply_and_check(matrix, spmv_scalar, blocks_for(matrix.rows, kBlock), kBlock);
}
