// A matrix times a few vectors. `Reduce::of` turns a row's `Reduce::kVectors` products into its
// result.
#pragma once

#include "workload.cuh"

// A block has one row. A thread has `kLoads` loads of it in flight.
template <typename Reduce, int kThreads, int kLoads>
__global__ void __launch_bounds__(kThreads) thin_product_plain(Array a, Array x, float* out) {
  constexpr int kVectors = Reduce::kVectors;
  __shared__ float warp_sums[kVectors][kThreads / kWarp];
  float sums[kVectors] = {};
  for (int first = 4 * threadIdx.x; first < a.columns; first += 4 * kLoads * kThreads) {
    float4 from_a[kLoads] = {};
    float4 from_x[kLoads][kVectors] = {};
#pragma unroll
    for (int load = 0; load < kLoads; ++load) {
      const int column = first + 4 * load * kThreads;
      if (column >= a.columns) continue;
      from_a[load] = a.load(blockIdx.x, column);
#pragma unroll
      for (int v = 0; v < kVectors; ++v) from_x[load][v] = x.load(v, column);
    }
#pragma unroll
    for (int load = 0; load < kLoads; ++load) {
#pragma unroll
      for (int v = 0; v < kVectors; ++v) {
        sums[v] = add_products(sums[v], from_a[load], from_x[load][v]);
      }
    }
  }
#pragma unroll
  for (int v = 0; v < kVectors; ++v) {
    const float sum = warpwise::warp_sum(sums[v]);
    if (threadIdx.x % kWarp == 0) warp_sums[v][threadIdx.x / kWarp] = sum;
  }
  __syncthreads();
  if (threadIdx.x != 0) return;
  float products[kVectors] = {};
  for (int v = 0; v < kVectors; ++v) {
    for (const float sum : warp_sums[v]) products[v] += sum;
  }
  out[blockIdx.x] = Reduce::of(products);
}

constexpr int kConsumerWarps = 4;
constexpr int kWarpRows = 2;
constexpr int kJobRows = kConsumerWarps * kWarpRows;

template <typename Reduce>
using ThinQueues = warpwise::JobQueues<kConsumerWarps, warpwise::Streaming<float, kJobRows>,
                                       warpwise::Stationary<float, Reduce::kVectors>>;

template <typename Reduce>
__global__ void __launch_bounds__(ThinQueues<Reduce>::kThreads)
    thin_product_queued(const __grid_constant__ ThinQueues<Reduce> queues, Array out) {
  auto consumer = queues.start();
  const int top = consumer.warp() * kWarpRows;
  for (auto job : consumer) {
    float sums[kWarpRows][Reduce::kVectors] = {};
    for (auto tile : job) {
      auto [a, x] = tile;
      for (auto column : warpwise::warp_columns<4>(tile)) {
#pragma unroll
        for (int row = 0; row < kWarpRows; ++row) {
#pragma unroll
          for (int v = 0; v < Reduce::kVectors; ++v) {
            sums[row][v] = warpwise::dot(a(top + row, column), x(v, column), sums[row][v]);
          }
        }
      }
    }
#pragma unroll
    for (int row = 0; row < kWarpRows; ++row) {
#pragma unroll
      for (float& sum : sums[row]) sum = warpwise::warp_sum(sum);
      const int place = job.row() + top + row;
      if (consumer.lane() == 0 && place < out.columns) out(0, place) = Reduce::of(sums[row]);
    }
  }
}

// The numbers are those of the plain kernel.
template <typename Reduce, int kThreads, int kLoads>
int run_thin_product(int argc, char** argv) {
  const Arguments arguments = parse_arguments(argc, argv, "ROWSxCOLUMNS", {1024, 1024});
  const int rows = arguments.size[0];
  const Data a = Data::random(rows, arguments.size[1], 0);
  const Data x = Data::random(Reduce::kVectors, arguments.size[1], 1);
  const Data out(1, rows, [&](int, int row) {
    float products[Reduce::kVectors];
    for (int v = 0; v < Reduce::kVectors; ++v) products[v] = row_product(a, row, x, v);
    return Reduce::of(products);
  });

  const auto plain = [&] {
    thin_product_plain<Reduce, kThreads, kLoads>
        <<<rows, kThreads>>>(a.array(), x.array(), out.array().data);
  };
  const auto queued = [&](const warpwise::QueueOptions& options) {
    return warpwise::launch(options, thin_product_queued<Reduce>,
                            {a.array().queue(), x.array().queue()}, out.array());
  };
  return run(arguments, {{out, {128, 2048, kJobRows}, plain, queued}});
}
