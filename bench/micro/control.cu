// Barriers, fences, branches and the clock.

#include "timer.cuh"

using namespace micro;

/// Reads the clock once `value` has arrived. The value is never all ones.
__device__ unsigned clock_after(unsigned value) {
  unsigned now = 0;
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, -1; @p mov.u32 %0, %%clock; }"
               : "+r"(now)
               : "r"(value)
               : "memory");
  return now;
}

enum class Event { kNothing, kBarrier, kBlockFence, kDeviceFence, kStoreAndFence };

/// A warp runs on past a barrier until it next touches memory. So both readings of the clock wait
/// for a load from shared memory, whose time is then taken off.
template <Event kEvent>
__global__ void time_event(unsigned* stored, int samples, unsigned* cycles) {
  __shared__ volatile unsigned word;
  word = 0;
#pragma unroll 1
  for (int sample = 0; sample < samples; ++sample) {
    if (kEvent >= Event::kDeviceFence) asm volatile("fence.acq_rel.gpu;" ::: "memory");
    if (kEvent == Event::kStoreAndFence) stored[threadIdx.x] = sample;
    __syncthreads();
    const unsigned start = clock_after(word);
    if (kEvent == Event::kBarrier) __syncthreads();
    if (kEvent == Event::kBlockFence) asm volatile("fence.acq_rel.cta;" ::: "memory");
    if (kEvent >= Event::kDeviceFence) asm volatile("fence.acq_rel.gpu;" ::: "memory");
    const unsigned stop = clock_after(word);
    if (threadIdx.x == 0) cycles[sample] = stop - start;
  }
}

template <Event kEvent>
double gross_cycles(int warps) {
  const int samples = effort(1001, 9);
  const Buffer<unsigned> stored(kFullBlock);
  const Buffer<unsigned> cycles(samples);
  time_event<kEvent><<<1, warps * kWarp>>>(stored.get(), samples, cycles.get());
  const std::vector<unsigned> values = cycles.read();
  return quantile({values.begin(), values.end()}, 0.5);
}

template <Event kEvent>
double net_cycles(long warps) {
  return gross_cycles<kEvent>(warps) - gross_cycles<Event::kNothing>(warps);
}

constexpr int kSteps = 32;  // In a trip.

__global__ void repeat_barrier(Timer timer) {
  timer.unrolled<kSteps>([](int) { asm volatile("bar.sync 0;" ::: "memory"); });
}

double barrier_loop(long warps) { return cycles_per_trip(repeat_barrier, warps * kWarp) / kSteps; }

__global__ void repeat_clock(Timer timer) {
  long long stamps[kSteps];
  timer.unrolled<kSteps>([&](int i) { stamps[i] = clock64(); });
#pragma unroll
  for (const long long stamp : stamps) keep(stamp >> (threadIdx.x + 1));
}

double clock_read(long) { return cycles_per_trip(repeat_clock, kWarp) / kSteps; }

__global__ void repeat_branch(Timer timer) {
  unsigned x = threadIdx.x;
  timer.loop([&] { asm volatile("mad.lo.u32 %0, %0, %0, %0;" : "+r"(x)); });
  keep(x);
}

double loop_trip(long) { return cycles_per_trip(repeat_branch, kWarp); }

/// Each side is a loop of one trip, which the compiler cannot turn into predicated code.
__global__ void take_sides(Timer timer, unsigned first_side_lanes) {
  unsigned x = threadIdx.x;
  timer.loop([&] {
    unsigned left = timer.zero;
    if (threadIdx.x < first_side_lanes + (x & timer.zero)) {
#pragma unroll 1
      do asm volatile("mad.lo.u32 %0, %0, %0, %0;" : "+r"(x));
      while (left-- != 0);
    } else {
#pragma unroll 1
      do asm volatile("shf.l.wrap.b32 %0, %0, %0, 7;" : "+r"(x));
      while (left-- != 0);
    }
    __syncwarp();
  });
  keep(x);
}

double branch_sides(long lanes) {
  return cycles_per_trip(take_sides, kWarp, static_cast<unsigned>(lanes));
}

/// Two blocks take turns to raise a flag that the other waits for.
__global__ void pass_flag(unsigned* flags, unsigned trips) {
  unsigned* mine = flags + blockIdx.x * kLineWords;
  unsigned* theirs = flags + (1 - blockIdx.x) * kLineWords;
#pragma unroll 1
  for (unsigned trip = 1; trip <= trips; ++trip) {
    unsigned seen;
    do asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(seen) : "l"(theirs) : "memory");
    while (seen < trip - 1 + blockIdx.x);
    asm volatile("st.release.gpu.u32 [%0], %1;" ::"l"(mine), "r"(trip) : "memory");
  }
}

double flag_round_trip(long) {
  const Buffer<unsigned> flags(2 * kLineWords);
  return clock_ghz() * ns_per_trip(effort(1024, 8), [&](int trips) {
           flags.clear();
           pass_flag<<<2, 1>>>(flags.get(), trips);
         });
}

int main(int argc, char** argv) {
  const Points warps{1, kFullBlock / kWarp, {1, 2, 4, 8, 16, 32}, {1, 4, 16, 32}};
  const Points few_warps{warps.least, warps.most, {1, 4, 32}, {1, 32}};
  return run(argc, argv,
             {{"syncthreads", "cycles", net_cycles<Event::kBarrier>, warps},
              {"syncthreads_loop", "cycles", barrier_loop, warps},
              {"fence_block", "cycles", net_cycles<Event::kBlockFence>, few_warps},
              {"fence_device", "cycles", net_cycles<Event::kDeviceFence>, few_warps},
              {"fence_device_after_store", "cycles", net_cycles<Event::kStoreAndFence>, few_warps},
              {"flag_round_trip", "cycles", flag_round_trip},
              {"clock_read", "cycles", clock_read},
              {"loop_trip", "cycles", loop_trip},
              {"branch_sides", "cycles", branch_sides, {0, kWarp, {0, 16, 32}, {0, 16, 32}}}},
             wake_gpu);
}
