// Kernels that go wrong. The comment at the end of a line names it for the tests.

#include <cassert>

#include "cases.h"

__device__ volatile int flag;
__device__ int lock;
__device__ unsigned arrivals;
__device__ int sink;
__constant__ int coefficients[4];

int* device_words(size_t count) {
  int* words = nullptr;
  cudaMalloc(&words, count * sizeof(int));
  return words;
}

__global__ void healthy() { sink = 1; }

// Only one thread of each launch goes wrong, so that the message must name it.
__device__ bool is_culprit() { return blockIdx.x == 1 && threadIdx.x == 37; }

template <typename... Parameters, typename... Arguments>
void launch(void (*kernel)(Parameters...), Arguments... arguments) {
  kernel<<<2, 64>>>(arguments...);
}

__global__ void load(const int* words, long long index) {
  if (is_culprit()) sink = words[index];  // load
}

__global__ void store(double* real) {
  if (is_culprit()) *real = 1;  // store
}

__global__ void add(int* word) {
  if (is_culprit()) atomicAdd(word, 1);  // atomic
}

__global__ void load_vector(const int* words) {
  if (!is_culprit()) return;
  const int4 vector = *reinterpret_cast<const int4*>(words);  // vector
  sink = vector.x + vector.y + vector.z + vector.w;
}

__global__ void index_shared(int index) {
  __shared__ volatile int words[64];
  words[is_culprit() ? index : threadIdx.x] = 1;  // shared
}

__global__ void fill_dynamic_shared() {
  extern __shared__ volatile int dynamic[];
  if (is_culprit()) dynamic[threadIdx.x] = 1;  // dynamic shared
}

__global__ void index_local(int index) {
  volatile int words[8];
  words[is_culprit() ? index : threadIdx.x % 8] = 1;  // local
}

__global__ void index_constant(int index) {
  if (is_culprit()) sink = coefficients[index];  // constant
}

__device__ int successor(int value) { return value + 1; }
__device__ int (*callbacks[2])(int) = {successor, nullptr};

__global__ void call_null() {
  sink = callbacks[is_culprit()](1);  // null call
}

__global__ void free_twice() {
  if (!is_culprit()) return;
  void* volatile memory = malloc(8);
  free(memory);
  free(memory);  // second free
}

__device__ __noinline__ int recurse(int depth) {
  return depth == 0 ? flag : recurse(depth - 1) * flag + depth;  // recursive call
}

__global__ void recurse_from(int depth) { sink = recurse(is_culprit() ? depth : 1); }

__global__ void assert_innocence() {
  assert(!is_culprit());  // assert
}

__global__ void trap() {
  if (is_culprit()) __trap();  // trap
}

// It stores to several GPUs at once.
__global__ void use_unsupported(bool reached) {
  if (reached) asm volatile("multimem.st.relaxed.gpu.b32 [%0], 1;" ::"l"(&sink));  // unsupported
}

__global__ void split_barriers() {
  if (threadIdx.x < 32) {
    asm volatile("bar.sync 1, 64;");  // first barrier
  } else {
    asm volatile("bar.sync 2, 64;");  // second barrier
  }
}

__global__ void split_warp() {
  if (threadIdx.x % 32 < 16) {
    __syncwarp();  // half at syncwarp
    sink = 1;
  } else {
    __syncthreads();  // half at syncthreads
  }
}

__global__ void signal_after_barrier() {
  while (threadIdx.x >= 32 && flag == 0) continue;  // wait before barrier
  __syncthreads();                                  // barrier before signal
  flag = 1;
}

__global__ void never_unlock() {
  while (atomicCAS(&lock, 0, 1) != 0) continue;  // lock
}

__global__ void count_retries() {
  unsigned retries = 0;
  while (flag == 0) ++retries;  // retry
  sink = retries;
}

__global__ void sleep_between_polls() {
  for (unsigned ns = 8; flag == 0; ns = min(2 * ns, 1024u)) __nanosleep(ns);  // back off
}

__global__ void wait_for_whole_grid() {
  if (threadIdx.x == 0) atomicAdd(&arrivals, 1);
  while (*static_cast<volatile unsigned*>(&arrivals) < gridDim.x) continue;  // grid barrier
}

__global__ void count_for_ever() {
  while (flag == 0) atomicAdd(&arrivals, 1);  // endless count
}

__global__ void __launch_bounds__(128) bounded() { sink = 1; }

void use_after_free() {
  // Large, since a small allocation shares its page with others.
  int* words = device_words(4 << 20);
  cudaFree(words);
  launch(load, words, 2 << 20);
}

void use_host_memory() {
  static int on_host[4];
  launch(load, on_host, 0);
}

void recurse_with_larger_stack() {
  cudaDeviceSetLimit(cudaLimitStackSize, 64 << 10);
  launch(recurse_from, 2000);
}

int main(int argc, char** argv) {
  const Case cases[] = {
      {"healthy", [] { launch(healthy); }},
      {"null-load", [] { launch(load, nullptr, 3); }},
      {"null-store", [] { launch(store, nullptr); }},
      {"null-atomic", [] { launch(add, nullptr); }},
      {"far-past-the-end", [] { launch(load, device_words(64), 1 << 28); }},
      {"negative-index", [] { launch(load, device_words(64), -(1 << 28)); }},
      {"use-after-free", use_after_free},
      {"host-pointer", use_host_memory},
      {"wild-shared", [] { launch(index_shared, 1 << 20); }},
      {"unsized-shared", [] { launch(fill_dynamic_shared); }},
      {"wild-local", [] { launch(index_local, 1 << 20); }},
      {"wild-constant", [] { launch(index_constant, 1 << 20); }},
      {"misaligned-store", [] { launch(store, reinterpret_cast<double*>(device_words(64) + 1)); }},
      {"misaligned-vector", [] { launch(load_vector, device_words(64) + 2); }},
      {"null-call", [] { launch(call_null); }},
      {"double-free", [] { launch(free_twice); }},
      {"deep-recursion", [] { launch(recurse_from, 2000); }},
      {"deep-recursion-with-room", recurse_with_larger_stack},
      {"assert", [] { launch(assert_innocence); }},
      {"trap", [] { launch(trap); }},
      {"unsupported", [] { launch(use_unsupported, true); }},
      {"unsupported-not-reached", [] { launch(use_unsupported, false); }},

      {"split-barriers", [] { launch(split_barriers); }},
      {"split-warp", [] { launch(split_warp); }},
      {"signal-after-barrier", [] { launch(signal_after_barrier); }},
      {"never-unlock", [] { launch(never_unlock); }},
      {"retry-counter", [] { launch(count_retries); }},
      {"back-off", [] { launch(sleep_between_polls); }},
      {"oversubscribed", [] { wait_for_whole_grid<<<300, 1024>>>(); }},
      {"endless-count", [] { launch(count_for_ever); }},

      {"empty-grid", [] { healthy<<<0, 32>>>(); }},
      {"tall-grid", [] { healthy<<<dim3(1, 70000), 32>>>(); }},
      {"square-block", [] { healthy<<<1, dim3(64, 64)>>>(); }},
      {"deep-block", [] { healthy<<<1, dim3(1, 1, 128)>>>(); }},
      {"much-shared", [] { healthy<<<1, 32, 100000>>>(); }},
      {"past-launch-bounds", [] { bounded<<<1, 256>>>(); }},
  };
  return run_cases(argc, argv, cases);
}
