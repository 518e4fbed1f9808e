// One kernel for each way of using tile queues.
#pragma once

#include <warpwise/tile_queue.cuh>

using namespace warpwise;

using Vectors = TileQueues<8, Streaming<float>, Streaming<float>>;

__global__ void add(const __grid_constant__ Vectors queues, float* sums) {
  auto consumer = queues.start();
  for (auto tile : consumer) transform(tile, sums, [](float x, float y) { return x + y; });
}

/// Each pair of warps computes the whole product. With `odd_leave`, its second warp adds nothing.
__global__ void dot_product(const __grid_constant__ Vectors queues, float* total, bool odd_leave) {
  auto consumer = queues.start();
  float sum = 0;
  for (auto tile : consumer) {
    if (odd_leave && consumer.warp() % 2 == 1) break;
    auto [x, y] = tile;
    for (auto c : group_columns<64, 4>(tile)) sum = dot(x[c], y[c], sum);
  }
  sum = consumer.sum(sum);
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

using Mixed = TileQueues<3, Streaming<uint8_t>, Streaming<int16_t>, Stationary<double>>;

/// On matrices, of which the third is one row.
__global__ void mix(const __grid_constant__ Mixed queues, int* out, size_t pitch) {
  auto consumer = queues.start();
  for (auto tile : consumer) {
    transform(tile, out + tile.row() * pitch,
              [](uint8_t a, int16_t b, double c) { return a + b * static_cast<int>(c); });
  }
}

using Rows = JobQueues<8, Streaming<float, 8>, Stationary<float>>;

/// With `leaves`, warps 1 to 5 each leave in a different way, and write nothing.
__global__ void matvec(const __grid_constant__ Rows queues, float* y, unsigned rows, bool leaves) {
  auto consumer = queues.start();
  const int way = leaves ? consumer.warp() : 0;
  if (way == 1) return;
  for (auto job : consumer) {
    if (way == 2) break;
    if (way == 3) continue;
    float sum = 0;
    for (auto tile : job) {
      if (way == 4) return;
      if (way == 5) break;
      auto [a, x] = tile;
      for (auto c : warp_columns<4>(tile)) sum = dot(a(consumer.warp(), c), x[c], sum);
    }
    sum = warp_sum(sum);
    const unsigned row = job.row() + consumer.warp();
    if (way != 5 && consumer.lane() == 0 && row < rows) y[row] = sum;
  }
}

using Product = JobQueues<2, LeftPanel<float, 32>, RightPanel<float, 32>>;

/// A thread has 4 neighbouring columns of every eighth row.
__global__ void multiply(const __grid_constant__ Product queues, float* c, int rows, int columns) {
  auto consumer = queues.start();
  const int m = threadIdx.x / 8;
  const int n = threadIdx.x % 8 * 4;
  for (auto job : consumer) {
    Pack<float, 4> sums[4] = {};
    for (auto tile : job) {
      auto [a, b] = tile;
      for (int k : thread_columns(tile)) {
        const auto right = b(k, Span<4>{n});
        for (int i = 0; i < 4; ++i) {
          for (int j = 0; j < 4; ++j) sums[i][j] += a(m + 8 * i, k) * right[j];
        }
      }
    }
    const int column = job.column() + n;
    for (int i = 0; i < 4; ++i) {
      const int row = job.row() + m + 8 * i;
      if (row < rows) store(c + row * columns + column, sums[i], columns - column);
    }
  }
}

using SplitProduct = TileQueues<4, LeftPanel<float, 16>, TransposedPanel<float, 8>>;

/// Each tile's share of the product is added to C by itself.
__global__ void multiply_split(const __grid_constant__ SplitProduct queues, float* c, int rows,
                               int columns) {
  auto consumer = queues.start();
  const int m = threadIdx.x / 8;
  const int n = threadIdx.x % 8;
  for (auto tile : consumer) {
    auto [a, b] = tile;
    float sum = 0;
    for (auto k : thread_columns<4>(tile)) sum = dot(a(m, k), b(n, k), sum);
    const int row = tile.row() + m;
    const int column = tile.column() + n;
    if (row < rows && column < columns) atomicAdd(&c[row * columns + column], sum);
  }
}

template <class T, int kRows, int kReach, int kRowReach>
using Neighbours = TileQueues<2, Stencil<T, kRows, kReach, kRowReach>>;

/// Different for each neighbour, so that one in the wrong place shows.
__host__ __device__ inline int weight(int down, int across) { return 50 + down * 11 + across; }

template <class T, int kRows, int kReach, int kRowReach>
__global__ void blur(const __grid_constant__ Neighbours<T, kRows, kReach, kRowReach> queues,
                     int* out, int rows, int columns) {
  auto consumer = queues.start();
  for (auto tile : consumer) {
    auto [in] = tile;
    for (int c : block_columns(tile)) {
      for (int r = 0; r < kRows && static_cast<int>(tile.row()) + r < rows; ++r) {
        int sum = 0;
        for (int down = -kRowReach; down <= kRowReach; ++down) {
          for (int across = -kReach; across <= kReach; ++across) {
            sum += weight(down, across) * static_cast<int>(in(r + down, c + across));
          }
        }
        out[(tile.row() + r) * columns + tile.start() + c] = sum;
      }
    }
  }
}

using Vector = TileQueues<1, Streaming<float>>;

/// Of each tile, to be quick.
__global__ void sum_first_columns(const __grid_constant__ Vector queues, float* total) {
  auto consumer = queues.start();
  float sum = 0;
  for (auto tile : consumer) {
    if (consumer.lane() < tile.size()) sum += tile.get<0>()[consumer.lane()];
  }
  atomicAdd(total, sum);
}
