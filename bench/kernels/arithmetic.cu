// Hashes, integer division and maths, for bench/machine_code.py. They are compiled and never run.
#include <cstdint>

__device__ uint32_t rotate(uint32_t x, int bits) { return x << bits | x >> (32 - bits); }

__global__ void hash_rounds(uint32_t* state, int rounds) {
  uint32_t* mine = state + 4 * (blockIdx.x * blockDim.x + threadIdx.x);
  uint32_t a = mine[0], b = mine[1], c = mine[2], d = mine[3];
  for (int round = 0; round < rounds; ++round) {
    const uint32_t mixed = rotate(a, 7) ^ rotate(a, 21) ^ rotate(a, 26);
    const uint32_t next = d + mixed + ((a & b) ^ (~a & c)) + round + 0x428a2f98;
    d = c;
    c = b + ((a & b) | (b & d) | (a & d));
    b = a;
    a = next;
  }
  mine[0] = a + b + c + d;
}

__global__ void hash_wide(const uint64_t* keys, uint64_t* out, int length) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  uint64_t hash = length;
  for (int j = 0; j < length; ++j) {
    hash = (hash ^ keys[size_t(i) * length + j]) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 33;
    hash += hash << 5;
  }
  out[i] = hash;
}

__global__ void collatz(int* steps) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  int count = 0;
  for (uint64_t x = i + 1; x != 1; ++count) x = x % 2 == 0 ? x / 2 : 3 * x + 1;
  steps[i] = count;
}

__global__ void common_divisor(const unsigned* in, unsigned* out) {
  unsigned a = in[2 * threadIdx.x], b = in[2 * threadIdx.x + 1];
  while (b != 0) {
    const unsigned rest = a % b;
    a = b;
    b = rest;
  }
  out[threadIdx.x] = a;
}

__global__ void permute_axes(const float* in, float* out, int nx, int ny, int nz) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < nx * ny * nz;
       i += gridDim.x * blockDim.x) {
    const int x = i % nx, y = i / nx % ny, z = i / nx / ny;
    out[(x * ny + y) * nz + z] = in[i];
  }
}

__global__ void n_body(const float4* bodies, float3* forces, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 me = bodies[i];
  float3 force = {};
  for (int j = 0; j < n; ++j) {
    const float4 other = bodies[j];
    const float dx = other.x - me.x, dy = other.y - me.y, dz = other.z - me.z;
    const float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 1e-6f);
    const float pull = other.w * inverse * inverse * inverse;
    force = {force.x + dx * pull, force.y + dy * pull, force.z + dz * pull};
  }
  forces[i] = force;
}

__global__ void monte_carlo(float* payoffs, float strike, float volatility, int paths) {
  uint32_t seed = blockIdx.x * blockDim.x + threadIdx.x + 1;
  const auto uniform = [&] {
    seed ^= seed << 13;
    seed ^= seed >> 17;
    seed ^= seed << 5;
    return (seed >> 8) * 0x1p-24f + 0x1p-25f;
  };
  float sum = 0;
  for (int path = 0; path < paths; ++path) {
    const float normal = sqrtf(-2 * logf(uniform())) * __cosf(6.2831853f * uniform());
    sum += fmaxf(expf(volatility * normal) - strike, 0);
  }
  payoffs[blockIdx.x * blockDim.x + threadIdx.x] = sum / paths;
}

__global__ void mandelbrot(int* counts, float step, int limit) {
  const float cx = threadIdx.x * step - 2, cy = blockIdx.x * step - 1;
  float x = 0, y = 0;
  int count = 0;
  for (; count < limit && x * x + y * y < 4; ++count) {
    const float next = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = next;
  }
  counts[blockIdx.x * blockDim.x + threadIdx.x] = count;
}

__global__ void potential(const double2* charges, double* out, int n) {
  const double x = threadIdx.x * 0.01;
  double sum = 0;
  for (int i = 0; i < n; ++i) {
    const double distance = x - charges[i].x;
    sum += charges[i].y / sqrt(distance * distance + 1);
  }
  out[threadIdx.x] = sum;
}

__global__ void logistic(const double* in, double* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = log(1 + exp(in[i]));
}

__global__ void normalise(float* data, const float* means, const float* variances, int width) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float value = (data[i] - means[i / width]) / sqrtf(variances[i / width] + 1e-5f);
  data[i] = value / (1 + __expf(-value));
}

__global__ void to_grey(const uchar4* pixels, unsigned char* grey, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const uchar4 pixel = pixels[i];
  grey[i] = min((77 * pixel.x + 150 * pixel.y + 29 * pixel.z) * pixel.w / (255 * 256), 255);
}
