// One kernel is in another file, and the other calls a function of a library in its inner loop.
#include "../work.cuh"

constexpr int kTasks = 1024;

__host__ __device__ unsigned advance(unsigned x);
__global__ void look_up(const unsigned* table, unsigned* out);

__host__ __device__ __forceinline__ unsigned walked(int task) {
  unsigned x = task;
#pragma unroll 1
  for (int left = trips_of(task, 24); left > 0; --left) x = advance(x);
  return x;
}

__global__ void walk(unsigned* out) {
#pragma unroll 1
  for (int task = threadIdx.x; task < kTasks; task += kThreads) out[task] = walked(task);
}

int main() {
  const unsigned* table = make_table();
  unsigned* out = managed<unsigned>(kTasks);
  walk<<<1, kThreads>>>(out);
  report("walk", out, kTasks, [](int task) { return walked(task); });
  look_up<<<1, kThreads>>>(table, out);
  report("look_up", out, kThreads, [&](int task) { return chase(table, task, 400); });
}
