// C = f(A B), where B is stored transposed, as a layer's weights are. `Activation::of` is f.
#pragma once

#include "workload.cuh"

constexpr int kSide = 32;  // Of a block of C.
constexpr int kThreadColumns = 4;
constexpr int kThreadsAcross = kSide / kThreadColumns;

// A thread's elements of a block of C. They are spread out, so that neighbouring lanes read
// neighbouring rows of A and B.
template <int kRows>
class Patch {
 public:
  static constexpr int kThreadsDown = kSide / kRows;
  static constexpr int kThreads = kThreadsAcross * kThreadsDown;

  // Both functions give the next four elements of a row.
  template <typename RowOfA, typename RowOfB>
  __device__ void add(RowOfA row_of_a, RowOfB row_of_b) {
    float4 from_b[kThreadColumns];
#pragma unroll
    for (int j = 0; j < kThreadColumns; ++j) from_b[j] = row_of_b(column(j));
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      const float4 from_a = row_of_a(row(i));
#pragma unroll
      for (int j = 0; j < kThreadColumns; ++j) {
        sums_[i][j] = add_products(sums_[i][j], from_a, from_b[j]);
      }
    }
  }

  template <typename Activation>
  __device__ void store(const Array& c, int top, int left) const {
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
#pragma unroll
      for (int j = 0; j < kThreadColumns; ++j) {
        if (top + row(i) < c.rows && left + column(j) < c.columns) {
          c(top + row(i), left + column(j)) = Activation::of(sums_[i][j]);
        }
      }
    }
  }

 private:
  __device__ static int row(int i) { return threadIdx.x / kThreadsAcross + i * kThreadsDown; }
  __device__ static int column(int j) { return threadIdx.x % kThreadsAcross + j * kThreadsAcross; }

  float sums_[kRows][kThreadColumns] = {};
};

// Two buffers in shared memory. The next tiles wait in registers while these are multiplied.
template <typename Activation, int kRows>
__global__ void __launch_bounds__(Patch<kRows>::kThreads) product_plain(Array a, Array b, Array c) {
  constexpr int kDepth = 32;
  constexpr int kParts = kDepth / 4;
  constexpr int kRowStep = Patch<kRows>::kThreads / kParts;
  constexpr int kLoads = kSide / kRowStep;
  __shared__ float4 tile_a[2][kSide][kParts + 1];
  __shared__ float4 tile_b[2][kSide][kParts + 1];
  const int top = blockIdx.y * kSide;
  const int left = blockIdx.x * kSide;
  const int first_row = threadIdx.x / kParts;
  const int part = threadIdx.x % kParts;

  float4 next_a[kLoads];
  float4 next_b[kLoads];
  const auto fetch = [&](int start) {
    const int column = start + 4 * part;
#pragma unroll
    for (int load = 0; load < kLoads; ++load) {
      const int row = first_row + load * kRowStep;
      next_a[load] = column < a.columns ? a.load(min(top + row, a.rows - 1), column) : float4{};
      next_b[load] = column < a.columns ? b.load(min(left + row, b.rows - 1), column) : float4{};
    }
  };

  Patch<kRows> patch;
  fetch(0);
  for (int start = 0, buffer = 0; start < a.columns; start += kDepth, buffer ^= 1) {
#pragma unroll
    for (int load = 0; load < kLoads; ++load) {
      tile_a[buffer][first_row + load * kRowStep][part] = next_a[load];
      tile_b[buffer][first_row + load * kRowStep][part] = next_b[load];
    }
    __syncthreads();
    fetch(start + kDepth);
#pragma unroll
    for (int k = 0; k < kParts; ++k) {
      patch.add([&](int row) { return tile_a[buffer][row][k]; },
                [&](int row) { return tile_b[buffer][row][k]; });
    }
  }
  patch.template store<Activation>(c, top, left);
}

template <int kRows>
using ProductQueues =
    warpwise::JobQueues<Patch<kRows>::kThreads / kWarp, warpwise::LeftPanel<float, kSide>,
                        warpwise::TransposedPanel<float, kSide>>;

template <typename Activation, int kRows>
__global__ void __launch_bounds__(ProductQueues<kRows>::kThreads)
    product_queued(const __grid_constant__ ProductQueues<kRows> queues, Array c) {
  constexpr int kUnrolled = 16;
  auto consumer = queues.start();
  for (auto job : consumer) {
    Patch<kRows> patch;
    for (auto tile : job) {
      const auto a = tile.template get<0>();
      const auto b = tile.template get<1>();
      for (const int first : warpwise::thread_columns<kUnrolled>(tile)) {
#pragma unroll
        for (int k = 0; k < kUnrolled; k += 4) {
          const warpwise::Span<4> columns{first + k};
          patch.add([&](int row) { return as_float4(a(row, columns)); },
                    [&](int row) { return as_float4(b(row, columns)); });
        }
      }
    }
    patch.template store<Activation>(c, job.row(), job.column());
  }
}

template <typename Activation, int kRows>
Layer product_layer(const Data& a, const Data& b, const Data& c, dim3 grid) {
  const auto plain = [&a, &b, &c, grid] {
    product_plain<Activation, kRows>
        <<<grid, Patch<kRows>::kThreads>>>(a.array(), b.array(), c.array());
  };
  const auto queued = [&a, &b, &c](const warpwise::QueueOptions& options) {
    return warpwise::launch(options, product_queued<Activation, kRows>,
                            {a.array().queue(), b.array().queue()}, c.array());
  };
  return {c, {32, 256, kSide}, plain, queued};
}

// With few blocks, both kernels give a thread less, so that every scheduler has a warp.
template <typename Activation>
Layer product_layer(const Data& a, const Data& b, const Data& c) {
  const dim3 grid(divide_up(c.array().columns, kSide), divide_up(c.array().rows, kSide));
  return grid.x * grid.y <= gpu_table().sm_count ? product_layer<Activation, 2>(a, b, c, grid)
                                                 : product_layer<Activation, 4>(a, b, c, grid);
}

template <typename Activation>
Data expected_product(const Data& a, const Data& b) {
  return Data(a.array().rows, b.array().rows,
              [&](int row, int column) { return Activation::of(row_product(a, row, b, column)); });
}
