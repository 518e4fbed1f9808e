#pragma once

#include "harness.cuh"

// Uncoalesced accesses, bank conflicts and exposed latency.

__global__ void transpose_direct(const float* in, float* out, int n) {
  const int x = blockIdx.x * 32 + threadIdx.x;
  for (int row = threadIdx.y; row < 32; row += 8) {
    const int y = blockIdx.y * 32 + row;
    const float value = in[y * n + x];
    out[x * n + y] = value;  // planted transpose: uncoalesced
  }
}

template <int kPadding>
__global__ void transpose_tiled(const float* in, float* out, int n) {
  __shared__ float tile[32][32 + kPadding];
  const int x = blockIdx.x * 32, y = blockIdx.y * 32;
#pragma unroll
  for (int row = 0; row < 32; row += 8) {
    tile[row + threadIdx.y][threadIdx.x] = in[(y + row + threadIdx.y) * n + x + threadIdx.x];
  }
  __syncthreads();
#pragma unroll
  for (int row = 0; row < 32; row += 8) {
    const float value = tile[threadIdx.x][row + threadIdx.y];  // planted tile: bank-conflicts
    out[(x + row + threadIdx.y) * n + y + threadIdx.x] = value;
  }
}

inline void run_transpose(void (*kernel)(const float*, float*, int)) {
  const int n = 1024;
  float *in = digits<float>(n * n), *out = zeros<float>(n * n);
  kernel<<<dim3(n / 32, n / 32), dim3(32, 8)>>>(in, out, n);
  print_checksum(out, n * n);
}
inline void transpose(bool fixed) { run_transpose(fixed ? transpose_tiled<1> : transpose_direct); }
inline void tile(bool fixed) { run_transpose(fixed ? transpose_tiled<1> : transpose_tiled<0>); }

// The fix stores the matrix by columns.
__global__ void sum_rows(const float* matrix, float* sums, int row_step, int column_step) {
  const float* row = matrix + thread_rank() * row_step;
  float sum = 0;
#pragma unroll
  for (int column = 0; column < 32; ++column) {
    sum += row[column * column_step];  // planted rows: uncoalesced
  }
  sums[thread_rank()] = sum;
}

inline void rows(bool fixed) {
  const int n = 132 * 512;
  float* matrix =
      filled<float>(n * 32, [&](int i) { return scramble(fixed ? i % n * 32 + i / n : i) % 8; });
  float* sums = zeros<float>(n);
  sum_rows<<<n / 256, 256>>>(matrix, sums, fixed ? 1 : 32, fixed ? n : 1);
  print_checksum(sums, n);
}

// One field of a structure of eight. The fix gives it an array of its own.
__global__ void weigh(const float* masses, int step, float* weights) {
  const float mass = masses[thread_rank() * step];  // planted structs: uncoalesced
  weights[thread_rank()] = 10 * mass;
}

inline void structs(bool fixed) {
  const int n = 1 << 19, step = fixed ? 1 : 8;
  float* masses = filled<float>(n * step, [&](int i) { return scramble(i / step) % 8; });
  float* weights = zeros<float>(n);
  weigh<<<n / 512, 512>>>(masses, step, weights);
  print_checksum(weights, n);
}

// Each thread keeps 16 counters in shared memory. The fix interleaves the threads' counters.
__global__ void count_digits(const unsigned* seeds, int* most, int thread_step, int digit_step) {
  __shared__ int counters[256 * 16];
  int* mine = counters + threadIdx.x * thread_step;
  for (int digit = 0; digit < 16; ++digit) mine[digit * digit_step] = 0;
  unsigned state = seeds[thread_rank()];
  for (int draw = 0; draw < 128; ++draw) {
    state = state * 1664525u + 1013904223u;
    ++mine[(state >> 28) * digit_step];  // planted counters: bank-conflicts
  }
  most[thread_rank()] = mine[0];
}

inline void counters(bool fixed) {
  const int n = 132 * 1024;
  int* most = zeros<int>(n);
  count_digits<<<n / 256, 256>>>(filled<unsigned>(n, scramble), most, fixed ? 1 : 16,
                                 fixed ? 256 : 1);
  print_checksum(most, n);
}

// Each trip waits for its own load. The fix has a batch of loads in flight.
template <typename T, int kBatch>
__global__ void sum_columns(const T* matrix, int height, int* sums) {
  const int width = gridDim.x * blockDim.x;
  const T* column = matrix + thread_rank();
  int sum = 0;
#pragma unroll 1
  for (int row = 0; row < height; row += kBatch) {
    T batch[kBatch];
#pragma unroll
    for (int k = 0; k < kBatch; ++k) {
      batch[k] = column[(row + k) * width];  // planted bytes, words: latency
    }
#pragma unroll
    for (int k = 0; k < kBatch; ++k) sum += batch[k];
  }
  sums[thread_rank()] = sum;
}

template <typename T>
void run_columns(bool fixed, int blocks, int height) {
  const int width = blocks * 256;
  int* sums = zeros<int>(width);
  const auto kernel = fixed ? sum_columns<T, 16> : sum_columns<T, 1>;
  kernel<<<blocks, 256>>>(digits<T>(width * height), height, sums);
  print_checksum(sums, width);
}
inline void bytes(bool fixed) { run_columns<unsigned char>(fixed, 132 * 8, 16); }
inline void words(bool fixed) { run_columns<int>(fixed, 132, 64); }
