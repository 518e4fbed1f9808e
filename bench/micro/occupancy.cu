// DRAM bandwidth against the threads resident on each SM. A thread handles one double and ends, so
// the curve shows the latency of memory and the time that it takes to replace a block.

#include "stream.cuh"

using namespace micro;

// Each kernel has its inputs one after another, `apart` elements from each other.

struct Init {
  static constexpr int kReads = 0, kWrites = 1;
  __device__ static void apply(double* out, const double*, size_t) { *out = 0.5; }
};

struct Read {
  static constexpr int kReads = 1, kWrites = 0;
  __device__ static void apply(double* out, const double* in, size_t) {
    if (__ldg(in) == -7.25) *out = 0;
  }
};

struct Scale {
  static constexpr int kReads = 1, kWrites = 1;
  __device__ static void apply(double* out, const double* in, size_t) { *out = 3 * __ldg(in); }
};

struct Triad {
  static constexpr int kReads = 3, kWrites = 1;
  __device__ static void apply(double* out, const double* in, size_t apart) {
    *out = __ldg(in) * __ldg(in + apart) + __ldg(in + 2 * apart);
  }
};

template <int kRadius>
struct Stencil {
  static constexpr int kReads = 1, kWrites = 1;
  __device__ static void apply(double* out, const double* in, size_t) {
    double sum = 0;
#pragma unroll
    for (int i = -kRadius; i <= kRadius; ++i) sum += (i + 0.5) * __ldg(in + i);
    *out = sum;
  }
};

template <class Work>
__global__ void elementwise(double* out, const double* in, size_t apart, size_t count) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) Work::apply(out + index, in + index, apart);
}

/// The unused shared memory that leaves room for only so many blocks on an SM, or -1.
template <class Kernel>
int ballast_for(Kernel kernel, int threads, int blocks) {
  const int most = gpu().sharedMemPerBlockOptin;
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most));
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout, 5));
  for (int bytes = 0; bytes <= most; bytes += 512) {
    int resident = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel, threads, bytes));
    if (resident <= blocks) return resident == blocks ? bytes : -1;
  }
  return -1;
}

template <class Work>
double bandwidth(long threads_per_sm) {
  const int blocks_per_sm = threads_per_sm < 128 ? 1 : 2;
  const int threads = threads_per_sm / blocks_per_sm;
  const int ballast = ballast_for(elementwise<Work>, threads, blocks_per_sm);
  if (ballast < 0) return kUnavailable;

  const int sms = gpu().multiProcessorCount;
  const long wave = static_cast<long>(sms) * blocks_per_sm * threads;
  const int waves = std::max(4L, effort(16 * kMiB, 1024 * sms) / wave);
  constexpr long kMargin = 512;  // For the stencils, and a multiple of every alignment.
  const long apart = (4 * waves * wave / kMargin + 2) * kMargin;  // Holds a short and a long run.
  const Buffer<double> in(Work::kReads * apart + kMargin);
  const Buffer<double> out(Work::kWrites == 0 ? 1 : apart);
  const Stream<Work::kReads, Work::kWrites> fills_l2(sms, 2.0 * gpu().l2CacheSize);
  if (!quick) in.clear();

  const double ns = ns_per_trip(waves, [&](int count) {
    const long first = count == waves ? 0 : (waves * wave / kMargin + 1) * kMargin;
    elementwise<Work><<<count * sms * blocks_per_sm, threads, ballast>>>(
        out.get() + first * Work::kWrites, in.get() + kMargin + first * (Work::kReads > 0), apart,
        count * wave);
  });
  return (Work::kReads + Work::kWrites) * wave * sizeof(double) / ns;
}

int main(int argc, char** argv) {
  const Points threads{
      1, 2048, {32, 64, 128, 256, 384, 512, 768, 1024, 1280, 1536, 1792, 2048}, {256}};
  return run(argc, argv,
             {{"stream_init", "GB/s", bandwidth<Init>, threads},
              {"stream_read", "GB/s", bandwidth<Read>, threads},
              {"stream_scale", "GB/s", bandwidth<Scale>, threads},
              {"stream_triad", "GB/s", bandwidth<Triad>, threads},
              {"stream_3pt", "GB/s", bandwidth<Stencil<1>>, threads},
              {"stream_5pt", "GB/s", bandwidth<Stencil<2>>, threads}},
             wake_gpu);
}
