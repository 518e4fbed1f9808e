// Single operations on an mbarrier, and the proxy fences.

#include "async.cuh"

using namespace micro;

constexpr unsigned kMostArrivals = (1 << 20) - 1;

/// A warp issues in order, so the clock is read once `value` is there. `zero` is 0.
__device__ long long now_after(unsigned value, unsigned zero) {
  unsigned nothing;
  asm volatile("and.b32 %0, %1, %2;" : "=r"(nothing) : "r"(value), "r"(zero) : "memory");
  return now() + nothing;
}

enum class Event {
  kNothing,
  kInit,
  kArrive,
  kArriveExpecting,
  kWaitFinished,
  kWaitUnfinished,
  kFence,
  kSharedFence
};

/// Returns the event's result, if it has one. No phase of the barrier ever ends.
template <Event kEvent>
__device__ unsigned happen(Barrier barrier) {
  if (kEvent == Event::kArrive) return barrier.arrive();
  if (kEvent == Event::kArriveExpecting) return barrier.arrive_expecting(16);
  if (kEvent == Event::kWaitFinished) return barrier.try_wait(1);
  if (kEvent == Event::kWaitUnfinished) return barrier.try_wait(0);
  if (kEvent == Event::kInit) Barrier{barrier.address + 8}.init(1);
  if (kEvent == Event::kFence) ASM_SINCE_SM_90("fence.proxy.async;" ::: "memory");
  if (kEvent == Event::kSharedFence) ASM_SINCE_SM_90("fence.proxy.async.shared::cta;" ::: "memory");
  return 0;
}

template <Event kEvent>
__global__ void time_event(unsigned zero, int samples, long long* cycles) {
  constexpr bool kHasResult = kEvent >= Event::kArrive && kEvent <= Event::kWaitUnfinished;
  __shared__ unsigned long long storage[2];
  __shared__ volatile unsigned word;
  word = 0;
  // The clock keeps the compiler from working the address out again in the timed part.
  const Barrier barrier{shared_address(storage) + (static_cast<unsigned>(now()) & zero)};
  if (threadIdx.x == 0) barrier.init(kMostArrivals);
#pragma unroll 1
  for (int sample = 0; sample < samples; ++sample) {
    // A fence takes longer if there has been a store since the last.
    asm volatile("fence.acq_rel.gpu;" ::: "memory");
    __syncthreads();
    const long long start = now_after(word, zero);
    const unsigned result = happen<kEvent>(barrier);
    const long long stop = kHasResult ? now_after(result, zero) : now();
    if (kEvent == Event::kInit) {
      ASM_SINCE_SM_90("mbarrier.inval.shared.b64 [%0+8];" ::"r"(barrier.address) : "memory");
    }
    if (threadIdx.x == 0) cycles[sample] = stop - start;
  }
}

/// `launch` takes the number of samples, and where to put them.
template <class Launch>
double median_cycles(Launch launch) {
  const int samples = effort(1001, 5);
  const Buffer<long long> cycles(samples);
  launch(samples, cycles.get());
  const std::vector<long long> values = cycles.read();
  return quantile({values.begin(), values.end()}, 0.5);
}

template <Event kEvent>
double gross_cycles(int threads) {
  return median_cycles([&](int samples, long long* cycles) {
    time_event<kEvent><<<1, threads>>>(0, samples, cycles);
  });
}

/// One thread's, if there is no parameter.
template <Event kEvent>
double net_cycles(long warps) {
  return gross_cycles<kEvent>(std::max<int>(warps * kWarp, 1)) - gross_cycles<Event::kNothing>(1);
}

/// The first warp waits. The second lets `delay` cycles pass, and ends the phase.
__global__ void wake(unsigned delay, int samples, long long* cycles) {
  __shared__ unsigned long long storage;
  __shared__ long long arrived;
  if (threadIdx.x % kWarp != 0) return;
  const Barrier barrier{shared_address(&storage)};
  if (threadIdx.x == 0) barrier.init(1);
#pragma unroll 1
  for (int sample = 0; sample < samples; ++sample) {
    __syncthreads();
    long long woken = 0;
    if (threadIdx.x == 0) {
      barrier.wait(sample % 2);
      woken = now();
    } else {
      const long long start = now();
      while (now() - start < delay) {
      }
      const long long stamp = now();
      barrier.arrive();
      arrived = stamp;
    }
    __syncthreads();
    if (threadIdx.x == 0) cycles[sample] = woken - arrived;
  }
}

double wake_cycles(long delay) {
  return median_cycles(
      [&](int samples, long long* cycles) { wake<<<1, 2 * kWarp>>>(delay, samples, cycles); });
}

int main(int argc, char** argv) {
  const Points warps{1, kFullBlock / kWarp, {1, 4, 32}, {1, 32}};
  const Points delays{100, 100000, {1000, 5000, 20000}, {1000}};
  return run(
      argc, argv,
      {{"mbarrier_init", "cycles", since_sm<90, net_cycles<Event::kInit>>},
       {"mbarrier_arrive", "cycles", since_sm<90, net_cycles<Event::kArrive>>},
       {"mbarrier_arrive_expect", "cycles", since_sm<90, net_cycles<Event::kArriveExpecting>>},
       {"mbarrier_try_wait", "cycles", since_sm<90, net_cycles<Event::kWaitFinished>>},
       {"mbarrier_timeout", "cycles", since_sm<90, net_cycles<Event::kWaitUnfinished>>},
       {"mbarrier_wake", "cycles", since_sm<90, wake_cycles>, delays},
       {"fence_proxy", "cycles", since_sm<90, net_cycles<Event::kFence>>, warps},
       {"fence_proxy_shared", "cycles", since_sm<90, net_cycles<Event::kSharedFence>>, warps}},
      wake_gpu);
}
