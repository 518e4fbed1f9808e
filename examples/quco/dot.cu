// The dot product of two vectors.
#include "workload.cuh"

constexpr int kThreads = 512;
constexpr int kLoads = 2;

__global__ void __launch_bounds__(kThreads) dot_plain(Array a, Array b, float* total) {
  __shared__ float warp_sums[kThreads / kWarp];
  float4 from_a[kLoads] = {};
  float4 from_b[kLoads] = {};
#pragma unroll
  for (int load = 0; load < kLoads; ++load) {
    const int column = 4 * ((blockIdx.x * kLoads + load) * kThreads + threadIdx.x);
    if (column < a.columns) {
      from_a[load] = a.load(0, column);
      from_b[load] = b.load(0, column);
    }
  }
  float sum = 0;
#pragma unroll
  for (int load = 0; load < kLoads; ++load) sum = add_products(sum, from_a[load], from_b[load]);

  sum = warpwise::warp_sum(sum);
  if (threadIdx.x % kWarp == 0) warp_sums[threadIdx.x / kWarp] = sum;
  __syncthreads();
  if (threadIdx.x >= kWarp) return;
  sum = warpwise::warp_sum(threadIdx.x < kThreads / kWarp ? warp_sums[threadIdx.x] : 0);
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

using Queues = warpwise::TileQueues<4, warpwise::Streaming<float>, warpwise::Streaming<float>>;

__global__ void __launch_bounds__(Queues::kThreads)
    dot_queued(const __grid_constant__ Queues queues, float* total) {
  auto consumer = queues.start();
  float sum = 0;
  for (auto tile : consumer) {
    auto [a, b] = tile;
    for (auto column : warpwise::block_columns<4>(tile)) {
      sum = warpwise::dot(a[column], b[column], sum);
    }
  }
  sum = consumer.sum(sum);
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

int main(int argc, char** argv) {
  const Arguments arguments = parse_arguments(argc, argv, "LENGTH", {1000003});
  const int length = arguments.size[0];
  const Data a = Data::random(1, length, 0);
  const Data b = Data::random(1, length, 1);
  const Data total(1, 1, [&](int, int) { return row_product(a, 0, b, 0); });

  float* const out = total.array().data;
  const auto plain = [&] {
    check(cudaMemset(out, 0, sizeof(float)));
    dot_plain<<<divide_up(length, 4 * kLoads * kThreads), kThreads>>>(a.array(), b.array(), out);
  };
  const auto queued = [&](const warpwise::QueueOptions& options) {
    check(cudaMemset(out, 0, sizeof(float)));
    return warpwise::launch(options, dot_queued, {a.array().queue(), b.array().queue()}, out);
  };
  return run(arguments, {{total, kVectorTiles, plain, queued}});
}
