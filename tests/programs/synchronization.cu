// libcu++'s atomics, semaphores, latches and barriers, and the groups that cooperation.cu lacks.

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/latch>
#include <cuda/semaphore>
#include <new>

#include "cases.h"

#pragma nv_diag_suppress static_var_with_dynamic_init

namespace cg = cooperative_groups;

constexpr unsigned kBlocks = 3;
constexpr unsigned kBlockSize = 64;
constexpr unsigned kThreads = kBlocks * kBlockSize;
constexpr unsigned kSumOfThreads = kThreads * (kThreads - 1) / 2;
constexpr auto kDevice = cuda::thread_scope_device;

template <typename T, typename... Arguments>
T* make(Arguments... arguments) {
  return new (managed<T>()) T(arguments...);
}

struct Atomics {
  cuda::atomic<unsigned, kDevice> sum;
  cuda::atomic<long long, cuda::thread_scope_system> least;
  cuda::atomic<double, kDevice> real;
  // Narrower than the hardware's atomics, and in one word.
  cuda::atomic<unsigned char, kDevice> bytes[2];
  cuda::atomic<short, kDevice> half;
  cuda::std::atomic<unsigned> product;
  float plain;
};

__global__ void contribute(Atomics* all) {
  const unsigned thread = thread_in_grid();
  all->sum.fetch_add(thread, cuda::memory_order_relaxed);
  all->least.fetch_min(-(1LL << 33) * thread, cuda::memory_order_acq_rel);
  all->real += 0.25;
  all->bytes[thread % 2] += 3;
  --all->half;
  for (unsigned seen = 0; !all->product.compare_exchange_weak(seen, 3 * seen + 2);) continue;
  cuda::atomic_ref<float, kDevice>(all->plain).fetch_sub(0.5f, cuda::memory_order_release);
}

void atomics() {
  Atomics& all = *managed<Atomics>();
  contribute<<<kBlocks, kBlockSize>>>(&all);
  cudaDeviceSynchronize();
  unsigned power = 1;
  for (unsigned thread = 0; thread < kThreads; ++thread) power *= 3;
  expect_value(all.sum.load(), kSumOfThreads);
  expect_value(all.least.load(), -(1LL << 33) * (kThreads - 1));
  expect_value(all.real.load(), kThreads / 4);
  for (const auto& byte : all.bytes) expect_value(byte.load(), 3 * kThreads / 2 % 256);
  expect_value(all.half.load(), -int{kThreads});
  expect_value(all.product.load(), power - 1);
  expect_value(all.plain, -0.5f * kThreads);
}

/// The last block goes first, so the others must wait for one that starts after them.
__global__ void take_turns(cuda::atomic<unsigned, kDevice>* turn, unsigned* digits) {
  for (unsigned now; (now = turn->load()) != gridDim.x - 1 - blockIdx.x;) turn->wait(now);
  *digits = 10 * *digits + blockIdx.x + 1;
  ++*turn;
  turn->notify_all();
}

void wait_and_notify() {
  auto* const digits = managed<unsigned>();
  take_turns<<<5, 1>>>(make<cuda::atomic<unsigned, kDevice>>(0u), digits);
  expect_value(*digits, 54321);
}

__global__ void add_in_turn(cuda::binary_semaphore<kDevice>* lock, unsigned* sum) {
  lock->acquire();
  *sum += thread_in_grid();
  lock->release();
}

void binary_semaphore() {
  auto* const sum = managed<unsigned>();
  add_in_turn<<<kBlocks, kBlockSize>>>(make<cuda::binary_semaphore<kDevice>>(1), sum);
  expect_value(*sum, kSumOfThreads);
}

struct Room {
  cuda::counting_semaphore<kDevice, 5> seats{5};
  unsigned inside = 0, crowded = 0, visits = 0, seats_left = 0;
};

__global__ void visit(Room* room) {
  room->seats.acquire();
  if (atomicAdd(&room->inside, 1) >= 5) room->crowded = 1;
  atomicAdd(&room->visits, 1);
  atomicSub(&room->inside, 1);
  room->seats.release();
}

__global__ void take_all_seats(Room* room) {
  while (room->seats.try_acquire_for(cuda::std::chrono::microseconds(5))) ++room->seats_left;
}

void counting_semaphore() {
  Room& room = *make<Room>();
  visit<<<kBlocks, kBlockSize>>>(&room);
  take_all_seats<<<1, 1>>>(&room);
  expect_value(room.visits, kThreads);
  expect_value(room.crowded, 0);
  expect_value(room.seats_left, 5);
}

template <typename Meeting>
__global__ void mirror(Meeting* meeting, unsigned* written, unsigned* read) {
  written[thread_in_grid()] = scramble(thread_in_grid());
  meeting->arrive_and_wait();
  read[thread_in_grid()] = written[kThreads - 1 - thread_in_grid()];
}

template <typename Meeting>
void meet_across_blocks() {
  auto* const read = managed<unsigned>(kThreads);
  mirror<<<kBlocks, kBlockSize>>>(make<Meeting>(kThreads), managed<unsigned>(kThreads), read);
  expect(read, kThreads, [](unsigned thread) { return scramble(kThreads - 1 - thread); });
}

struct CloseRound {
  unsigned* present;
  unsigned* rounds;

  __device__ void operator()() noexcept {
    *rounds = 100 * *rounds + *present;
    *present = 0;
  }
};

/// A quarter of the threads leave in each round.
__global__ void drop_out(unsigned* present, unsigned* rounds) {
  using Barrier = cuda::barrier<cuda::thread_scope_block, CloseRound>;
  __shared__ alignas(Barrier) char storage[sizeof(Barrier)];
  auto* const barrier = reinterpret_cast<Barrier*>(storage);
  if (threadIdx.x == 0) new (barrier) Barrier(kBlockSize, CloseRound{present, rounds});
  __syncthreads();
  for (unsigned round = 0; round < threadIdx.x % 4; ++round) {
    atomicAdd(present, 1);
    barrier->arrive_and_wait();
  }
  atomicAdd(present, 1);
  barrier->arrive_and_drop();
}

void barrier_with_completion() {
  auto* const rounds = managed<unsigned>();
  drop_out<<<1, kBlockSize>>>(managed<unsigned>(), rounds);
  expect_value(*rounds, 64'48'32'16);
}

__host__ __device__ bool is_chosen(unsigned thread) { return scramble(thread) % 3 == 0; }

__global__ void scan_partitions(unsigned* results) {
  const unsigned thread = thread_in_grid();
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  const auto side = cg::binary_partition(warp, is_chosen(thread));
  results[thread] =
      1000 * cg::exclusive_scan(side, thread) + cg::reduce(side, thread, cg::greater<unsigned>());
}

void binary_partition() {
  auto* const results = managed<unsigned>(kThreads);
  scan_partitions<<<kBlocks, kBlockSize>>>(results);
  expect(results, kThreads, [](unsigned thread) {
    unsigned before = 0, last = 0;
    for (unsigned other = thread / 32 * 32; other < thread / 32 * 32 + 32; ++other) {
      if (is_chosen(other) != is_chosen(thread)) continue;
      if (other < thread) before += other;
      last = other;
    }
    return 1000 * before + last;
  });
}

/// Whichever threads arrive together take their places with one atomic.
__global__ void append_chosen(unsigned* count, unsigned* owners) {
  if (!is_chosen(thread_in_grid())) return;
  const cg::coalesced_group active = cg::coalesced_threads();
  const unsigned first =
      cg::invoke_one_broadcast(active, [&] { return atomicAdd(count, active.size()); });
  atomicAdd(&owners[first + active.thread_rank()], 1);
}

void coalesced_threads() {
  auto* const owners = managed<unsigned>(kThreads);
  append_chosen<<<kBlocks, kBlockSize>>>(managed<unsigned>(), owners);
  unsigned chosen = 0;
  for (unsigned thread = 0; thread < kThreads; ++thread) chosen += is_chosen(thread);
  expect(owners, kThreads, [&](unsigned place) { return place < chosen; });
}

__global__ void sum_over_grid(cuda::atomic<unsigned, kDevice>* sum, unsigned* results) {
  const cg::grid_group grid = cg::this_grid();
  const auto tile = cg::tiled_partition<16>(cg::this_thread_block());
  cg::reduce_update_async(tile, *sum, thread_in_grid(), cg::plus<unsigned>());
  grid.barrier_wait(grid.barrier_arrive());
  results[grid.thread_rank()] = sum->load(cuda::memory_order_relaxed);
}

void grid_reduction() {
  auto* sum = make<cuda::atomic<unsigned, kDevice>>(0u);
  auto* results = managed<unsigned>(kThreads);
  void* arguments[] = {&sum, &results};
  cudaLaunchCooperativeKernel(sum_over_grid, kBlocks, kBlockSize, arguments);
  expect(results, kThreads, [](unsigned) { return kSumOfThreads; });
}

int main(int argc, char** argv) {
  const Case cases[] = {
      {"atomics", atomics},
      {"wait-and-notify", wait_and_notify},
      {"binary-semaphore", binary_semaphore},
      {"counting-semaphore", counting_semaphore},
      {"latch", meet_across_blocks<cuda::latch<kDevice>>},
      {"device-barrier", meet_across_blocks<cuda::barrier<kDevice>>},
      {"barrier-with-completion", barrier_with_completion},
      {"binary-partition", binary_partition},
      {"coalesced-threads", coalesced_threads},
      {"grid-reduction", grid_reduction},
  };
  return run_cases(argc, argv, cases);
}
