#pragma once

#include <map>

#include "cuda/graph/graph.h"

// Memory pools as programs know them. They are here because a captured allocation is a graph's.

namespace warpwise::cuda::graph {

struct MemoryPool {
  cudaMemPool_t handle = nullptr;
  device::Device* device = nullptr;
  device::PoolId id{};
  cudaMemPoolProps properties{};
  bool is_default = false;
  std::map<int, cudaMemAccessFlags> access;  // By device, and -1 for the host.

  cudaMemAccessFlags access_from(const cudaMemLocation& location) const;
  void set_access(const cudaMemAccessDesc& description);
};

// These throw a Refusal for a pool, a location or a type that there cannot be.

MemoryPool& create_pool(const cudaMemPoolProps& properties);
MemoryPool& pool_of(cudaMemPool_t handle);
void destroy(MemoryPool& pool);
MemoryPool& default_pool(cudaMemLocation location, cudaMemAllocationType type);
MemoryPool& current_pool(cudaMemLocation location, cudaMemAllocationType type);
void set_current_pool(cudaMemLocation location, cudaMemAllocationType type, const MemoryPool& pool);

}  // namespace warpwise::cuda::graph
