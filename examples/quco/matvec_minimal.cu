// y = A x, pipelined through tile queues. Run it with `warpwise run matvec_minimal.cu`.

#include <cstdio>
#include <warpwise/tile_queue.cuh>

using namespace warpwise;

// A job is 8 rows of A, one for each consumer warp. All jobs read the same x.
using Queues = JobQueues<8, Streaming<float, 8>, Stationary<float>>;

__global__ void matvec(const __grid_constant__ Queues queues, float* y, unsigned rows) {
  auto consumer = queues.start();
  for (auto job : consumer) {
    float sum = 0;
    for (auto tile : job) {
      auto [a, x] = tile;
      for (auto c : warp_columns<4>(tile)) sum = dot(a(consumer.warp(), c), x[c], sum);
    }
    sum = warp_sum(sum);
    const unsigned row = job.row() + consumer.warp();
    if (consumer.lane() == 0 && row < rows) y[row] = sum;
  }
}

int main() {
  const int rows = 1001, columns = 1500;
  float *a, *x, *y;
  cudaMallocManaged(&a, rows * columns * sizeof(float));
  cudaMallocManaged(&x, columns * sizeof(float));
  cudaMallocManaged(&y, rows * sizeof(float));
  for (int i = 0; i < rows * columns; ++i) a[i] = i % 7;
  for (int i = 0; i < columns; ++i) x[i] = i % 5;

  const auto launched = launch(matvec, {{a, rows, columns}, {x, columns}}, y, rows);
  if (!launched) std::puts(launched.message.c_str());

  bool right = launched && cudaDeviceSynchronize() == cudaSuccess;
  for (int row = 0; right && row < rows; ++row) {
    float sum = 0;
    for (int i = 0; i < columns; ++i) sum += a[row * columns + i] * x[i];
    right = y[row] == sum;
  }
  std::puts(right ? "PASS" : "FAIL");
  return right ? 0 : 1;
}
