// Warps that wait for each other, with more of them on a sub-core than any active set holds.

#include <cstdio>
#include <initializer_list>

constexpr unsigned kWarps = 32;
constexpr unsigned kWork = 200;

struct State {
  unsigned lock;
  unsigned next_ticket;
  volatile unsigned turn;
  volatile unsigned count;
};

enum Protocol { kSpin, kBackOff, kTicket };

/// Two chains, so that a few warps can take every issue slot.
__device__ unsigned work(unsigned seed, unsigned steps) {
  unsigned other = ~seed;
#pragma unroll 4
  for (unsigned step = 0; step < steps; ++step) {
    seed = seed * seed + 1;
    other = (other ^ step) + (other >> 3);
  }
  return seed + other;
}

template <Protocol kProtocol, bool kShared>
__global__ void lock(State* global, unsigned* sink) {
  __shared__ State shared;
  if (threadIdx.x == 0) shared.lock = shared.next_ticket = shared.turn = shared.count = 0;
  __syncthreads();
  State& state = kShared ? shared : *global;
  if (threadIdx.x % 32 == 0) {
    unsigned noise = threadIdx.x;
    if (kProtocol == kTicket) {
      const unsigned ticket = atomicAdd(&state.next_ticket, 1);
      while (state.turn != ticket) {
      }
    } else {
      while (atomicCAS(&state.lock, 0, 1) != 0) {
        if (kProtocol == kBackOff) noise = work(noise, 64);
      }
    }
    __threadfence();
    state.count = state.count + 1;
    *sink = work(noise, 16);
    __threadfence();
    if (kProtocol == kTicket) state.turn = state.turn + 1;
    if (kProtocol != kTicket) atomicExch(&state.lock, 0);
  }
  __syncthreads();
  if (kShared && threadIdx.x == 0) atomicAdd(const_cast<unsigned*>(&global->count), shared.count);
}

/// The consumers compute as they wait, so their state never repeats.
template <unsigned kProducer, unsigned kWorkPerPoll>
__global__ void flag(State* global, unsigned* sink) {
  __shared__ volatile unsigned raised;
  if (threadIdx.x == 0) raised = 0;
  __syncthreads();
  unsigned noise = threadIdx.x;
  if (threadIdx.x / 32 == kProducer) {
    noise = work(noise, kWork);
    raised = 1;
  }
  while (raised == 0) noise = work(noise, kWorkPerPoll);
  *sink = noise;
  if (threadIdx.x % 32 == 0) atomicAdd(const_cast<unsigned*>(&global->count), 1);
}

/// Each lane polls a line of its own, so the memory system is always full. The producer needs it
/// too.
template <unsigned kProducer>
__global__ void crowded_flags(State* global, unsigned* sink) {
  volatile unsigned* flag = sink + (1 + threadIdx.x % 32) * 32;
  unsigned noise = threadIdx.x;
  if (threadIdx.x / 32 == kProducer) {
    for (int round = 0; round < 3; ++round) noise += flag[1 + noise % 2];
    __threadfence();
    *flag = 1;
  }
  while (*flag == 0) {
#pragma unroll 1
    for (unsigned step = 0; step < gridDim.x; ++step) noise = noise * noise + step;
  }
  *sink = noise;
  if (threadIdx.x % 32 == 0) atomicAdd(const_cast<unsigned*>(&global->count), 1);
}

/// Each block waits for the one that started after it. All of them are resident.
__global__ void later_block_first(State* global, unsigned* sink) {
  while (global->turn != gridDim.x - 1 - blockIdx.x) {
  }
  *sink = work(threadIdx.x, kWork / 10);
  __syncthreads();
  if (threadIdx.x != 0) return;
  global->count = global->count + blockDim.x / 32;
  __threadfence();
  global->turn = global->turn + 1;
}

void run(void (*kernel)(State*, unsigned*), unsigned blocks, unsigned warps) {
  State* state = nullptr;
  cudaMallocManaged(&state, 8192);
  cudaMemset(state, 0, 8192);
  kernel<<<blocks, warps * 32>>>(state, reinterpret_cast<unsigned*>(state) + 128);
  const bool right = cudaDeviceSynchronize() == cudaSuccess && state->count == blocks * warps;
  std::puts(right ? "ok" : "WRONG");
}

int main() {
  for (auto kernel : {lock<kSpin, false>, lock<kBackOff, false>, lock<kTicket, false>,
                      lock<kSpin, true>, lock<kBackOff, true>, lock<kTicket, true>, flag<0, 1>,
                      flag<kWarps - 1, 1>, flag<0, 64>, flag<kWarps - 1, 64>}) {
    run(kernel, 1, kWarps);
  }
  for (const unsigned warps : {10, 18, 29}) {
    run(crowded_flags<9>, 1, warps);
    run(crowded_flags<6>, 1, warps);
  }
  run(later_block_first, 12, 8);
}
