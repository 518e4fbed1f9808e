// Timing, inside a kernel and around one. A rate is the slope between a short run and a long one,
// so whatever it costs to start and to stop drops out.
#pragma once

#include "micro.cuh"

namespace micro {

__device__ unsigned kept;

/// Makes the compiler compute a value, at the price of one comparison.
template <class T>
__device__ void keep(T value) {
  unsigned bits;
  memcpy(&bits, &value, sizeof bits);
  if (bits == 0x5eed1234) kept = bits;
}

struct Span {
  long long start;
  long long stop;
};

/// A kernel's argument, which times a loop in each warp of one block.
struct Timer {
  Span* spans;
  int trips;
  unsigned zero = 0;  // The compiler cannot know it, so it cannot hoist what depends on it.

  /// The first trip is not timed. It runs the same code, which warms the caches.
  template <class Body>
  __device__ void loop(Body body) const {
    long long start = 0;
#pragma unroll 1
    for (unsigned round = zero; round < 2; ++round) {
      if (blockDim.x > kWarp) __syncthreads();
      start = clock64();
#pragma unroll 1
      for (int left = round == 0 ? 1 : trips; left > 0; --left) body();
    }
    const long long stop = clock64();
    if (threadIdx.x % kWarp == 0) spans[threadIdx.x / kWarp] = {start, stop};
  }

  /// Each trip is `kSteps` steps, so that the loop's own instructions hardly count.
  template <int kSteps, class Step>
  __device__ void unrolled(Step step) const {
    loop([&] {
#pragma unroll
      for (int i = 0; i < kSteps; ++i) step(i);
    });
  }
};

/// From the first warp's start to the last one's stop. `launch` takes a Timer.
template <class Launch>
double loop_cycles(int trips, Launch launch) {
  const Buffer<Span> spans(kFullBlock / kWarp);
  spans.clear();
  launch(Timer{spans.get(), trips});
  const std::vector<Span> warps = spans.read();
  Span whole = warps[0];
  for (const Span& warp : warps) {
    if (warp.stop == 0) continue;
    whole = {std::min(whole.start, warp.start), std::max(whole.stop, warp.stop)};
  }
  return whole.stop - whole.start;
}

/// What `cost` gains for each trip, between `trips` and three times as many.
template <class Cost>
double slope(int trips, Cost cost) {
  return typical([&] {
    const double shorter = cost(trips);
    return (cost(3 * trips) - shorter) / (2.0 * trips);
  });
}

/// Of one block of a kernel whose first parameter is a Timer.
template <class Kernel, class... Arguments>
double cycles_per_trip(Kernel kernel, int threads, Arguments... arguments) {
  return slope(effort(256, 2), [&](int trips) {
    return loop_cycles(trips, [&](Timer timer) { kernel<<<1, threads>>>(timer, arguments...); });
  });
}

/// Of one warp. The kernels' trips have `steps` and twice as many: the difference leaves out the
/// branch at the end of the loop.
template <class Kernel>
double cycles_per_step(Kernel shorter, Kernel longer, int steps) {
  return (cycles_per_trip(longer, kWarp) - cycles_per_trip(shorter, kWarp)) / steps;
}

/// Between two events, with `work` between them.
template <class Work>
double elapsed_ns(Work work) {
  cudaEvent_t start, stop;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&stop));
  check(cudaEventRecord(start));
  work();
  check(cudaEventRecord(stop));
  finish_kernels();
  float ms = 0;
  check(cudaEventElapsedTime(&ms, start, stop));
  check(cudaEventDestroy(start));
  check(cudaEventDestroy(stop));
  return ms * 1e6;
}

/// `launch` takes a number of trips.
template <class Launch>
double ns_per_trip(int trips, Launch launch) {
  return slope(trips, [&](int count) { return elapsed_ns([&] { launch(count); }); });
}

__global__ void spin(long long cycles) {
  const long long start = clock64();
  while (clock64() - start < cycles) {
  }
}

/// SM cycles in a nanosecond, as they are now. The nominal clock is only an upper limit.
inline double clock_ghz() {
  return 1 / ns_per_trip(effort(2000000, 20000), [](int cycles) { spin<<<1, 1>>>(cycles); });
}

/// An idle GPU takes a while to raise its clocks.
inline void wake_gpu() {
  if (!quick) spin<<<gpu().multiProcessorCount, kWarp>>>(500000000);
  finish_kernels();
}

}  // namespace micro
