// Litmus tests of the PTX memory model: `litmus [TEST [FLAW]]`.
//
// With no flaw, each is correctly synchronised, and the model forbids the outcome that it counts.
// A flaw weakens one step so that the model allows it. The status is 1 if that outcome was seen.
#include <cstdio>
#include <cstring>
#include <cuda/atomic>

namespace {

enum Flaw {
  kNone,
  kNoRelease,
  kNoAcquire,
  kBlockRelease,
  kBlockAcquire,
  kAcquireForRelease,
  kReleaseForAcquire,
  kNoBarrier,
  kNoFence,
};
const char* const kFlawNames[] = {
    "none",          "no-release",          "no-acquire",          "block-release",
    "block-acquire", "acquire-for-release", "release-for-acquire", "no-barrier",
    "no-fence"};

constexpr int kBlocks = 6;
constexpr int kThreads = 64;
constexpr int kLaunches = 12;

struct Memory {
  int data;  // In one line with the flag.
  int flag;
  int other;
  int count;
  alignas(8) int halves[2];
  alignas(128) int far[kBlocks * kThreads];
  int forbidden;
};

using DeviceRef = cuda::atomic_ref<int, cuda::thread_scope_device>;
using BlockRef = cuda::atomic_ref<int, cuda::thread_scope_block>;

__device__ int load_weak(const int& from) {
  int value;
  asm volatile("ld.weak.s32 %0, [%1];" : "=r"(value) : "l"(&from) : "memory");
  return value;
}
__device__ int load_relaxed(int& from) { return DeviceRef(from).load(cuda::memory_order_relaxed); }
__device__ void store_relaxed(int& to, int value) {
  DeviceRef(to).store(value, cuda::memory_order_relaxed);
}
__device__ void await(int& flag) {
  while (load_relaxed(flag) == 0) {
  }
}

__device__ void release(Flaw flaw) {
  if (flaw == kBlockRelease) {
    __threadfence_block();
  } else if (flaw == kAcquireForRelease) {
    asm volatile("fence.acquire.gpu;" ::: "memory");
  } else if (flaw != kNoRelease) {
    asm volatile("fence.release.gpu;" ::: "memory");
  }
}

__device__ void acquire(Flaw flaw) {
  if (flaw == kBlockAcquire) {
    __threadfence_block();
  } else if (flaw == kReleaseForAcquire) {
    asm volatile("fence.release.gpu;" ::: "memory");
  } else if (flaw != kNoAcquire) {
    asm volatile("fence.acquire.gpu;" ::: "memory");
  }
}

__device__ bool is(unsigned block, unsigned thread = 0) {
  return blockIdx.x == block && threadIdx.x == thread;
}
__device__ void forbid(Memory& m, bool outcome) {
  if (outcome) atomicAdd(&m.forbidden, 1);
}

__global__ void message_passing(Memory& m, Flaw flaw) {
  if (is(0)) {
    m.data = 1;
    release(flaw);
    store_relaxed(m.flag, 1);
  } else if (is(1)) {
    await(m.flag);
    acquire(flaw);
    forbid(m, load_weak(m.data) != 1);
  }
}

// The ordering is part of the accesses, and the data is a warp's.
__global__ void ordered_accesses(Memory& m, Flaw flaw) {
  if (threadIdx.x >= 32) return;
  if (blockIdx.x == 0) {
    m.far[threadIdx.x] = 1;
    __syncwarp();
    if (!is(0)) return;
    if (flaw == kBlockRelease) return BlockRef(m.flag).store(1, cuda::memory_order_release);
    if (flaw == kNoRelease) return store_relaxed(m.flag, 1);
    DeviceRef(m.flag).store(1, cuda::memory_order_release);
  } else if (flaw == kNoAcquire) {
    await(m.flag);
  } else if (flaw == kBlockAcquire) {
    while (BlockRef(m.flag).load(cuda::memory_order_acquire) == 0) {
    }
  } else {
    while (DeviceRef(m.flag).load(cuda::memory_order_acquire) == 0) {
    }
  }
  forbid(m, load_weak(m.far[threadIdx.x]) != 1);
}

__global__ void store_buffering(Memory& m, Flaw flaw) {
  if (!is(0) && !is(1)) return;
  store_relaxed(m.far[32 * blockIdx.x], 1);
  if (flaw == kBlockRelease) {
    __threadfence_block();
  } else if (flaw != kNoFence) {
    asm volatile("fence.sc.gpu;" ::: "memory");
  }
  if (load_relaxed(m.far[32 * (1 - blockIdx.x)]) == 0) forbid(m, atomicAdd(&m.count, 1) == 1);
}

// 2+2W: each thread's first store cannot come last.
__global__ void two_writers(Memory& m, Flaw flaw) {
  if (!is(0) && !is(1)) return;
  store_relaxed(m.far[32 * blockIdx.x], 1);
  if (flaw != kNoFence) __threadfence();
  store_relaxed(m.far[32 * (1 - blockIdx.x)], 2);
  __threadfence();
  if (atomicAdd(&m.count, 1) == 0) return;
  __threadfence();
  forbid(m, load_relaxed(m.far[0]) == 1 && load_relaxed(m.far[32]) == 1);
}

// WRC: a release covers a store that its thread only read, here from a warp of its own block.
__global__ void write_to_read(Memory& m, Flaw flaw) {
  if (is(0, 32)) store_relaxed(m.data, 1);
  if (is(0)) {
    await(m.data);
    release(flaw);
    store_relaxed(m.flag, 1);
  } else if (is(1)) {
    await(m.flag);
    acquire(flaw);
    forbid(m, load_weak(m.data) != 1);
  }
}

// ISA2: barriers carry the order to and from the threads that have the fences, over three blocks.
__global__ void through_barriers(Memory& m, Flaw flaw) {
  if (is(0, 32)) m.far[0] = 1;
  if (flaw != kNoBarrier) __syncthreads();
  if (is(0)) {
    release(flaw);
    store_relaxed(m.flag, 1);
  } else if (is(1)) {
    await(m.flag);
    __threadfence();
    store_relaxed(m.other, 1);
  } else if (is(2)) {
    await(m.other);
    acquire(flaw);
  }
  __syncthreads();
  if (is(2, 32)) forbid(m, load_weak(m.far[0]) != 1);
}

// Block scope is enough within a block, through global memory and through shared.
__global__ void within_a_block(Memory& m, Flaw) {
  __shared__ int reply;
  int* const mine = &m.far[blockIdx.x * kThreads];
  if (threadIdx.x == 0) reply = 0;
  __syncthreads();
  if (threadIdx.x == 0) {
    mine[0] = 1;
    BlockRef(mine[32]).store(1, cuda::memory_order_release);
    while (BlockRef(reply).load(cuda::memory_order_acquire) == 0) {
    }
    forbid(m, load_weak(mine[0]) != 2);
  } else if (threadIdx.x == 32) {
    while (BlockRef(mine[32]).load(cuda::memory_order_acquire) == 0) {
    }
    mine[0] = load_weak(mine[0]) + 1;
    BlockRef(reply).store(1, cuda::memory_order_release);
  }
}

// With no fence at all, a location's values come in one order, and a thread sees its own stores.
__global__ void coherence(Memory& m, Flaw) {
  constexpr int kLast = 24;
  if (is(0)) {
    for (int value = 1; value <= kLast; ++value) store_relaxed(m.data, value);
  } else if (threadIdx.x == 0) {
    for (int seen = 0; seen < kLast;) {
      const int now = load_relaxed(m.data);
      forbid(m, now < seen || load_weak(m.data) < now);
      seen = now;
    }
  } else if (threadIdx.x >= 32) {
    int& mine = m.far[threadIdx.x * kBlocks + blockIdx.x];  // Neighbours are other blocks'.
    for (int step = 1; step <= 3; ++step) {
      mine = step << 8;
      reinterpret_cast<volatile char&>(mine) = 1;
      forbid(m, load_weak(mine) != (step << 8) + 1 || atomicAdd(&mine, 1) != (step << 8) + 1);
      forbid(m, load_weak(mine) != (step << 8) + 2);
    }
  }
}

// A wide access is whole, even after a look at one half. A weak poll ends, as on every GPU.
__global__ void no_tearing(Memory& m, Flaw) {
  constexpr long long kBoth = 0x100000001, kLast = 12;
  auto& wide = reinterpret_cast<volatile long long&>(m.halves);
  if (is(0)) {
    for (long long value = 1; value <= kLast; ++value) wide = value * kBoth;
  } else if (is(1)) {
    for (long long value = 0; value != kLast * kBoth;) {
      const int half = load_relaxed(m.halves[0]);
      asm volatile("ld.weak.s64 %0, [%1];" : "=l"(value) : "l"(m.halves) : "memory");
      forbid(m, value % kBoth != 0 || value / kBoth < half);
    }
  } else if (is(2)) {
    while (load_weak(m.halves[1]) != kLast) {
    }
  }
}

__global__ void spin_lock(Memory& m, Flaw flaw) {
  if (threadIdx.x % 32 >= 2) return;
  while (atomicCAS(&m.flag, 0, 1) != 0) {
  }
  acquire(flaw);
  const int entered = load_weak(m.far[0]);
  m.far[0] = entered + 1;
  forbid(m, atomicAdd(&m.count, 1) != entered);
  release(flaw);
  store_relaxed(m.flag, 0);
}

// The pattern of threadFenceReduction: the last block to finish adds up the results of all.
__global__ void last_block(Memory& m, Flaw flaw) {
  __shared__ bool last;
  if (threadIdx.x == 0) {
    m.far[blockIdx.x] = 1;
    if (flaw != kNoRelease) __threadfence();
    last = atomicAdd(&m.count, 1) == kBlocks - 1;
    if (flaw != kNoAcquire) __threadfence();
  }
  __syncthreads();
  if (last && threadIdx.x < kBlocks) forbid(m, load_weak(m.far[threadIdx.x]) != 1);
}

// Decoupled look-back, with each status apart from its value. Every block's own sum is 1.
__global__ void look_back(Memory& m, Flaw flaw) {
  if (threadIdx.x != 0) return;
  enum { kSum = 1, kPrefix };
  int* const status = m.far;
  const auto value = [&](int block, int kind) -> int& { return m.far[32 * kind + block]; };
  const auto announce = [&](int kind, int amount) {
    value(blockIdx.x, kind) = amount;
    release(flaw);
    store_relaxed(status[blockIdx.x], kind);
  };
  announce(kSum, 1);
  int before = 0;
  for (int block = static_cast<int>(blockIdx.x) - 1, kind = 0; block >= 0 && kind != kPrefix;
       --block) {
    while ((kind = load_relaxed(status[block])) == 0) {
    }
    acquire(flaw);
    before += load_weak(value(block, kind));
  }
  announce(kPrefix, before + 1);
  forbid(m, before != blockIdx.x);
}

// Global memory is ordered by a cluster's barrier too, unless the arrival is relaxed.
__global__ void __cluster_dims__(2) cluster_barrier(Memory& m, Flaw flaw) {
  m.far[blockIdx.x * kThreads + threadIdx.x] = 1;
  if (flaw == kNoRelease) {
    asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
  } else {
    asm volatile("barrier.cluster.arrive;" ::: "memory");
  }
  asm volatile("barrier.cluster.wait;" ::: "memory");
  forbid(m, load_weak(m.far[(blockIdx.x ^ 1) * kThreads + threadIdx.x]) != 1);
}

// It is a real deadlock, though its stores keep coming late.
__global__ void deadlock(Memory& m, Flaw) {
  while (load_relaxed(m.flag) == 0) store_relaxed(m.data, 1);
}

const struct {
  const char* name;
  void (*kernel)(Memory&, Flaw);
} kTests[] = {
    {"message-passing", message_passing}, {"ordered-accesses", ordered_accesses},
    {"store-buffering", store_buffering}, {"two-writers", two_writers},
    {"write-to-read", write_to_read},     {"through-barriers", through_barriers},
    {"within-a-block", within_a_block},   {"coherence", coherence},
    {"no-tearing", no_tearing},           {"spin-lock", spin_lock},
    {"last-block", last_block},           {"look-back", look_back},
    {"cluster-barrier", cluster_barrier}, {"deadlock", deadlock},
};

}  // namespace

int main(int argc, char** argv) {
  int flaw = kNone;
  while (argc > 2 && std::strcmp(argv[2], kFlawNames[flaw]) != 0) {
    if (++flaw > kNoFence) return 2;
  }
  Memory* memory = nullptr;
  cudaMallocManaged(&memory, sizeof(Memory));
  int status = 0;
  for (const auto& [name, kernel] : kTests) {
    if (argc > 1 ? std::strcmp(argv[1], name) != 0 : kernel == deadlock) continue;
    std::printf("%s ", name);
    for (int launch = 0; launch < kLaunches; ++launch) {
      *memory = {};
      kernel<<<kBlocks, kThreads>>>(*memory, static_cast<Flaw>(flaw));
      if (cudaDeviceSynchronize() != cudaSuccess) return 2;
      std::putchar(memory->forbidden != 0 ? 'X' : '.');
      if (memory->forbidden != 0) status = 1;
    }
    std::putchar('\n');
  }
  return status;
}
