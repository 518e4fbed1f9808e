// Runs the scenarios that standard input names. Each run adds a line to the file `runs`.
#include <cstring>

#include "work.cuh"

constexpr int kTasks = 1024;

__host__ __device__ inline unsigned walked(int task, int longest) {
  unsigned x = task;
#pragma unroll 1
  for (int left = trips_of(task, longest); left > 0; --left) x = costly(x);
  return x;
}

__host__ __device__ inline unsigned wandered(const unsigned* table, int task) {
  unsigned x = task;
#pragma unroll 1
  for (int left = trips_of(task, 16); left > 0; --left) {
#pragma unroll
    for (int step = 0; step < 12; ++step) x = table[x % kEntries] + left + step;
  }
  return x;
}

#define FOR_EACH_TASK \
  _Pragma("unroll 1") for (int task = threadIdx.x; task < kTasks; task += kThreads)

__global__ void walk(unsigned* out, int longest) {
  FOR_EACH_TASK out[task] = walked(task, longest);
}

__global__ void look_up(const unsigned* table, unsigned* out) {
  out[threadIdx.x] = chase(table, threadIdx.x, 200);
}

__global__ void wander(const unsigned* table, unsigned* out) {
  FOR_EACH_TASK out[task] = wandered(table, task);
}

__global__ void fill(unsigned* out) { out[threadIdx.x] = threadIdx.x; }

__global__ void add_up(float* sum) {
  FOR_EACH_TASK atomicAdd(sum, 1e-3F * static_cast<float>(walked(task, 24)));
}

// Unless `numbered` is 0, the order of a warp's own tasks shows. No scheduler changes that order.
__global__ void number(unsigned* out, unsigned numbered) {
  __shared__ unsigned tickets[kThreads / 32];
  if (threadIdx.x % 32 == 0) tickets[threadIdx.x / 32] = 0;
  __syncthreads();
  FOR_EACH_TASK {
    const unsigned x = walked(task, 24);
    out[task] = x + numbered * atomicAdd(&tickets[threadIdx.x / 32], 1);
  }
}

int main() {
  if (FILE* runs = std::fopen("runs", "a")) std::fputs("run\n", runs), std::fclose(runs);
  const unsigned* table = make_table();
  unsigned* out = managed<unsigned>(kTasks);
  char word[32];
  const auto is = [&](const char* name) { return std::strcmp(word, name) == 0; };
  while (std::scanf("%31s", word) == 1) {
    cudaMemset(out, 0, kTasks * sizeof(unsigned));
    if (is("walk") || is("even-walk")) {
      const int longest = is("walk") ? 24 : 1;
      walk<<<1, kThreads>>>(out, longest);
      report(word, out, kTasks, [&](int task) { return walked(task, longest); });
    } else if (is("look_up")) {
      look_up<<<1, kThreads>>>(table, out);
      report(word, out, kThreads, [&](int task) { return chase(table, task, 200); });
    } else if (is("wander")) {
      wander<<<1, kThreads>>>(table, out);
      report(word, out, kTasks, [&](int task) { return wandered(table, task); });
    } else if (is("fill") || is("fault")) {
      fill<<<1, kThreads>>>(is("fill") ? out : nullptr);
      report(word, out, kThreads, [](int task) { return static_cast<unsigned>(task); });
    } else if (is("add_up")) {
      add_up<<<1, kThreads>>>(reinterpret_cast<float*>(out));
    } else if (is("unnumbered") || is("numbered")) {
      number<<<1, kThreads>>>(out, is("numbered"));
    } else if (is("abort")) {
      std::abort();
    } else {
      return 3;
    }
  }
  return cudaDeviceSynchronize() != cudaSuccess;
}
