// Kernels whose counters can be worked out by hand. The comment at the end of a line names it.

#include "cases.h"

// Every kernel but the last runs as 6 warps.
constexpr unsigned kBlocks = 3;
constexpr unsigned kBlockSize = 64;

__constant__ int weights[32];

__global__ void access_global(volatile int* words, volatile double* reals, volatile char* bytes,
                              int4* vectors) {
  const unsigned thread = thread_in_grid();
  words[thread];                                   // adjacent words
  words[thread + 1];                               // shifted words
  words[thread * 2];                               // every other word
  words[thread * 32];                              // a line each
  words[0];                                        // one word
  words[thread ^ 31] = 1;                          // reversed words
  reals[thread];                                   // adjacent doubles
  bytes[thread];                                   // adjacent bytes
  vectors[thread] = make_int4(thread, 1, 2, 3);    // adjacent vectors
  if (thread % 32 < 9) words[thread] = 2;          // nine lanes
  if (threadIdx.x < 32) words[thread] = 3;         // every other warp
  atomicAdd(const_cast<int*>(&words[thread]), 1);  // atomic words
}

__global__ void access_shared() {
  __shared__ volatile int words[33 * 32];
  __shared__ volatile double reals[64];
  const unsigned lane = threadIdx.x % 32;
  words[lane] = 1;       // a row
  words[lane * 2] = 2;   // stride of 2
  words[lane * 32] = 3;  // a column
  words[lane * 33] = 4;  // a padded column
  words[5];              // broadcast
  words[lane % 4 * 32];  // four words of one bank
  reals[lane] = 5;       // a row of doubles
  reals[lane * 2] = 6;   // doubles at a stride of 2
}

__global__ void access_others(int* words, unsigned index) {
  volatile int local[8];
  local[index] = weights[threadIdx.x % 4];     // constant to local
  words[thread_in_grid()] = local[index % 8];  // local to global
}

__global__ void diverge(volatile unsigned* words, unsigned trips) {
  const unsigned lane = threadIdx.x % 32;
#pragma unroll 1
  for (unsigned trip = 0; trip < trips; ++trip) {
    words[0] = trip;  // uniform loop
  }
#pragma unroll 1
  for (unsigned trip = 0; trip <= lane; ++trip) {
    words[1] = trip;  // triangular loop
  }
  words[2] = lane;  // converged again
}

// Each of its blocks reads a part of the array, and so each sector is read once.
__global__ void stream(const volatile int* words) { words[thread_in_grid()]; }

template <typename T>
T* on_device(size_t count) {
  T* memory = nullptr;
  cudaMalloc(&memory, count * sizeof(T));
  return memory;
}

void stream_twice() {
  const int* words = on_device<int>(1 << 16);
  for (int pass = 0; pass < 2; ++pass) stream<<<256, 256>>>(words);
}

int main(int argc, char** argv) {
  const Case cases[] = {
      {"global",
       [] {
         access_global<<<kBlocks, kBlockSize>>>(on_device<int>(8192), on_device<double>(256),
                                                on_device<char>(256), on_device<int4>(256));
       }},
      {"shared", [] { access_shared<<<kBlocks, kBlockSize>>>(); }},
      {"others", [] { access_others<<<kBlocks, kBlockSize>>>(on_device<int>(256), 3); }},
      {"diverge", [] { diverge<<<kBlocks, kBlockSize>>>(on_device<unsigned>(4), 10); }},
      {"stream-twice", stream_twice},
  };
  return run_cases(argc, argv, cases);
}
