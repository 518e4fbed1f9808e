// Atomics in shared and global memory. partitions.cu has the latency of the global ones.
//
// Strides and operands are arguments: if the compiler saw that a warp's lanes share an address, it
// would combine them into one atomic.

#include "timer.cuh"

using namespace micro;

constexpr int kSteps = 16;  // In a trip.
constexpr int kWords = 64;

// Each hop leaves its word as it is, and returns the index of the next one.

struct AddHop {
  __device__ static unsigned next(unsigned* word, unsigned zero) { return atomicAdd(word, zero); }
};

struct SwapHop {
  __device__ static unsigned next(unsigned* word, unsigned zero) {
    return atomicCAS(word, ~zero, zero);
  }
};

/// Shared memory keeps subnormal numbers, which is what the indices are as floats.
struct FloatHop {
  __device__ static unsigned next(unsigned* word, unsigned zero) {
    return __float_as_uint(atomicAdd(reinterpret_cast<float*>(word), __uint_as_float(zero)));
  }
};

template <class Hop>
__global__ void chase_shared(Timer timer) {
  __shared__ unsigned words[kWords];
  for (int i = 0; i < kWords; ++i) words[i] = (i + 1) % kWords;
  unsigned index = threadIdx.x;
  timer.unrolled<kSteps>([&](int) { index = Hop::next(words + index, timer.zero); });
  keep(index);
}

template <class Hop>
double shared_latency(long) {
  return cycles_per_trip(chase_shared<Hop>, 1) / kSteps;
}

__global__ void __launch_bounds__(kFullBlock, 1) add_shared(Timer timer, int stride) {
  __shared__ unsigned words[kFullBlock];
  words[threadIdx.x] = 0;
  unsigned sum = 0;
  unsigned* word = words + threadIdx.x * stride % kFullBlock;
  timer.unrolled<kSteps>([&](int) { sum += atomicAdd(word, threadIdx.x); });
  keep(sum);
}

double shared_throughput(long stride) {
  return kSteps * kFullBlock / cycles_per_trip(add_shared, kFullBlock, static_cast<int>(stride));
}

/// Nothing waits for the results. The threads go round `words`, which is a power of two.
template <class T>
__global__ void add_global(T* data, unsigned words, int trips) {
  unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
#pragma unroll 4
  for (int trip = 0; trip < trips; ++trip) {
    atomicAdd(data + (index & (words - 1)), static_cast<T>(threadIdx.x));
    index += gridDim.x * blockDim.x;
  }
}

template <class T>
double ops_per_ns(int blocks, int threads, unsigned words, int trips) {
  const Buffer<T> data(words);
  data.clear();
  const auto launch = [&](int count) { add_global<<<blocks, threads>>>(data.get(), words, count); };
  launch(words / (blocks * threads) + 1);  // Brings them into L2.
  finish_kernels();
  return blocks * threads / ns_per_trip(trips, launch);
}

template <class T, unsigned kCount>
double hot_words(long) {
  return ops_per_ns<T>(gpu().multiProcessorCount, 128, kCount, effort(256, 2));
}

/// The largest power of two that fits in an eighth of L2.
unsigned spread_words() { return 1U << std::ilogb(gpu().l2CacheSize / 8.0 / sizeof(unsigned)); }

double one_sm(long) {
  const unsigned words = std::min(spread_words(), 65536U);
  return ops_per_ns<unsigned>(1, kFullBlock, words, effort(8192, 32)) / clock_ghz();
}

double spread(long) {
  return ops_per_ns<unsigned>(gpu().multiProcessorCount, kFullBlock, spread_words(),
                              effort(4096, 8));
}

int main(int argc, char** argv) {
  return run(argc, argv,
             {{"shared_atomic_latency", "cycles", shared_latency<AddHop>},
              {"shared_atomic_cas_latency", "cycles", shared_latency<SwapHop>},
              {"shared_atomic_float_latency", "cycles", shared_latency<FloatHop>},
              {"shared_atomic_throughput",
               "ops/cycle/SM",
               shared_throughput,
               {0, kWarp, {0, 1, 2, 4, 32}, {0, 1}}},
              {"global_atomic_one_word", "Gops/s", hot_words<unsigned, 1>},
              {"global_atomic_one_word_float", "Gops/s", hot_words<float, 1>},
              {"global_atomic_one_line", "Gops/s", hot_words<unsigned, kLineWords>},
              {"global_atomic_one_line_float", "Gops/s", hot_words<float, kLineWords>},
              {"global_atomic_one_sm", "ops/cycle/SM", one_sm},
              {"global_atomic_spread", "Gops/s", spread}},
             wake_gpu);
}
