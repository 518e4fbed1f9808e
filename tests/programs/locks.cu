// Threads that wait for each other, and that all finish on a GPU with independent scheduling.

#include <initializer_list>

#include "cases.h"

struct Guarded {
  int lock;
  unsigned next_ticket;
  volatile unsigned serving;
  volatile unsigned count;
};

// Not atomic: an increment is lost unless the lock excludes the other threads.
__device__ void increment(Guarded& guarded) {
  __threadfence();
  guarded.count = guarded.count + 1;
  __threadfence();
}

__device__ void spin_then_work(Guarded& guarded) {
  while (atomicCAS(&guarded.lock, 0, 1) != 0) {
  }
  increment(guarded);
  atomicExch(&guarded.lock, 0);
}

__device__ void work_inside_loop(Guarded& guarded) {
  for (bool done = false; !done;) {
    if (atomicExch(&guarded.lock, 1) != 0) continue;
    increment(guarded);
    atomicExch(&guarded.lock, 0);
    done = true;
  }
}

__device__ __noinline__ bool try_lock(Guarded& guarded) {
  return atomicCAS(&guarded.lock, 0, 1) == 0;
}

__device__ void back_off(Guarded& guarded) {
  for (unsigned pause = 8; !try_lock(guarded); pause = min(2 * pause, 256u)) __nanosleep(pause);
  increment(guarded);
  atomicExch(&guarded.lock, 0);
}

__device__ void take_ticket(Guarded& guarded) {
  const unsigned ticket = atomicAdd(&guarded.next_ticket, 1);
  while (guarded.serving != ticket) {
  }
  increment(guarded);
  guarded.serving = ticket + 1;
}

using Protocol = void (*)(Guarded&);

template <Protocol kProtocol>
__global__ void contend_in_global(Guarded* guarded, unsigned stride) {
  if (threadIdx.x % stride == 0) kProtocol(*guarded);
}

template <Protocol kProtocol>
__global__ void contend_in_shared(Guarded* result) {
  __shared__ Guarded guarded;
  if (threadIdx.x == 0) memset(&guarded, 0, sizeof guarded);
  __syncthreads();
  kProtocol(guarded);
  __syncthreads();
  result->count = guarded.count;
}

template <Protocol kProtocol>
void contend() {
  struct Shape {
    unsigned blocks, threads, stride;
  };
  for (const Shape shape : {Shape{1, 2, 1}, {1, 32, 1}, {1, 256, 32}, {20, 1, 1}, {3, 48, 1}}) {
    auto* guarded = managed<Guarded>();
    contend_in_global<kProtocol><<<shape.blocks, shape.threads>>>(guarded, shape.stride);
    expect(&guarded->count, 1,
           [&](unsigned) { return shape.blocks * shape.threads / shape.stride; });
  }
  auto* guarded = managed<Guarded>();
  contend_in_shared<kProtocol><<<1, 96>>>(guarded);
  expect_value(guarded->count, 96);
}

// The last thread goes first, which is the opposite of the order that a simulator would choose.
__global__ void count_down(volatile unsigned* turn) {
  const unsigned mine = gridDim.x * blockDim.x - 1 - thread_in_grid();
  while (*turn != mine) {
  }
  *turn = mine + 1;
}

void relay() {
  auto* turn = managed<unsigned>();
  count_down<<<3, 40>>>(turn);
  expect_value(*turn, 120);
}

// Two lanes of one warp, each in a loop of its own.
__global__ void rally(volatile unsigned* ball) {
  if (threadIdx.x == 0) {
    for (unsigned stroke = 0; stroke < 20; stroke += 2) {
      while (*ball != stroke) {
      }
      *ball = stroke + 1;
    }
  } else {
    while (*ball < 20) {
      if (*ball % 2 == 1) *ball = *ball + 1;
    }
  }
}

void ping_pong() {
  auto* ball = managed<unsigned>();
  rally<<<1, 2>>>(ball);
  expect_value(*ball, 20);
}

__global__ void rotate_with_grid_barrier(volatile unsigned* values, unsigned* arrivals) {
  const auto wait_for_grid = [&](unsigned round) {
    __syncthreads();
    if (threadIdx.x == 0) {
      __threadfence();
      atomicAdd(arrivals, 1);
      while (atomicAdd(arrivals, 0) < round * gridDim.x) {
      }
    }
    __syncthreads();
  };
  unsigned value = thread_in_grid();
  for (unsigned round = 0; round < 3; ++round) {
    values[thread_in_grid()] = value;
    wait_for_grid(2 * round + 1);
    value = values[(thread_in_grid() + blockDim.x) % (gridDim.x * blockDim.x)];
    wait_for_grid(2 * round + 2);
  }
  values[thread_in_grid()] = value;
}

void grid_barrier() {
  constexpr unsigned kThreads = 150 * 64;
  auto* values = managed<unsigned>(kThreads);
  rotate_with_grid_barrier<<<150, 64>>>(values, managed<unsigned>());
  expect(values, kThreads, [](unsigned thread) { return (thread + 3 * 64) % kThreads; });
}

constexpr unsigned kLongWork = 100000;

// Memory stays the same for long enough that the search for deadlocks begins.
__global__ void wait_for_long_work(volatile unsigned* result) {
  if (thread_in_grid() == gridDim.x * blockDim.x - 1) {
    unsigned value = 1;
    for (unsigned step = 0; step < kLongWork; ++step) value = scramble(value);
    *result = value | 1;
  }
  while (*result == 0) {
  }
}

void slow_producer() {
  auto* result = managed<unsigned>();
  wait_for_long_work<<<2, 33>>>(result);
  unsigned value = 1;
  for (unsigned step = 0; step < kLongWork; ++step) value = scramble(value);
  expect_value(*result, value | 1);
}

__global__ void give_up(const volatile unsigned* never, unsigned* tries) {
  unsigned count = 0;
  while (*never == 0 && count < kLongWork) ++count;
  *tries = count;
  for (const long long start = clock64(); *never == 0 && clock64() - start < 20000000;) {
  }
}

void bounded_waits() {
  auto* tries = managed<unsigned>();
  give_up<<<1, 32>>>(managed<unsigned>(), tries);
  expect_value(*tries, kLongWork);
}

int main(int argc, char** argv) {
  const Case cases[] = {
      {"spin-then-work", contend<spin_then_work>},
      {"work-inside-loop", contend<work_inside_loop>},
      {"back-off", contend<back_off>},
      {"tickets", contend<take_ticket>},
      {"relay", relay},
      {"ping-pong", ping_pong},
      {"grid-barrier", grid_barrier},
      {"slow-producer", slow_producer},
      {"bounded-waits", bounded_waits},
  };
  return run_cases(argc, argv, cases);
}
