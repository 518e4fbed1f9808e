// A 3 x 3 binomial blur of an image that has zeros around it.
#include "workload.cuh"

constexpr int kWarps = 4;
constexpr int kThreadRows = 2;

// Four columns of a row, and their neighbours.
struct Run {
  float left;
  float4 middle;
  float right;
  bool counts = true;
};

__host__ __device__ inline float weigh(float a, float b, float c) { return a + 2 * b + c; }

// Writes `kThreadRows` rows of four columns. `read` takes rows from -1, counted from `top`.
template <typename Read>
__device__ void blur_patch(Read read, const Array& out, int top, int column) {
  float4 across[kThreadRows + 2];
#pragma unroll
  for (int row = 0; row < kThreadRows + 2; ++row) {
    const auto [left, in, right, counts] = read(row - 1);
    across[row] = {weigh(left, in.x, in.y), weigh(in.x, in.y, in.z), weigh(in.y, in.z, in.w),
                   weigh(in.z, in.w, right)};
    if (!counts) across[row] = {};
  }
#pragma unroll
  for (int row = 0; row < kThreadRows; ++row) {
    const float4 a = across[row], b = across[row + 1], c = across[row + 2];
    if (top + row >= out.rows) break;
    out.store(
        top + row, column,
        {weigh(a.x, b.x, c.x), weigh(a.y, b.y, c.y), weigh(a.z, b.z, c.z), weigh(a.w, b.w, c.w)});
  }
}

__global__ void __launch_bounds__(kWarps* kWarp) blur_plain(Array in, Array out) {
  const int column = 4 * (blockIdx.x * kWarp + threadIdx.x);
  const int top = (blockIdx.y * kWarps + threadIdx.y) * kThreadRows;
  if (column >= out.columns || top >= out.rows) return;
  // Loads from outside are moved inside and then dropped: a branch would make each wait in turn.
  const bool has_left = column > 0;
  const bool has_right = column + 4 < in.columns;
  const auto read = [&](int offset) {
    const int row = min(max(top + offset, 0), in.rows - 1);
    const float* from = &in(row, column);
    const float4 middle = in.load(row, column);
    return Run{__ldg(from - has_left) * has_left, middle, __ldg(from + 3 + has_right) * has_right,
               row == top + offset};
  };
  blur_patch(read, out, top, column);
}

constexpr int kGroup = 8;  // Threads, which share the rows of a patch.
constexpr int kJobRows = kWarps * kWarp / kGroup * kThreadRows;
using Queues = warpwise::TileQueues<kWarps, warpwise::Stencil<float, kJobRows>>;

__global__ void __launch_bounds__(Queues::kThreads)
    blur_queued(const __grid_constant__ Queues queues, Array out) {
  auto consumer = queues.start();
  const int top = threadIdx.x / kGroup * kThreadRows;
  for (auto tile : consumer) {
    const auto in = tile.get<0>();
    for (auto column : warpwise::group_columns<kGroup, 4>(tile)) {
      const auto read = [&](int offset) {
        const int row = top + offset;
        return Run{in(row, column - 1), as_float4(in(row, column)), in(row, column + 4)};
      };
      blur_patch(read, out, tile.row() + top, tile.start() + column);
    }
  }
}

int main(int argc, char** argv) {
  const Arguments arguments = parse_arguments(argc, argv, "ROWSxCOLUMNS", {1024, 1024});
  const int rows = arguments.size[0];
  const int columns = arguments.size[1];
  const Data in = Data::random(rows, columns, 0);
  const auto pixel = [&](int y, int x) {
    return y >= 0 && y < rows && x >= 0 && x < columns ? in(y, x) : 0;
  };
  const Data out(rows, columns, [&](int y, int x) {
    float sum = 0;
    for (int dy = -1; dy <= 1; ++dy) {
      for (int dx = -1; dx <= 1; ++dx) sum += (2 - dy * dy) * (2 - dx * dx) * pixel(y + dy, x + dx);
    }
    return sum;
  });

  const auto plain = [&] {
    const dim3 grid(divide_up(columns, 4 * kWarp), divide_up(rows, kWarps * kThreadRows));
    blur_plain<<<grid, dim3(kWarp, kWarps)>>>(in.array(), out.array());
  };
  const auto queued = [&](const warpwise::QueueOptions& options) {
    return warpwise::launch(options, blur_queued, {in.array().queue()}, out.array());
  };
  return run(arguments, {{out, {4 * kGroup, 256, kJobRows}, plain, queued}});
}
