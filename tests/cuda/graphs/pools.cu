// Stream-ordered allocation: from pools, and in graphs.

#include <cstdint>

#include "helpers.h"

constexpr uint64_t kMiB = 1 << 20;

uint64_t attribute(cudaMemPool_t pool, cudaMemPoolAttr which) {
  uint64_t value = 0;
  OK(cudaMemPoolGetAttribute(pool, which, &value));
  return value;
}

bool holds(cudaMemPool_t pool, uint64_t used, uint64_t reserved) {
  return attribute(pool, cudaMemPoolAttrUsedMemCurrent) == used &&
         attribute(pool, cudaMemPoolAttrReservedMemCurrent) == reserved;
}

size_t free_memory() {
  size_t free = 0;
  size_t total = 0;
  OK(cudaMemGetInfo(&free, &total));
  return free;
}

cudaMemPool_t new_pool(size_t most = 0, cudaMemLocation location = {cudaMemLocationTypeDevice, 0}) {
  const cudaMemPoolProps properties{cudaMemAllocationTypePinned, cudaMemHandleTypeNone, location,
                                    nullptr, most};
  cudaMemPool_t pool = nullptr;
  OK(cudaMemPoolCreate(&pool, &properties));
  return pool;
}

int* take(cudaMemPool_t pool, size_t bytes, cudaStream_t stream) {
  int* pointer = nullptr;
  OK(cudaMallocFromPoolAsync(&pointer, bytes, pool, stream));
  return pointer;
}

void figures() {
  cudaMemPool_t pool = nullptr;
  OK(cudaDeviceGetDefaultMemPool(&pool, 0));
  GIVES(cudaErrorInvalidValue, cudaMemPoolDestroy(pool));
  CHECK(holds(pool, 0, 0) && attribute(pool, cudaMemPoolAttrReleaseThreshold) == 0);
  CHECK(attribute(pool, cudaMemPoolReuseAllowOpportunistic) == 1);
  const size_t before = free_memory();
  void *small, *big;
  OK(cudaMallocAsync(&small, 1000, nullptr));
  OK(cudaMallocAsync(&big, 40 * kMiB, nullptr));
  CHECK(holds(pool, 40 * kMiB + 1000, 96 * kMiB) && free_memory() == before - 96 * kMiB);
  GIVES(cudaErrorInvalidValue, cudaMemsetAsync(small, 0, 1001));
  OK(cudaFreeAsync(big, nullptr));
  GIVES(cudaErrorInvalidValue, cudaFreeAsync(big, nullptr));
  CHECK(holds(pool, 1000, 96 * kMiB));
  OK(cudaStreamSynchronize(nullptr));
  CHECK(holds(pool, 1000, 32 * kMiB));
  CHECK(attribute(pool, cudaMemPoolAttrUsedMemHigh) == 40 * kMiB + 1000);

  uint64_t value = UINT64_MAX;
  GIVES(cudaErrorInvalidValue, cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &value));
  OK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &value));
  OK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReservedMemHigh, &(value = 0)));
  CHECK(attribute(pool, cudaMemPoolAttrReservedMemHigh) == 32 * kMiB);
  OK(cudaFree(small));
  OK(cudaMemPoolTrimTo(pool, 1));
  CHECK(holds(pool, 0, 32 * kMiB));
  OK(cudaMemPoolTrimTo(pool, 0));
  CHECK(holds(pool, 0, 0) && free_memory() == before);
  GIVES(cudaErrorMemoryAllocation, cudaMallocAsync(&big, SIZE_MAX, nullptr));
}

void reuse() {
  const cudaStream_t first = new_stream(), second = new_stream(), third = new_stream();
  const cudaEvent_t freed = new_event();
  const cudaMemPool_t pool = new_pool();
  int* const pointer = take(pool, 32 * kMiB, first);
  OK(cudaFreeAsync(pointer, first));
  CHECK(take(pool, 32 * kMiB, first) == pointer);
  OK(cudaFreeAsync(pointer, first));
  CHECK(take(pool, 32 * kMiB, second) != pointer);
  OK(cudaEventRecord(freed, first));
  OK(cudaStreamWaitEvent(third, freed));
  CHECK(take(pool, 32 * kMiB, third) == pointer);

  // A pool that cannot grow makes the new user wait for the old one.
  const cudaMemPool_t full = new_pool(32 * kMiB);
  int* const word = take(full, 32 * kMiB, first);
  busy<<<1, 1, 0, first>>>(50000);
  OK(cudaMemsetAsync(word, 1, 4, first));
  OK(cudaFreeAsync(word, first));
  CHECK(take(full, 4, second) == word);
  OK(cudaMemsetAsync(word, 0, 4, second));
  CHECK(read(word) == 0);
  void* more = nullptr;
  GIVES(cudaErrorMemoryAllocation, cudaMallocFromPoolAsync(&more, 32 * kMiB, full, first));

  // Nearly all of a limit can be used.
  const cudaMemPool_t limited = new_pool(64 * kMiB);
  take(limited, 1000, first);
  take(limited, 63 * kMiB, first);
  CHECK(holds(limited, 63 * kMiB + 1000, 64 * kMiB));
}

void lifetimes_and_places() {
  const cudaMemPool_t pool = new_pool();
  cudaMemPool_t current, standard;
  OK(cudaDeviceSetMemPool(0, pool));
  int* word = nullptr;
  OK(cudaMallocAsync(&word, 4, nullptr));
  CHECK(holds(pool, 4, 32 * kMiB));
  OK(cudaMemPoolDestroy(pool));
  GIVES(cudaErrorInvalidValue, cudaMemPoolTrimTo(pool, 0));
  OK(cudaDeviceGetMemPool(&current, 0));
  OK(cudaDeviceGetDefaultMemPool(&standard, 0));
  OK(cudaMemset(word, 0, 4));
  append<<<1, 1>>>(word, 7);
  CHECK(current == standard && read(word) == 7);
  const size_t before = free_memory();
  OK(cudaFree(word));
  CHECK(free_memory() == before + 32 * kMiB);

  cudaMemLocation peer{cudaMemLocationTypeDevice, 1};
  const cudaMemPool_t remote = new_pool(0, peer);
  GIVES(cudaErrorInvalidValue, cudaDeviceSetMemPool(0, remote));
  cudaMemAccessDesc access{{cudaMemLocationTypeDevice, 0}};
  OK(cudaMemPoolGetAccess(&access.flags, remote, &access.location));
  CHECK(access.flags == cudaMemAccessFlagsProtNone);
  access.flags = cudaMemAccessFlagsProtReadWrite;
  OK(cudaMemPoolSetAccess(remote, &access, 1));
  for (const cudaMemPool_t source : {remote, new_pool(0, {cudaMemLocationTypeHost})}) {
    word = take(source, 4, nullptr);
    OK(cudaMemsetAsync(word, 0, 4));
    append<<<1, 1>>>(word, 8);
    CHECK(read(word) == 8);
    cudaPointerAttributes place{};
    OK(cudaPointerGetAttributes(&place, word));
    CHECK(source == remote ? place.device == 1 : place.type == cudaMemoryTypeHost);
    OK(cudaFreeAsync(word, nullptr));
  }
  OK(cudaDeviceSynchronize());
}

uint64_t graph_memory() {
  uint64_t bytes = 0;
  OK(cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrReservedMemCurrent, &bytes));
  return bytes;
}

void scratch_in_graphs(int* word) {
  const cudaStream_t stream = new_stream();
  int* scratch[2];
  const auto make = [&] {
    return captured(stream, [&] {
      for (int*& pointer : scratch) {
        OK(cudaMallocAsync(&pointer, 64 * kMiB, stream));
        OK(cudaMemcpyAsync(pointer, word, 4, cudaMemcpyDefault, stream));
        append<<<1, 1, 0, stream>>>(pointer, 3);
        OK(cudaMemcpyAsync(word, pointer, 4, cudaMemcpyDefault, stream));
        OK(cudaFreeAsync(pointer, stream));
      }
    });
  };
  const cudaGraph_t graph = make();
  const cudaGraphExec_t first = instantiate(graph), second = instantiate(make());
  CHECK(scratch[0] == scratch[1] && graph_memory() == 0);
  CHECK(digits_from(first, word) == 33);
  GIVES(cudaErrorInvalidValue, cudaMemset(scratch[0], 0, 4));
  OK(cudaGraphLaunch(first, stream));
  OK(cudaGraphLaunch(second, stream));
  OK(cudaDeviceSynchronize());
  CHECK(graph_memory() == 64 * kMiB);
  OK(cudaGraphLaunch(first, stream));
  OK(cudaGraphLaunch(second, new_stream()));
  OK(cudaDeviceSynchronize());
  CHECK(graph_memory() == 128 * kMiB);
  OK(cudaDeviceGraphMemTrim(0));
  CHECK(graph_memory() == 0);

  cudaGraphExec_t again = nullptr;
  cudaGraph_t twin = nullptr;
  cudaGraphNode_t node = nullptr;
  size_t one = 1;
  GIVES(cudaErrorNotSupported, cudaGraphInstantiate(&again, graph));
  GIVES(cudaErrorNotSupported, cudaGraphClone(&twin, graph));
  OK(cudaGraphGetNodes(graph, &node, &one));
  GIVES(cudaErrorNotSupported, cudaGraphDestroyNode(node));
  GIVES(cudaErrorInvalidValue, cudaGraphAddMemFreeNode(&node, new_graph(), nullptr, 0, word));
  GIVES(cudaErrorInvalidValue, cudaGraphAddMemFreeNode(&node, new_graph(), nullptr, 0, scratch[0]));
}

void results_of_graphs() {
  const cudaGraph_t graph = new_graph(), freer = new_graph();
  cudaMemAllocNodeParams request{{cudaMemAllocationTypePinned, {}, {cudaMemLocationTypeDevice}}};
  cudaGraphNode_t node, free;
  GIVES(cudaErrorInvalidValue, cudaGraphAddMemAllocNode(&node, graph, nullptr, 0, &request));
  request.bytesize = 4;
  OK(cudaGraphAddMemAllocNode(&node, graph, nullptr, 0, &request));
  int* const result = static_cast<int*>(request.dptr);
  add_kernel(graph, {node}, append, result, 0);
  OK(cudaGraphAddMemFreeNode(&free, freer, nullptr, 0, result));
  GIVES(cudaErrorInvalidValue, cudaGraphAddMemFreeNode(&free, graph, &node, 1, result));
  cudaGraphExec_t executable = instantiate(graph);
  const cudaGraphExec_t release = instantiate(freer);
  GIVES(cudaErrorInvalidValue, cudaGraphLaunch(release, nullptr));
  OK(cudaGraphLaunch(executable, nullptr));
  GIVES(cudaErrorInvalidValue, cudaGraphLaunch(executable, nullptr));
  OK(cudaFreeAsync(result, nullptr));
  OK(cudaGraphLaunch(executable, nullptr));
  OK(cudaGraphLaunch(release, nullptr));
  OK(cudaGraphExecDestroy(executable));

  executable = instantiate(graph, cudaGraphInstantiateFlagAutoFreeOnLaunch);
  OK(cudaGraphLaunch(executable, nullptr));
  OK(cudaGraphLaunch(executable, nullptr));
  OK(cudaGraphExecDestroy(executable));
  OK(cudaGraphDestroy(graph));
  OK(cudaMemset(result, 0, 4));
  OK(cudaDeviceGraphMemTrim(0));
  append<<<1, 1>>>(result, 6);
  CHECK(read(result) == 6 && graph_memory() == 32 * kMiB);
  OK(cudaFree(result));
  append<<<1, 1>>>(result, 6);
  GIVES(cudaErrorIllegalAddress, cudaDeviceSynchronize());
}

int main() {
  int* word = new_word();
  figures();
  reuse();
  lifetimes_and_places();
  scratch_in_graphs(word);
  results_of_graphs();
  return failures;
}
