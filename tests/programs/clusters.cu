// Thread-block clusters, through cooperative groups and cuda::ptx.

#include <cooperative_groups.h>
#include <cuda.h>

#include <cuda/ptx>

#include "cases.h"

namespace cg = cooperative_groups;
namespace ptx = cuda::ptx;

namespace {

constexpr unsigned kThreads = 64;

struct Config : cudaLaunchConfig_t {
  Config(dim3 grid, dim3 cluster, size_t shared_bytes = 0, bool cooperative = false)
      : cudaLaunchConfig_t{grid, kThreads, shared_bytes, nullptr, attributes, 2} {
    attributes[0].val.clusterDim = {cluster.x, cluster.y, cluster.z};
    attributes[1].val.cooperative = cooperative;
  }
  cudaLaunchAttribute attributes[2] = {{cudaLaunchAttributeClusterDimension},
                                       {cudaLaunchAttributeCooperative}};
};

template <typename... Parameters, typename... Arguments>
cudaError_t launch(const Config& config, void (*kernel)(Parameters...), Arguments... arguments) {
  return cudaLaunchKernelEx(&config, kernel, arguments...);
}

__host__ __device__ uint32_t digits(dim3 value) { return value.x + 10 * value.y + 100 * value.z; }

__global__ void where(uint32_t* out) {
  const cg::cluster_group cluster = cg::this_cluster();
  const cg::grid_group grid = cg::this_grid();
  __shared__ int word;
  int* const next = cluster.map_shared_rank(&word, (cluster.block_rank() + 1) % 6);
  uint32_t* const own = out + 6 * grid.block_rank();
  own[0] = digits(cluster.block_index()) + 1000 * cluster.block_rank();
  own[1] = digits(cluster.dim_blocks()) + 1000 * cluster.num_blocks();
  own[2] = digits(grid.cluster_index()) + 1000 * digits(grid.dim_clusters());
  own[3] = cluster.query_shared_rank(&word) + 10 * cluster.query_shared_rank(next);
  own[4] = __isShared(next) + 2 * __isClusterShared(next) + 4 * __clusterDimIsSpecified();
  own[5] = cluster.map_shared_rank(next, cluster.block_rank()) == &word;
}

void registers() {
  uint32_t* out = managed<uint32_t>(6 * 48);
  launch({{4, 6, 2}, {2, 3, 1}}, where, out);
  expect(out, 6 * 48, [](unsigned index) {
    const unsigned block = index / 6, x = block % 4, y = block / 4 % 6, z = block / 24;
    const unsigned rank = x % 2 + 2 * (y % 3);
    const uint32_t wanted[] = {digits({x % 2, y % 3, 0}) + 1000 * rank,
                               6132,
                               digits({x / 2, y / 3, z}) + 222000,
                               rank + 10 * ((rank + 1) % 6),
                               6,
                               1};
    return wanted[index % 6];
  });
}

/// Each lane stores to one block and loads from another, so a warp reaches them all at once.
__global__ void shuffle(uint32_t* out) {
  __shared__ uint4 slots[kThreads];
  const cg::cluster_group cluster = cg::this_cluster();
  const unsigned size = cluster.num_blocks(), rank = cluster.block_rank(), lane = threadIdx.x;
  cluster.sync();
  const uint32_t value = scramble(thread_in_grid());
  *cluster.map_shared_rank(&slots[lane], (rank + lane) % size) = {value, 1, 2, ~value};
  cluster.sync();
  const uint4 seen = *cluster.map_shared_rank(&slots[lane], (rank + 2 * lane + 1) % size);
  out[thread_in_grid()] = seen.x * (seen.y + seen.z) + seen.w;
  cluster.sync();
}

void check_shuffle(const uint32_t* out, unsigned blocks, unsigned size) {
  expect(out, blocks * kThreads, [=](unsigned index) {
    const unsigned block = index / kThreads, lane = index % kThreads;
    const unsigned writer = block / size * size + (block + lane + 1) % size;
    return 2 * scramble(writer * kThreads + lane) - 1;
  });
}

void loads_and_stores() {
  cudaFuncSetAttribute(shuffle, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
  for (const unsigned size : {1, 2, 3, 8, 16}) {
    uint32_t* out = managed<uint32_t>(3 * size * kThreads);
    launch({3 * size, size}, shuffle, out);
    check_shuffle(out, 3 * size, size);
  }
}

/// One load whose lanes go to global memory, to the block's own, and to another's.
__global__ void __cluster_dims__(2) mixed(const uint32_t* global, uint32_t* out) {
  __shared__ uint32_t word;
  const cg::cluster_group cluster = cg::this_cluster();
  word = 10 + blockIdx.x;
  cluster.sync();
  const unsigned way = threadIdx.x % 3;
  const volatile uint32_t* from = way == 2 ? global : cluster.map_shared_rank(&word, way);
  out[thread_in_grid()] = *from;
  cluster.sync();
}

void mixed_spaces() {
  uint32_t* global = managed<uint32_t>();
  uint32_t* out = managed<uint32_t>(2 * kThreads);
  *global = 12;
  mixed<<<2, kThreads>>>(global, out);
  expect(out, 2 * kThreads, [](unsigned index) { return 10 + index % kThreads % 3; });
}

constexpr unsigned kBins = 32;

/// The programming guide's example: each block holds a quarter of the bins.
__global__ void __cluster_dims__(4) count(uint32_t* totals) {
  __shared__ uint32_t bins[kBins / 4];
  const cg::cluster_group cluster = cg::this_cluster();
  if (threadIdx.x < kBins / 4) bins[threadIdx.x] = 0;
  cluster.sync();
  const unsigned bin = scramble(thread_in_grid()) % kBins;
  atomicAdd(cluster.map_shared_rank(bins, bin / (kBins / 4)) + bin % (kBins / 4), 1);
  cluster.sync();
  if (threadIdx.x < kBins / 4) {
    atomicAdd(&totals[cluster.block_rank() * kBins / 4 + threadIdx.x], bins[threadIdx.x]);
  }
}

void histogram() {
  constexpr unsigned kBlocks = 640;
  uint32_t* totals = managed<uint32_t>(kBins);
  count<<<kBlocks, kThreads>>>(totals);
  uint32_t wanted[kBins] = {};
  for (unsigned index = 0; index < kBlocks * kThreads; ++index) ++wanted[scramble(index) % kBins];
  expect(totals, kBins, [&](unsigned bin) { return wanted[bin]; });
}

/// A lock in rank 0 guards a word in the last rank, and one in global memory.
__global__ void __cluster_dims__(4) take_turns(uint32_t* out) {
  __shared__ uint32_t lock, sum;
  const cg::cluster_group cluster = cg::this_cluster();
  lock = sum = 0;
  cluster.sync();
  if (threadIdx.x % 8 == 0) {
    uint32_t* const shared_lock = cluster.map_shared_rank(&lock, 0);
    while (__nv_atomic_exchange_n(shared_lock, 1, __NV_ATOMIC_ACQUIRE, __NV_THREAD_SCOPE_CLUSTER) !=
           0) {
    }
    *cluster.map_shared_rank(&sum, 3) += 1;
    out[1] += 1;
    __nv_atomic_store_n(shared_lock, 0, __NV_ATOMIC_RELEASE, __NV_THREAD_SCOPE_CLUSTER);
  }
  cluster.sync();
  if (cluster.block_rank() == 3) out[0] = sum;
}

void spin_lock() {
  uint32_t* out = managed<uint32_t>(2);
  take_turns<<<4, kThreads>>>(out);
  expect(out, 2, [](unsigned) { return 4 * kThreads / 8; });
}

/// Threads and a whole block leave early, and the others arrive and wait on different paths.
__global__ void __cluster_dims__(3) thin_out(uint32_t* values, uint32_t* out) {
  if (blockIdx.x == 2 || threadIdx.x >= 40) return;
  values[thread_in_grid()] = scramble(thread_in_grid());
  if (threadIdx.x % 2 == 0) {
    ptx::barrier_cluster_arrive();
    ptx::barrier_cluster_wait();
  } else {
    __nanosleep(1000 * blockIdx.x);
    ptx::barrier_cluster_arrive(ptx::sem_release);
    ptx::barrier_cluster_wait(ptx::sem_acquire);
  }
  out[blockIdx.x * 40 + threadIdx.x] = values[thread_in_grid() ^ kThreads ^ 1];
}

void exited_threads() {
  uint32_t* out = managed<uint32_t>(80);
  thin_out<<<3, kThreads>>>(managed<uint32_t>(2 * kThreads), out);
  expect(out, 80, [](unsigned index) {
    return scramble((index / 40 * kThreads + index % 40) ^ kThreads ^ 1);
  });
}

enum class Way { kStores, kAsyncStores, kAsyncReductions, kBulkCopy, kBulkReduction };

/// Every block hands its values to the next, which waits for them at its own mbarrier.
__global__ void __cluster_dims__(4) hand_over(Way way, uint32_t* out) {
  __shared__ alignas(16) uint32_t mine[kThreads], given[kThreads];
  __shared__ uint64_t full;
  const cg::cluster_group cluster = cg::this_cluster();
  const unsigned next = (cluster.block_rank() + 1) % 4, lane = threadIdx.x;
  mine[lane] = scramble(thread_in_grid());
  given[lane] = 7;
  if (lane == 0) ptx::mbarrier_init(&full, way == Way::kStores ? kThreads : 1);
  ptx::fence_proxy_async();
  cluster.sync();
  uint32_t* const to = cluster.map_shared_rank(given, next);
  uint64_t* const barrier = cluster.map_shared_rank(&full, next);
  if (way == Way::kStores) {
    to[lane] = mine[lane];
    ptx::mbarrier_arrive(ptx::sem_release, ptx::scope_cluster, ptx::space_cluster, barrier);
  } else if (lane == 0) {
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cluster, ptx::space_cluster,
                                   barrier, sizeof given);
  }
  if (way == Way::kAsyncStores) ptx::st_async(to + lane, mine[lane], barrier);
  if (way == Way::kAsyncReductions) ptx::red_async(ptx::op_add, to + lane, mine[lane], barrier);
  if (way == Way::kBulkCopy && lane == 0) {
    ptx::cp_async_bulk(ptx::space_cluster, ptx::space_shared, to, mine, sizeof given, barrier);
  }
  if (way == Way::kBulkReduction && lane == 0) {
    ptx::cp_reduce_async_bulk(ptx::space_cluster, ptx::space_shared, ptx::op_add, to, mine,
                              sizeof given, barrier);
  }
  while (!ptx::mbarrier_try_wait_parity(ptx::sem_acquire, ptx::scope_cluster, &full, 0)) {
  }
  out[thread_in_grid()] = given[lane];
  cluster.sync();
}

void hand_overs() {
  for (const Way way : {Way::kStores, Way::kAsyncStores, Way::kAsyncReductions, Way::kBulkCopy,
                        Way::kBulkReduction}) {
    uint32_t* out = managed<uint32_t>(8 * kThreads);
    hand_over<<<8, kThreads>>>(way, out);
    const uint32_t before = way == Way::kAsyncReductions || way == Way::kBulkReduction ? 7 : 0;
    expect(out, 8 * kThreads, [=](unsigned index) {
      const unsigned block = index / kThreads;
      return before + scramble((block / 4 * 4 + (block + 3) % 4) * kThreads + index % kThreads);
    });
  }
}

/// Rank 1 loads for the ranks in the mask: a row in bulk, or a box that hangs over the tensor's
/// end.
__global__ void __cluster_dims__(4) share_tile(const __grid_constant__ CUtensorMap map,
                                               const uint32_t* row, uint16_t mask, uint32_t* out) {
  __shared__ alignas(128) uint32_t tile[kThreads];
  __shared__ uint64_t full;
  const cg::cluster_group cluster = cg::this_cluster();
  const bool receives = (mask >> cluster.block_rank() & 1) != 0;
  tile[threadIdx.x] = 7;
  if (threadIdx.x == 0) {
    ptx::mbarrier_init(&full, 1);
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &full,
                                   receives ? sizeof tile : 0);
  }
  ptx::fence_proxy_async();
  cluster.sync();
  if (cluster.block_rank() == 1 && threadIdx.x == 0) {
    const auto to = static_cast<uint32_t>(__cvta_generic_to_shared(tile));
    const auto barrier = static_cast<uint32_t>(__cvta_generic_to_shared(&full));
    if (row != nullptr) {
      asm volatile(
          "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster "
          "[%0], [%1], %2, [%3], %4;" ::"r"(to),
          "l"(row), "n"(sizeof tile), "r"(barrier), "h"(mask)
          : "memory");
    } else {
      asm volatile(
          "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
          ".multicast::cluster [%0], [%1, {0, 1}], [%2], %3;" ::"r"(to),
          "l"(&map), "r"(barrier), "h"(mask)
          : "memory");
    }
  }
  while (!ptx::mbarrier_try_wait_parity(&full, 0)) {
  }
  out[thread_in_grid()] = tile[threadIdx.x];
  cluster.sync();
}

void multicast() {
  uint32_t* data = managed<uint32_t>(kThreads);
  for (unsigned index = 0; index < kThreads; ++index) data[index] = scramble(index);
  void* encode = nullptr;
  cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &encode, 12000, cudaEnableDefault);
  CUtensorMap map;
  const cuuint64_t sizes[] = {16, 4}, stride = 64;
  const cuuint32_t box[] = {16, 4}, steps[] = {1, 1};
  reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(encode)(
      &map, CU_TENSOR_MAP_DATA_TYPE_UINT32, 2, data, sizes, &stride, box, steps, {}, {}, {}, {});
  for (const uint16_t mask : {0b1111, 0b0101}) {
    for (const bool tensor : {false, true}) {
      uint32_t* out = managed<uint32_t>(8 * kThreads);
      share_tile<<<8, kThreads>>>(map, tensor ? nullptr : data, mask, out);
      expect(out, 8 * kThreads, [=](unsigned index) {
        const unsigned from = index % kThreads + (tensor ? 16 : 0);
        if ((mask >> index / kThreads % 4 & 1) == 0) return 7U;
        return from < kThreads ? data[from] : 0;
      });
    }
  }
}

__global__ void meet(uint32_t* arrived, uint32_t* out) {
  if (threadIdx.x == 0) atomicAdd(arrived, 1);
  cg::this_grid().sync();
  out[blockIdx.x] = *arrived;
}

__global__ void linger() { __nanosleep(2000 * (1 + blockIdx.x % 5)); }

/// Clusters of two sizes take the room that a grid with none gives up.
void beside_others() {
  constexpr unsigned kBlocks = 120;
  cudaStream_t streams[3];
  for (cudaStream_t& stream : streams) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  uint32_t* out = managed<uint32_t>(2 * kBlocks * kThreads);
  linger<<<400, 1024, 0, streams[0]>>>();
  for (const unsigned index : {0, 1}) {
    Config config(kBlocks, index == 0 ? 8 : 3, 40000);
    config.stream = streams[1 + index];
    launch(config, shuffle, out + index * kBlocks * kThreads);
  }
  check_shuffle(out, kBlocks, 8);
  check_shuffle(out + kBlocks * kThreads, kBlocks, 3);
}

constexpr int kWholeSm = 200 << 10;

void cooperative() {
  cudaFuncSetAttribute(meet, cudaFuncAttributeMaxDynamicSharedMemorySize, kWholeSm);
  uint32_t* out = managed<uint32_t>(120);
  launch({120, 4, kWholeSm, true}, meet, managed<uint32_t>(), out);
  expect(out, 120, [](unsigned) { return 120U; });
  expect_value(launch({124, 4, kWholeSm, true}, meet, out, out),
               cudaErrorCooperativeLaunchTooLarge);
  cudaGetLastError();
}

__global__ void idle() {}
__global__ void __launch_bounds__(kThreads, 1, 2) bounded() {}

/// The counts are those that an H100 NVL gives, with one block on an SM and with two.
void occupancy() {
  int answer = 0;
  const Config plain(16, 1);
  cudaOccupancyMaxPotentialClusterSize(&answer, idle, &plain);
  expect_value(answer, 8);
  cudaOccupancyMaxPotentialClusterSize(&answer, bounded, &plain);
  expect_value(answer, 2);
  cudaOccupancyMaxPotentialClusterSize(&answer, count, &plain);
  expect_value(answer, 4);
  cudaFuncSetAttribute(idle, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
  cudaFuncSetAttribute(idle, cudaFuncAttributeMaxDynamicSharedMemorySize, kWholeSm);
  cudaOccupancyMaxPotentialClusterSize(&answer, idle, &plain);
  expect_value(answer, 16);
  const int measured[][3] = {{2, 66, 132}, {3, 39, 79}, {4, 30, 62}, {8, 15, 30}, {16, 7, 14}};
  for (const auto& row : measured) {
    for (const int per_sm : {1, 2}) {
      const Config config(row[0], row[0], kWholeSm / per_sm);
      cudaOccupancyMaxActiveClusters(&answer, idle, &config);
      expect_value(answer, row[per_sm]);
    }
  }
}

void bad_sizes() {
  const auto refused = [](cudaError_t error) { expect_value(error, cudaErrorInvalidClusterSize); };
  refused(launch({5, 2}, meet, nullptr, nullptr));
  refused(launch({9, 9}, meet, nullptr, nullptr));
  refused(launch({4, 4}, bounded));
  refused(launch({4, 2}, count, nullptr));
  cudaFuncSetAttribute(idle, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
  refused(launch({17, 17}, idle));
  expect_value(cudaFuncSetAttribute(count, cudaFuncAttributeRequiredClusterWidth, 2),
               cudaErrorNotPermitted);
  cudaFuncSetAttribute(bounded, cudaFuncAttributeRequiredClusterWidth, 2);
  refused(launch({2, {0, 0, 0}}, bounded));
  cudaFuncSetAttribute(bounded, cudaFuncAttributeRequiredClusterHeight, 1);
  cudaFuncSetAttribute(bounded, cudaFuncAttributeRequiredClusterDepth, 1);
  expect_value(launch({2, {0, 0, 0}}, bounded), cudaSuccess);
  refused(launch({3, {0, 0, 0}}, bounded));
  cudaFuncAttributes attributes;
  cudaFuncGetAttributes(&attributes, count);
  expect_value(attributes.requiredClusterWidth, 4);
  cudaGetLastError();
}

}  // namespace

int main(int argc, char** argv) {
  const Case cases[] = {{"registers", registers},         {"loads-and-stores", loads_and_stores},
                        {"mixed-spaces", mixed_spaces},   {"histogram", histogram},
                        {"spin-lock", spin_lock},         {"exited-threads", exited_threads},
                        {"hand-overs", hand_overs},       {"multicast", multicast},
                        {"cooperative", cooperative},     {"occupancy", occupancy},
                        {"beside-others", beside_others}, {"bad-sizes", bad_sizes}};
  return run_cases(argc, argv, cases);
}
