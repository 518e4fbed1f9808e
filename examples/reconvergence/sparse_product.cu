// Convergent, though it looks like a loop merge: a sparse matrix times a vector, with many rows for
// each thread. The length of a row is data, but the matrix is a 27-point stencil on a cube, so only
// rows on its surface are shorter.
#include "workload.cuh"

__global__ void multiply(const int* __restrict__ first_in_row, const int* __restrict__ columns,
                         const float* __restrict__ entries, const float* __restrict__ x, int rows,
                         float* __restrict__ y) {
  for (auto row : warpwise::tasks(rows)) {
    float sum = 0;
    for (int i = first_in_row[row]; i < first_in_row[row + 1]; ++i)
      sum += entries[i] * x[columns[i]];
    y[row] = sum;
  }
}

int main(int argc, char** argv) {
  const Options options = parse_options(argc, argv, {32 * 32 * 32, 128});
  const int side = static_cast<int>(std::lround(std::cbrt(options.size)));
  Random random(1);
  std::vector<float> x(options.size), entries;
  for (float& value : x) value = random.uniform();
  std::vector<int> first_in_row{0}, columns;
  std::vector<double> expected(options.size);
  for (int row = 0; row < options.size; ++row) {
    for (int around = 0; around < 27; ++around) {
      const int i = row % side + around % 3 - 1, j = row / side % side + around / 3 % 3 - 1;
      const int column = ((row / side / side + around / 9 - 1) * side + j) * side + i;
      if (i < 0 || i >= side || j < 0 || j >= side || column < 0 || column >= options.size)
        continue;
      columns.push_back(column);
      entries.push_back(random.uniform());
      expected[row] += double{entries.back()} * x[column];
    }
    first_in_row.push_back(static_cast<int>(columns.size()));
  }

  const DeviceArray device_first_in_row(first_in_row), device_columns(columns);
  const DeviceArray device_entries(entries), device_x(x);
  const DeviceArray<float> out(options.size);
  multiply<<<warpwise::blocks_for(multiply, options.block, options.size), options.block>>>(
      device_first_in_row.get(), device_columns.get(), device_entries.get(), device_x.get(),
      options.size, out.get());

  const std::vector<float> y = out.download();
  int wrong = 0;
  for (int row = 0; row < options.size; ++row) wrong += !close_to(y[row], expected[row], 1e-5);
  return finish(y, wrong);
}
