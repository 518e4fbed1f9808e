// Checks warpwise::tasks and blocks_for. It prints what is wrong, and nothing else.

#include <climits>
#include <cstdio>
#include <warpwise/reconverge.cuh>

constexpr int kSlots = 1000;

struct Tally {
  unsigned times_done[kSlots];
  unsigned long long counter;
};

template <class Count>
__global__ void by_stride(Tally* tally, Count count) {
  for (Count task : warpwise::tasks(count)) atomicAdd(&tally->times_done[task], 1);
}

template <class Count>
__global__ void on_demand(Tally* tally, Count count) {
  for (Count task : warpwise::tasks(count, &tally->counter)) atomicAdd(&tally->times_done[task], 1);
}

template <class Count>
void check_each_is_done_once(Tally* tally, Count count, dim3 grid, dim3 block) {
  for (auto kernel : {by_stride<Count>, on_demand<Count>}) {
    *tally = {};
    kernel<<<grid, block>>>(tally, count);
    cudaDeviceSynchronize();
    for (long task = 0; task < kSlots; ++task) {
      if (tally->times_done[task] == (task < long(count) ? 1 : 0)) continue;
      std::printf("task %ld of %ld: %u times\n", task, long(count), tally->times_done[task]);
    }
  }
}

/// The counter starts where it would stand with `kLeft` tasks to go.
template <class Count>
__global__ void finish(Tally* tally, Count count, Count* counter) {
  for (Count task : warpwise::tasks(count, counter)) {
    atomicAdd(&tally->times_done[task < 64 ? task : 64 + (count - 1 - task)], 1);
  }
}

template <class Count>
void check_the_last_tasks(Tally* tally, Count count) {
  constexpr int kLeft = 100;
  *tally = {};
  auto* counter = reinterpret_cast<Count*>(&tally->counter);
  *counter = count - 64 - kLeft;
  finish<<<2, 32>>>(tally, count, counter);
  cudaDeviceSynchronize();
  for (int slot = 0; slot < kSlots; ++slot) {
    if (tally->times_done[slot] != (slot < 64 + kLeft ? 1 : 0)) std::printf("slot %d\n", slot);
  }
  if (*counter != count) std::printf("the counter does not end as the count\n");
}

template <int kThreshold>
__host__ __device__ int sum_below(short count) {
  int sum = 0;
  for (short task : warpwise::tasks(count)) {
    WARPWISE_PREDICT(add, kThreshold);
    WARPWISE_RECONVERGE(add);
    sum += task;
  }
  return sum;
}

int main() {
  Tally* tally = nullptr;
  cudaMallocManaged(&tally, sizeof(Tally));
  for (int count : {-5, 0, 1, 95, 96, 97, kSlots}) check_each_is_done_once(tally, count, 3, 32);
  check_each_is_done_once(tally, size_t{kSlots}, dim3(2, 3, 2), dim3(5, 3, 2));
  check_each_is_done_once<signed char>(tally, SCHAR_MAX, 1, 100);
  check_each_is_done_once<unsigned char>(tally, UCHAR_MAX, 3, 100);
  check_the_last_tasks(tally, INT_MAX);
  check_the_last_tasks(tally, UINT_MAX);
  check_the_last_tasks(tally, ULLONG_MAX);
  if (sum_below<8>(5) != 10) std::printf("the host does not do every task\n");

  cudaDeviceProp gpu;
  cudaGetDeviceProperties(&gpu, 0);
  const int full = gpu.multiProcessorCount * gpu.maxThreadsPerMultiProcessor / 256;
  const auto blocks = [](auto count) { return warpwise::blocks_for(by_stride<int>, 256, count); };
  if (blocks(0) != 1 || blocks(256) != 1 || blocks(257) != 2 || blocks(ULLONG_MAX) != full) {
    std::printf("blocks_for is wrong\n");
  }
  return cudaDeviceSynchronize();
}
