// Iteration delay: a search for primes above 2^31. Each thread takes a run of 32 odd numbers. Trial
// division by the primes under 50 is cheap, and leaves 28% of them for the costly Miller-Rabin
// test.
#include "workload.cuh"

#ifndef THRESHOLD
#define THRESHOLD 32
#endif

constexpr uint32_t kFirst = (1u << 31) + 1;
constexpr int kRun = 32;

// The bases with which no composite under 2^32 passes.
__constant__ uint32_t bases[] = {2, 7, 61};

__device__ bool has_small_factor(uint32_t n) {
  constexpr uint32_t kPrimes[] = {3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47};
  bool found = false;
#pragma unroll
  for (const uint32_t prime : kPrimes) found |= n % prime == 0;
  return found;
}

// Montgomery's arithmetic modulo an odd n above 2^31, where x is held as x * 2^32.
struct Modulus {
  uint32_t n, inverse;

  __device__ explicit Modulus(uint32_t odd) : n(odd), inverse(odd) {
    for (int step = 0; step < 4; ++step) inverse *= 2 - n * inverse;
  }
  __device__ uint32_t one() const { return -n; }
  __device__ uint32_t times(uint32_t a, uint32_t b) const {
    const uint32_t high = __umulhi(a, b), excess = __umulhi(a * b * inverse, n);
    return high - excess + (high < excess ? n : 0);
  }
};

__device__ bool passes_miller_rabin(uint32_t n) {
  const Modulus modulus(n);
  const int twos = __ffs(n - 1) - 1;
  for (const uint32_t base : bases) {
    uint32_t power = modulus.one(), square = (uint64_t{base} << 32) % n;
    for (uint32_t exponent = (n - 1) >> twos; exponent != 0; exponent >>= 1) {
      if (exponent & 1) power = modulus.times(power, square);
      square = modulus.times(square, square);
    }
    if (power == modulus.one()) continue;
    for (int left = twos; power != n - modulus.one(); power = modulus.times(power, power)) {
      if (--left == 0) return false;
    }
  }
  return true;
}

// Sets a bit for each prime of the run.
__global__ void find_primes(int runs, uint32_t* masks) {
  const int run = blockIdx.x * blockDim.x + threadIdx.x;
  if (run >= runs) return;
  uint32_t mask = 0;
  WARPWISE_PREDICT(survivor, THRESHOLD);
  for (int i = 0; i < kRun; ++i) {
    const uint32_t n = kFirst + 2 * (run * kRun + i);
    if (has_small_factor(n)) continue;
    WARPWISE_RECONVERGE(survivor);
    if (passes_miller_rabin(n)) mask |= 1u << i;
  }
  masks[run] = mask;
}

// The reference is a sieve: it strikes out the multiples of every odd number up to the root.
std::vector<uint32_t> sieve(int runs) {
  std::vector<uint32_t> masks(runs, ~0u);
  const uint64_t end = kFirst + uint64_t{2} * kRun * runs;
  for (uint64_t factor = 3; factor * factor < end; factor += 2) {
    for (uint64_t n = ((kFirst + factor - 1) / factor | 1) * factor; n < end; n += 2 * factor) {
      const uint64_t index = (n - kFirst) / 2;
      masks[index / kRun] &= ~(1u << index % kRun);
    }
  }
  return masks;
}

int main(int argc, char** argv) {
  const Options options = parse_options(argc, argv, {4096, 64});
  const DeviceArray<uint32_t> out(options.size);
  find_primes<<<options.blocks_for_one_task_each(), options.block>>>(options.size, out.get());

  const std::vector<uint32_t> masks = out.download(), expected = sieve(options.size);
  int wrong = 0;
  for (int run = 0; run < options.size; ++run) wrong += masks[run] != expected[run];
  return finish(masks, wrong);
}
