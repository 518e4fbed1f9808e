// Thread-block clusters: another block's shared memory, the cluster's barrier, and the grid's.

#include <cooperative_groups.h>

#include "async.cuh"

using namespace micro;

constexpr unsigned kTileBytes = 16 * kKiB;
constexpr int kSteps = 8;

extern __shared__ __align__(16) unsigned tile[];

__device__ unsigned in_rank(const void* pointer, unsigned rank) {
  unsigned address = 0;
  ASM_SINCE_SM_90("mapa.shared::cluster.u32 %0, %1, %2;"
                  : "=r"(address)
                  : "r"(shared_address(pointer)), "r"(rank));
  return address;
}

__device__ void arrive() { ASM_SINCE_SM_90("barrier.cluster.arrive.aligned;" ::: "memory"); }
__device__ void wait() { ASM_SINCE_SM_90("barrier.cluster.wait.aligned;" ::: "memory"); }
__device__ void cluster_sync() { arrive(), wait(); }

/// Each block takes more than half of an SM's shared memory, and so has the SM to itself.
struct Clusters : cudaLaunchConfig_t {
  template <class Kernel>
  Clusters(Kernel kernel, unsigned size, unsigned threads, unsigned count = 1)
      : cudaLaunchConfig_t{size * count, threads, gpu().sharedMemPerBlockOptin - kKiB,
                           {},           &shape,  1} {
    shape.val.clusterDim = {size, 1, 1};
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               dynamicSmemBytes));
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
  }
  cudaLaunchAttribute shape{cudaLaunchAttributeClusterDimension};
};

/// Of rank 0 in a cluster of two.
template <class Kernel, class... Arguments>
double pair_cycles_per_trip(Kernel kernel, int threads, Arguments... arguments) {
  const Clusters pair(kernel, 2, threads);
  return slope(effort(256, 8), [&](int trips) {
    return loop_cycles(
        trips, [&](Timer timer) { check(cudaLaunchKernelEx(&pair, kernel, timer, arguments...)); });
  });
}

constexpr int kHops = 64;

/// The word holds its own address. As published, the atomic's hop has a multiply-add.
template <bool kAtomic>
__global__ void chase(Timer timer, unsigned rank) {
  unsigned at = in_rank(tile, rank);
  tile[0] = at;
  cluster_sync();
  if (blockIdx.x == 0) {
    timer.unrolled<kHops>([&](int) {
      if (kAtomic) {
        ASM_SINCE_SM_90("atom.shared::cluster.add.u32 %0, [%0], %1;" : "+r"(at) : "r"(timer.zero));
        at = at * (timer.zero + 1) + timer.zero;
      } else {
        ASM_SINCE_SM_90("ld.shared::cluster.u32 %0, [%0];" : "+r"(at)::"memory");
      }
    });
  }
  keep(at);
  cluster_sync();
}

template <bool kAtomic, unsigned kRank>
double latency(long) {
  return pair_cycles_per_trip(chase<kAtomic>, 1, kRank) / kHops;
}

enum class Move { kLoad, kStore, kAdd };

/// `kSteps` accesses by each thread, `stride` bytes apart.
template <Move kMove>
__device__ void move(unsigned base, unsigned stride, unsigned& sum) {
  uint4 values[kSteps] = {};
  const unsigned at = base + threadIdx.x * stride;
#pragma unroll
  for (int step = 0; step < kSteps; ++step) {
    uint4& v = values[step];
    if (kMove == Move::kLoad) {
      ASM_SINCE_SM_90("ld.shared::cluster.v4.u32 {%0, %1, %2, %3}, [%4];"
                      : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                      : "r"(at + step * kTileBytes)
                      : "memory");
    } else if (kMove == Move::kStore) {
      ASM_SINCE_SM_90(
          "st.shared::cluster.v4.u32 [%0], {%1, %1, %1, %1};" ::"r"(at + step * kTileBytes),
          "r"(sum)
          : "memory");
    } else {
      ASM_SINCE_SM_90("red.shared::cluster.add.u32 [%0], %1;" ::"r"(at), "r"(at) : "memory");
    }
  }
#pragma unroll
  for (const uint4& v : values) sum += v.x ^ v.y ^ v.z ^ v.w;
}

template <Move kMove>
__global__ void __launch_bounds__(kFullBlock) one_way(Timer timer, unsigned stride) {
  unsigned sum = 0;
  cluster_sync();
  if (blockIdx.x == 0) timer.loop([&] { move<kMove>(in_rank(tile, 1), stride, sum); });
  keep(sum);
  cluster_sync();
}

template <Move kMove>
double bandwidth(long) {
  return kSteps * kTileBytes / pair_cycles_per_trip(one_way<kMove>, kFullBlock, 16U);
}

double atomic_throughput(long words) {
  return kSteps * kFullBlock / pair_cycles_per_trip(one_way<Move::kAdd>, kFullBlock, 4U * words);
}

__global__ void __launch_bounds__(kFullBlock) ring(int trips, unsigned size) {
  unsigned sum = 0;
  cluster_sync();
#pragma unroll 1
  for (; trips > 0; --trips) move<Move::kLoad>(in_rank(tile, (blockIdx.x + 1) % size), 16, sum);
  keep(sum);
  cluster_sync();
}

double active_clusters(long size) {
  const Clusters one(ring, size, kFullBlock);
  int count = 0;
  check(cudaOccupancyMaxActiveClusters(&count, ring, &one));
  return count;
}

double ring_bandwidth(long size) {
  const Clusters all(ring, size, kFullBlock, active_clusters(size));
  if (all.gridDim.x == 0) return kUnavailable;
  return 1.0 * all.gridDim.x * kSteps * kTileBytes / ns_per_trip(effort(64, 1), [&](int trips) {
           check(cudaLaunchKernelEx(&all, ring, trips, static_cast<unsigned>(size)));
         });
}

/// Rank 0 copies a tile in each trip, and rank 1 waits for them all.
__global__ void copy_tiles(Timer timer) {
  __shared__ unsigned long long storage;
  const Barrier own{shared_address(&storage)};
  own.init_for_copies();
  cluster_sync();
  if (blockIdx.x == 0) {
#pragma unroll 1
    for (int left = timer.trips; left > 0; --left) {
      ASM_SINCE_SM_90(
          "cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%0], [%1], %2, "
          "[%3];" ::"r"(in_rank(tile, 1)),
          "r"(shared_address(tile)), "n"(kTileBytes), "r"(in_rank(&storage, 1))
          : "memory");
    }
  } else {
    const long long start = now();
    own.arrive_expecting(timer.trips * kTileBytes);
    own.wait(0);
    timer.spans[0] = {start, now()};
  }
  cluster_sync();
}

double copy_bandwidth(long) {
  const Clusters pair(copy_tiles, 2, 1);
  return kTileBytes / slope(16, [&](int copies) {
           return loop_cycles(
               copies, [&](Timer timer) { check(cudaLaunchKernelEx(&pair, copy_tiles, timer)); });
         });
}

/// The two blocks take turns to send a word, by st.async or to a flag that the other polls.
template <bool kAsync>
__global__ void ping_pong(Timer timer) {
  __shared__ unsigned long long storage;
  const Barrier own{shared_address(&storage)};
  volatile unsigned& flag = tile[0];
  const unsigned word = in_rank(tile, blockIdx.x ^ 1), barrier = in_rank(&storage, blockIdx.x ^ 1);
  flag = 0;
  own.init(1);
  cluster_sync();
  unsigned turn = 0;
  const auto send = [&] {
    if (kAsync) {
      ASM_SINCE_SM_90(
          "st.async.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];" ::"r"(word),
          "r"(turn), "r"(barrier)
          : "memory");
    } else {
      ASM_SINCE_SM_90("st.volatile.shared::cluster.u32 [%0], %1;" ::"r"(word), "r"(turn)
                      : "memory");
    }
  };
  timer.loop([&] {
    ++turn;
    if (kAsync) own.arrive_expecting(sizeof turn);
    if (blockIdx.x == 0) send();
    if (kAsync) own.wait(~turn % 2);
    while (!kAsync && flag != turn) {
    }
    if (blockIdx.x == 1) send();
  });
  cluster_sync();
}

template <bool kAsync>
double round_trip(long) {
  return pair_cycles_per_trip(ping_pong<kAsync>, 1);
}

enum class Part { kNothing, kArrive, kArriveRelaxed, kWait, kSync };

/// From the first warp's start until the last one's end.
template <Part kPart>
__global__ void time_barrier(Timer timer) {
  long long start = 0, stop = 0;
#pragma unroll 1
  for (int round = 0; round < timer.trips; ++round) {
    cluster_sync();
    if (kPart == Part::kWait) {
      arrive();
      for (const long long until = now() + 2000; now() < until;) {
      }
    }
    start = now();
    if (kPart == Part::kArrive || kPart == Part::kSync) arrive();
    if (kPart == Part::kArriveRelaxed) {
      ASM_SINCE_SM_90("barrier.cluster.arrive.relaxed.aligned;" ::: "memory");
    }
    if (kPart == Part::kWait || kPart == Part::kSync) wait();
    stop = now();
    if (kPart == Part::kArrive || kPart == Part::kArriveRelaxed) wait();
  }
  if (blockIdx.x == 0 && threadIdx.x % kWarp == 0) timer.spans[threadIdx.x / kWarp] = {start, stop};
}

template <Part kPart>
double gross_cycles(long warps) {
  const Clusters pair(time_barrier<kPart>, 2, std::max(warps, 1L) * kWarp);
  return typical([&] {
    return loop_cycles(
        3, [&](Timer timer) { check(cudaLaunchKernelEx(&pair, time_barrier<kPart>, timer)); });
  });
}

/// One warp's, if there is no parameter.
template <Part kPart>
double barrier_cycles(long warps) {
  return gross_cycles<kPart>(warps) - gross_cycles<Part::kNothing>(warps);
}

__global__ void sync_grid(Timer timer) {
  timer.loop([] { cooperative_groups::this_grid().sync(); });
}

double grid_sync(long blocks) {
  if (!gpu().cooperativeLaunch || blocks > gpu().multiProcessorCount) return kUnavailable;
  return slope(effort(256, 8), [&](int trips) {
    return loop_cycles(trips, [&](Timer timer) {
      void* arguments[] = {&timer};
      check(cudaLaunchCooperativeKernel(sync_grid, blocks, kWarp, arguments));
    });
  });
}

int main(int argc, char** argv) {
  const Points warps{1, kFullBlock / kWarp, {1, 4, 16, 32}, {1, 32}};
  const Points sizes{1, 16, {2, 4, 8, 16}, {2}};
  return run(
      argc, argv,
      {{"dsmem_latency", "cycles", since_sm<90, latency<false, 1>>},
       {"dsmem_own_latency", "cycles", since_sm<90, latency<false, 0>>},
       {"dsmem_atomic_latency", "cycles", since_sm<90, latency<true, 1>>},
       {"dsmem_load_bandwidth", "B/cycle", since_sm<90, bandwidth<Move::kLoad>>},
       {"dsmem_store_bandwidth", "B/cycle", since_sm<90, bandwidth<Move::kStore>>},
       {"dsmem_copy_bandwidth", "B/cycle", since_sm<90, copy_bandwidth>},
       {"dsmem_atomic_throughput",
        "ops/cycle",
        since_sm<90, atomic_throughput>,
        {0, 32, {0, 1}, {1}}},
       {"dsmem_ring_bandwidth", "GB/s", since_sm<90, ring_bandwidth>, sizes},
       {"st_async_round_trip", "cycles", since_sm<90, round_trip<true>>},
       {"dsmem_flag_round_trip", "cycles", since_sm<90, round_trip<false>>},
       {"cluster_arrive", "cycles", since_sm<90, barrier_cycles<Part::kArrive>>, warps},
       {"cluster_arrive_relaxed", "cycles", since_sm<90, barrier_cycles<Part::kArriveRelaxed>>},
       {"cluster_wait", "cycles", since_sm<90, barrier_cycles<Part::kWait>>},
       {"cluster_sync", "cycles", since_sm<90, barrier_cycles<Part::kSync>>, warps},
       {"active_clusters", "clusters", since_sm<90, active_clusters>, sizes},
       {"grid_sync", "cycles", grid_sync, {1, 1024, {1, 8, 64}, {8}}}},
      wake_gpu);
}
