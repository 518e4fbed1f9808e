// The bandwidth of one SM's shared memory, L1 and constant cache, and what strides do to it.

#include "timer.cuh"

using namespace micro;

constexpr int kLoads = 8;  // In a trip.
constexpr int kMaxStride = 64;
constexpr int kBytes = 40 * kKiB;  // Holds the widest loads at the longest stride.

__device__ unsigned fold(unsigned value) { return value; }
__device__ unsigned fold(uint2 value) { return value.x ^ value.y; }
__device__ unsigned fold(uint4 value) { return value.x ^ value.y ^ value.z ^ value.w; }

/// The address moves by a zero in each trip, so the loads stay in the loop. The loads of a trip lie
/// too far apart to be merged.
template <class T>
__device__ void load_rows(const Timer& timer, const T* data, int lane_offset) {
  const T* element = data + lane_offset;
  const unsigned drift = timer.zero & threadIdx.x;
  unsigned sum = 0;
  timer.loop([&] {
    T values[kLoads];
#pragma unroll
    for (int i = 0; i < kLoads; ++i) values[i] = element[i * kWarp];
#pragma unroll
    for (int i = 0; i < kLoads; ++i) sum ^= fold(values[i]);
    element += drift;
  });
  keep(sum);
}

template <class T>
__global__ void __launch_bounds__(kFullBlock, 1) load_shared(Timer timer, int stride) {
  __shared__ T data[kBytes / sizeof(T)];
  data[threadIdx.x] = T{};
  load_rows(timer, data, threadIdx.x % kWarp * stride);
}

template <class T>
__global__ void __launch_bounds__(kFullBlock, 1)
    load_global(Timer timer, const T* data, int stride) {
  load_rows(timer, data, threadIdx.x % kWarp * stride);
}

__constant__ unsigned constants[kLoads * kWarp];

__global__ void __launch_bounds__(kFullBlock, 1) load_constant(Timer timer, int addresses) {
  load_rows(timer, constants, threadIdx.x % kWarp % addresses);
}

/// Of the SM, for each warp's load.
template <class Kernel, class... Arguments>
double cycles_per_load(Kernel kernel, Arguments... arguments) {
  const double cycles = slope(effort(256, 8), [&](int trips) {
    return loop_cycles(trips, [&](Timer timer) { kernel<<<1, kFullBlock>>>(timer, arguments...); });
  });
  return cycles / (kLoads * kFullBlock / kWarp);
}

template <class T>
double shared_stride(long stride) {
  return cycles_per_load(load_shared<T>, static_cast<int>(stride));
}

template <class T>
double l1_stride(long stride) {
  const Buffer<T> data(kBytes / sizeof(T));
  return cycles_per_load(load_global<T>, data.get(), static_cast<int>(stride));
}

template <double (*kCycles)(long)>
double bandwidth(long) {
  return kWarp * sizeof(uint4) / kCycles(1);
}

double constant_addresses(long count) {
  return cycles_per_load(load_constant, static_cast<int>(count));
}

int main(int argc, char** argv) {
  const Points strides{
      0, kMaxStride, {0, 1, 2, 3, 4, 6, 8, 12, 16, 17, 24, 32, 33, 64}, {1, 2, 32}};
  return run(argc, argv,
             {{"shared_bandwidth", "B/cycle/SM", bandwidth<shared_stride<uint4>>},
              {"l1_bandwidth", "B/cycle/SM", bandwidth<l1_stride<uint4>>},
              {"shared_stride_4", "cycles", shared_stride<unsigned>, strides},
              {"shared_stride_8", "cycles", shared_stride<uint2>, strides},
              {"shared_stride_16", "cycles", shared_stride<uint4>, strides},
              {"l1_stride_4", "cycles", l1_stride<unsigned>, strides},
              {"l1_stride_8", "cycles", l1_stride<uint2>, strides},
              {"l1_stride_16", "cycles", l1_stride<uint4>, strides},
              {"constant_addresses",
               "cycles",
               constant_addresses,
               {1, kWarp, {1, 2, 4, 8, 16, 32}, {1, 32}}}},
             wake_gpu);
}
