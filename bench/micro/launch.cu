// What it takes to start a kernel, a block and a copy.

#include "timer.cuh"

using namespace micro;

__global__ void nothing() {}

/// Keeps the GPU busy while the host queues what follows, so the host's pace does not count.
void hold_gpu() { spin<<<1, 1>>>(effort(20000000, 400000)); }

double event_pair(long) {
  return typical([] { return elapsed_ns([] {}); }) / 1e3;
}

double empty_kernel(long) {
  return typical([] { return elapsed_ns([] { nothing<<<1, 1>>>(); }); }) / 1e3;
}

__global__ void stamp(Span* span) {
  long long start, stop;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(stop));
  *span = {start, stop};
}

/// From the end of one queued kernel to the start of the next. The mean sees past the timer's tick.
double kernel_gap(long) {
  const int kernels = effort(256, 16);
  const Buffer<Span> spans(kernels);
  return typical([&] {
    hold_gpu();
    for (int i = 0; i < kernels; ++i) stamp<<<1, 1>>>(spans.get() + i);
    const std::vector<Span> times = spans.read();
    double ns = 0;
    for (int i = 1; i < kernels; ++i) ns += times[i].start - times[i - 1].stop;
    return ns / (kernels - 1) / 1e3;
  });
}

/// With nothing to hold the GPU, the slower of the host and the GPU sets the pace.
double launch_period(long) {
  return ns_per_trip(effort(1000, 8),
                     [](int kernels) {
                       for (int i = 0; i < kernels; ++i) nothing<<<1, 1>>>();
                     }) /
         1e3;
}

__global__ void scale(double* out, const double* in, int count) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) out[index] = 3 * in[index];
}

double small_kernels(long count) {
  const Buffer<double> in(count), out(count);
  const auto launch = [&](int kernels) {
    for (int i = 0; i < kernels; ++i) {
      scale<<<(count + kWarp - 1) / kWarp, kWarp>>>(out.get(), in.get(), count);
    }
  };
  launch(1);
  finish_kernels();
  return 2 * count * sizeof(double) / ns_per_trip(effort(500, 2), launch);
}

/// Of empty blocks.
double cycles_per_wave(int blocks, int warps, int shared_bytes) {
  check(cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
  return clock_ghz() * ns_per_trip(effort(512, 4), [&](int waves) {
           nothing<<<waves * blocks, warps * kWarp, shared_bytes>>>();
         });
}

double block_rate(long) {
  const int blocks = gpu().multiProcessorCount * gpu().maxBlocksPerMultiProcessor;
  return blocks / cycles_per_wave(blocks, 1, 0);
}

/// Each block takes all the shared memory that it may, so the next must wait for it.
double block_turnaround(long warps) {
  if (2 * gpu().sharedMemPerBlockOptin <= gpu().sharedMemPerMultiprocessor) return kUnavailable;
  return cycles_per_wave(gpu().multiProcessorCount, warps, gpu().sharedMemPerBlockOptin);
}

/// From pinned memory.
double copy_ns(long bytes) {
  void* host = nullptr;
  check(cudaMallocHost(&host, bytes));
  const Buffer<char> device(bytes);
  const double ns = ns_per_trip(effort(8, 1), [&](int copies) {
    for (int i = 0; i < copies; ++i) {
      check(cudaMemcpyAsync(device.get(), host, bytes, cudaMemcpyHostToDevice));
    }
  });
  check(cudaFreeHost(host));
  return ns;
}

double copy_bandwidth(long) {
  const long bytes = effort(32 * kMiB, kMiB);
  return bytes / (copy_ns(2 * bytes) - copy_ns(bytes));
}

int main(int argc, char** argv) {
  return run(argc, argv,
             {{"event_pair", "us", event_pair},
              {"empty_kernel", "us", empty_kernel},
              {"kernel_gap", "us", kernel_gap},
              {"launch_period", "us", launch_period},
              {"small_kernels", "GB/s", small_kernels, {1, kMiB, {4096, 65536, kMiB}, {4096}}},
              {"block_rate", "blocks/cycle", block_rate},
              {"block_turnaround", "cycles", block_turnaround, {1, 32, {1, 8, 32}, {1, 32}}},
              {"copy_time",
               "us",
               [](long bytes) { return copy_ns(bytes) / 1e3; },
               {1, 1024 * kMiB, {4, 4096, kMiB}, {4}}},
              {"copy_bandwidth", "GB/s", copy_bandwidth}},
             wake_gpu);
}
