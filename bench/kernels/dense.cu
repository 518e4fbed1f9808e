// Dense linear algebra and stencils, for bench/machine_code.py. They are compiled and never run.
#include <cuda_fp16.h>

__global__ void gemm_naive(const float* a, const float* b, float* c, int m, int n, int k) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m || column >= n) return;
  float sum = 0;
  for (int i = 0; i < k; ++i) sum += a[row * k + i] * b[i * n + column];
  c[row * n + column] = sum;
}

__global__ void gemm_tiled(const float* a, const float* b, float* c, int n) {
  __shared__ float left[32][32], right[32][32];
  const int x = threadIdx.x, y = threadIdx.y;
  const int row = blockIdx.y * 32 + y, column = blockIdx.x * 32 + x;
  float sum = 0;
  for (int tile = 0; tile < n; tile += 32) {
    left[y][x] = a[row * n + tile + x];
    right[y][x] = b[(tile + y) * n + column];
    __syncthreads();
    for (int i = 0; i < 32; ++i) sum += left[y][i] * right[i][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

__global__ void gemm_blocked(const float* a, const float* b, float* c, int n) {
  __shared__ float left[8][64], right[8][64];
  const int x = threadIdx.x % 16, y = threadIdx.x / 16;
  float sums[4][4] = {};
  for (int tile = 0; tile < n; tile += 8) {
    for (int part = 0; part < 2; ++part) {
      const int i = threadIdx.x + 256 * part;
      left[i % 8][i / 8] = a[(blockIdx.y * 64 + i / 8) * n + tile + i % 8];
      right[i / 64][i % 64] = b[(tile + i / 64) * n + blockIdx.x * 64 + i % 64];
    }
    __syncthreads();
    for (int k = 0; k < 8; ++k) {
      for (int i = 0; i < 16; ++i) {
        sums[i / 4][i % 4] += left[k][y * 4 + i / 4] * right[k][x * 4 + i % 4];
      }
    }
    __syncthreads();
  }
  for (int i = 0; i < 16; ++i) {
    c[(blockIdx.y * 64 + y * 4 + i / 4) * n + blockIdx.x * 64 + x * 4 + i % 4] = sums[i / 4][i % 4];
  }
}

__global__ void saxpy(float scale, const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += scale * x[i];
}

__global__ void triad(double* a, const double* b, const double* c, double scale, size_t n) {
  const size_t step = size_t{gridDim.x} * blockDim.x;
  for (size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < n; i += step) {
    a[i] = b[i] + scale * c[i];
  }
}

__global__ void transpose(const float* in, float* out, int n) {
  __shared__ float tile[32][33];
  const int x = threadIdx.x, y = threadIdx.y;
  for (int i = 0; i < 32; i += 8) {
    tile[y + i][x] = in[(blockIdx.y * 32 + y + i) * n + blockIdx.x * 32 + x];
  }
  __syncthreads();
  for (int i = 0; i < 32; i += 8) {
    out[(blockIdx.x * 32 + y + i) * n + blockIdx.y * 32 + x] = tile[x][y + i];
  }
}

__global__ void stencil_2d(const float* in, float* out, int width, int height) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  const int up = max(y - 1, 0), down = min(y + 1, height - 1);
  const float left = x > 0 ? in[y * width + x - 1] : 0;
  const float right = x + 1 < width ? in[y * width + x + 1] : 0;
  out[y * width + x] = 0.25f * (in[up * width + x] + in[down * width + x] + left + right);
}

__global__ void stencil_3d(const double* in, double* out, int nx, int ny, int nz) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x + 1, y = blockIdx.y + 1;
  if (x >= nx - 1) return;
  for (int z = 1; z < nz - 1; ++z) {
    const int i = (z * ny + y) * nx + x;
    out[i] = in[i - 1] + in[i + 1] + in[i - nx] + in[i + nx] + in[i - nx * ny] + in[i + nx * ny] -
             6 * in[i];
  }
}

__constant__ float weights[9][9];

__global__ void convolve(const float* in, float* out, int width) {
  __shared__ float tile[24][40];
  const int x = threadIdx.x, y = threadIdx.y;
  for (int i = y; i < 24; i += 16) {
    for (int j = x; j < 40; j += 32) {
      tile[i][j] = in[(blockIdx.y * 16 + i) * (width + 8) + blockIdx.x * 32 + j];
    }
  }
  __syncthreads();
  float sum = 0;
#pragma unroll
  for (int i = 0; i < 81; ++i) sum += tile[y + i / 9][x + i % 9] * weights[i / 9][i % 9];
  out[(blockIdx.y * 16 + y) * width + blockIdx.x * 32 + x] = sum;
}

__global__ void convolve_direct(const float* __restrict__ in, float* out, int width) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * 2;
  float sums[2] = {};
#pragma unroll
  for (int i = 0; i < 50; ++i) {
    const int row = i / 10, column = i / 2 % 5;
    sums[i % 2] += in[(y + i % 2 + row) * 4096 + x + column] * weights[row][column];
  }
  out[y * width + x] = sums[0];
  out[(y + 1) * width + x] = sums[1];
}

__global__ void filter_rows(const float* in, float* out, int rows, int width) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
#pragma unroll 1
  for (int row = 0; row < rows; ++row) {
    for (int i = 0; i < 9; ++i) sum += in[row * width + x + i] * weights[row][i];
  }
  out[x] = sum;
}

__global__ void dot_half(const __half2* a, const __half2* b, float* out, int n) {
  __half2 sum = __float2half2_rn(0);
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    sum = __hfma2(a[i], b[i], sum);
  }
  atomicAdd(out, __low2float(sum) + __high2float(sum));
}
