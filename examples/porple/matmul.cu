// A dense matrix product with a thread for each result and no tiling: where the operands live is
// left to the placer.
#include "../inputs.cuh"

constexpr int kBlockSide = 16;

__global__ void matmul(const float* a, const float* b, int rows, int columns, int depth, float* c) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= rows || column >= columns) return;
  float sum = 0;
  for (int k = 0; k < depth; ++k) sum += a[row * depth + k] * b[k * columns + column];
  c[row * columns + column] = sum;
}

int main(int argc, char** argv) {
  const Arguments arguments(argc, argv, {},
                            {{"ROWS", 160, 4096}, {"COLUMNS", 160, 4096}, {"DEPTH", 128, 4096}});
  const int rows = arguments.size(0), columns = arguments.size(1), depth = arguments.size(2);
  const std::vector<float> a = random_floats(rows * depth, 1),
                           b = random_floats(depth * columns, 2);

  const DeviceArray device_a(a), device_b(b);
  const DeviceArray<float> out(rows * columns);
  const dim3 grid(blocks_for(columns, kBlockSide), blocks_for(rows, kBlockSide));
  matmul<<<grid, dim3(kBlockSide, kBlockSide)>>>(device_a.get(), device_b.get(), rows, columns,
                                                 depth, out.get());

  const std::vector<float> c = out.download();
  int wrong = 0;
  for (int i = 0; i < rows * columns; ++i) {
    const int row = i / columns, column = i % columns;
    double expected = 0;
    for (int k = 0; k < depth; ++k)
      expected += double{a[row * depth + k]} * b[k * columns + column];
    wrong += !within(c[i], expected, 1e-4, expected);
  }
  return finish(c, wrong);
}
