// A transpose without a tile. Its stores are coalesced, so its loads go down the columns, and the
// warps of a block share each line that they read.
#include "../inputs.cuh"

constexpr int kBlockSide = 16;

__global__ void transpose(const float* in, int rows, int columns, float* out) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  const int column = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < rows && column < columns) out[column * rows + row] = in[row * columns + column];
}

int main(int argc, char** argv) {
  const Arguments arguments(argc, argv, {}, {{"ROWS", 800, 8192}, {"COLUMNS", 720, 8192}});
  const int rows = arguments.size(0), columns = arguments.size(1);
  const std::vector<float> in = random_floats(rows * columns, 1);

  const DeviceArray device_in(in);
  const DeviceArray<float> out(in.size());
  const dim3 grid(blocks_for(rows, kBlockSide), blocks_for(columns, kBlockSide));
  transpose<<<grid, dim3(kBlockSide, kBlockSide)>>>(device_in.get(), rows, columns, out.get());

  const std::vector<float> turned = out.download();
  int wrong = 0;
  for (int i = 0; i < rows * columns; ++i)
    wrong += turned[i % columns * rows + i / columns] != in[i];
  return finish(turned, wrong);
}
