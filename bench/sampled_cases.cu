// Launches those of bench/kernels on seeded inputs, for bench/sampled.py, which compares the
// checksums of the modes.
// Usage: sampled_cases CASE
#include <cmath>
#include <functional>
#include <map>
#include <string>

#include "../examples/support.cuh"
#include "kernels/arithmetic.cu"
#include "kernels/dense.cu"
#include "kernels/irregular.cu"

// Row r has r + 1 elements, so later blocks do more.
__global__ void triangular_product(const float* matrix, const float* x, float* y, int n) {
  float sum = 0;
  const int row = blockIdx.x;
  for (int column = threadIdx.x; column <= row; column += blockDim.x) {
    sum += matrix[size_t(row) * n + column] * x[column];
  }
  y[row * blockDim.x + threadIdx.x] = sum;
}

template <typename T>
std::vector<T> drawn(size_t count, int limit) {
  Random random(limit);
  std::vector<T> values(count);
  for (T& value : values) value = random.below(limit);
  return values;
}

using Floats = DeviceArray<float>;
using Ints = DeviceArray<int>;

// Rows whose lengths have a Pareto distribution, cut off at `longest`.
struct Rows {
  Rows(int rows, double least, int longest) : starts(offsets(rows, least, longest)) {}

  static std::vector<int> offsets(int rows, double least, int longest) {
    Random random(7);
    std::vector<int> all{0};
    while (int(all.size()) <= rows) {
      all.push_back(all.back() + std::min<double>(least / std::sqrt(random.uniform()), longest));
    }
    return all;
  }

  Ints starts;
  size_t entries = starts.download().back();
};

template <typename T>
int done(const DeviceArray<T>& result) {
  double sum = 0;
  size_t index = 0;
  for (const T value : result.download()) sum += double(value) * (index++ % 251 + 1);
  std::printf("checksum %.17g\n", sum);
  return EXIT_SUCCESS;
}

int run_transpose() {
  constexpr int kSide = 3072;
  Floats in(drawn<float>(kSide * kSide, 99)), out(kSide * kSide);
  transpose<<<dim3(kSide / 32, kSide / 32), dim3(32, 8)>>>(in.get(), out.get(), kSide);
  return done(out);
}

int run_reduce_warp() {
  constexpr int kCount = 1 << 22;
  Floats in(drawn<float>(kCount, 2)), out(1);
  reduce_warp<<<kCount / 256, 256>>>(in.get(), out.get(), kCount);
  return done(out);
}

int run_spmv() {
  constexpr int kRows = 1 << 18;
  const Rows rows(kRows, 4, 2000);
  Ints columns(drawn<int>(rows.entries, kRows));
  Floats values(drawn<float>(rows.entries, 9)), x(drawn<float>(kRows, 5)), y(kRows);
  spmv<<<kRows / 128, 128>>>(rows.starts.get(), columns.get(), values.get(), x.get(), y.get(),
                             kRows);
  return done(y);
}

int run_mandelbrot() {
  Ints counts(512 * 768);
  mandelbrot<<<512, 768>>>(counts.get(), 1.0f / 256, 200);
  return done(counts);
}

int run_bfs_level() {
  constexpr int kNodes = 1 << 18;
  const Rows rows(kNodes, 3, 64);
  std::vector<int> unseen(kNodes, -1);
  unseen[0] = 0;
  Ints edges(drawn<int>(rows.entries, kNodes)), depths(unseen), changed(1);
  for (int level = 0; level < 14; ++level) {
    bfs_level<<<kNodes / 256, 256>>>(rows.starts.get(), edges.get(), depths.get(),
                                     reinterpret_cast<bool*>(changed.get()), kNodes, level);
  }
  return done(depths);
}

int run_gemm(bool blocked) {
  const int side = blocked ? 576 : 384;
  Floats a(drawn<float>(side * side, 9)), b(drawn<float>(side * side, 7)), c(side * side);
  if (blocked) {
    gemm_blocked<<<dim3(side / 64, side / 64), 256>>>(a.get(), b.get(), c.get(), side);
  } else {
    gemm_naive<<<dim3(side / 16, side / 16), dim3(16, 16)>>>(a.get(), b.get(), c.get(), side, side,
                                                             side);
  }
  return done(c);
}

int run_triad() {
  constexpr size_t kCount = 1 << 23;
  DeviceArray<double> a(kCount), b(drawn<double>(kCount, 9)), c(drawn<double>(kCount, 7));
  triad<<<1056, 256>>>(a.get(), b.get(), c.get(), 3, kCount);
  return done(a);
}

int run_scan_block() {
  constexpr int kBlocks = 4096, kBlock = 256;
  Ints data(drawn<int>(kBlocks * kBlock, 9));
  scan_block<<<kBlocks, kBlock, kBlock * sizeof(int)>>>(data.get(), kBlock);
  return done(data);
}

int run_stencil_2d() {
  constexpr int kSide = 128;
  Floats a(drawn<float>(kSide * kSide, 99)), b(kSide * kSide);
  for (int step = 0; step < 300; ++step) {
    stencil_2d<<<dim3(kSide / 32, kSide / 8), dim3(32, 8)>>>(
        (step % 2 ? b : a).get(), (step % 2 ? a : b).get(), kSide, kSide);
  }
  return done(a);
}

int run_histogram() {
  constexpr int kWords = 1 << 22;
  DeviceArray<unsigned> words(drawn<unsigned>(kWords, INT32_MAX)), bins(256);
  histogram<<<2048, 256>>>(words.get(), bins.get(), kWords);
  return done(bins);
}

int run_binary_search() {
  constexpr int kSorted = 1 << 20, kKeys = 1 << 18;
  std::vector<long long> rising(kSorted);
  for (int i = 0; i < kSorted; ++i) rising[i] = 3 * i;
  DeviceArray<long long> sorted(rising), keys(drawn<long long>(kKeys, 3 * kSorted));
  Ints found(kKeys);
  binary_search<<<kKeys / 256, 256>>>(sorted.get(), keys.get(), found.get(), kSorted);
  return done(found);
}

int run_collatz() {
  Ints steps(1 << 17);
  collatz<<<1024, 128>>>(steps.get());
  return done(steps);
}

int run_convolve() {
  constexpr int kSide = 1024;
  Floats in(drawn<float>((kSide + 8) * (kSide + 8), 99)), out(kSide * kSide);
  check(cudaMemcpyToSymbol(weights, drawn<float>(81, 5).data(), sizeof weights));
  convolve<<<dim3(kSide / 32, kSide / 16), dim3(32, 16)>>>(in.get(), out.get(), kSide);
  return done(out);
}

int run_stencil_3d() {
  constexpr int kX = 514, kY = 258, kZ = 34;
  DeviceArray<double> in(drawn<double>(kX * kY * kZ, 99)), out(kX * kY * kZ);
  stencil_3d<<<dim3(4, kY - 2), 128>>>(in.get(), out.get(), kX, kY, kZ);
  return done(out);
}

int run_triangular() {
  constexpr int kSide = 5120;
  Floats matrix(drawn<float>(kSide * kSide, 9)), x(drawn<float>(kSide, 5)), y(kSide * 128);
  triangular_product<<<kSide, 128>>>(matrix.get(), x.get(), y.get(), kSide);
  return done(y);
}

int run_permute_axes() {
  constexpr int kSide = 128, kCount = kSide * kSide * kSide;
  Floats in(drawn<float>(kCount, 99)), out(kCount);
  permute_axes<<<2048, 256>>>(in.get(), out.get(), kSide, kSide, kSide);
  return done(out);
}

int run_normalise() {
  constexpr int kRows = 256, kWidth = 512;
  Floats data(drawn<float>(kRows * kWidth, 9)), means(drawn<float>(kRows, 3));
  Floats variances(std::vector<float>(kRows, 2));
  for (int pass = 0; pass < 24; ++pass) {
    normalise<<<kRows * kWidth / 256, 256>>>(data.get(), means.get(), variances.get(), kWidth);
  }
  return done(data);
}

int main(int argc, char** argv) {
  const std::map<std::string, std::function<int()>> cases = {
      {"bfs_level", run_bfs_level},
      {"binary_search", run_binary_search},
      {"collatz", run_collatz},
      {"convolve", run_convolve},
      {"gemm_blocked", [] { return run_gemm(true); }},
      {"gemm_naive", [] { return run_gemm(false); }},
      {"histogram", run_histogram},
      {"mandelbrot", run_mandelbrot},
      {"normalise", run_normalise},
      {"permute_axes", run_permute_axes},
      {"reduce_warp", run_reduce_warp},
      {"scan_block", run_scan_block},
      {"spmv", run_spmv},
      {"stencil_2d", run_stencil_2d},
      {"stencil_3d", run_stencil_3d},
      {"transpose", run_transpose},
      {"triad", run_triad},
      {"triangular", run_triangular},
  };
  if (argc == 2 && cases.count(argv[1]) != 0) return cases.at(argv[1])();
  std::fprintf(stderr, "Usage: sampled_cases CASE, which is one of");
  for (const auto& each : cases) std::fprintf(stderr, " %s", each.first.c_str());
  std::fprintf(stderr, "\n");
  return EXIT_FAILURE;
}
