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
  bool is_imported = false;
  std::map<int, cudaMemAccessFlags> access;  // By device, and -1 for the host.

  cudaMemAccessFlags access_from(const cudaMemLocation& location) const;
  void check_can_allocate() const;
  void set_access(const cudaMemAccessDesc& description);
};

// These throw a Refusal for a pool, a location or a type that there cannot be.

MemoryPool& create_pool(const cudaMemPoolProps& properties);
MemoryPool& pool_of(cudaMemPool_t handle);
void destroy(MemoryPool& pool);
MemoryPool& default_pool(cudaMemLocation location, cudaMemAllocationType type);
MemoryPool& current_pool(cudaMemLocation location, cudaMemAllocationType type);
void set_current_pool(cudaMemLocation location, cudaMemAllocationType type, const MemoryPool& pool);

// These two take the graphs' lock themselves.

/// The pool gave the allocation that starts there.
void note_origin(uint64_t address, cudaMemPool_t pool);
/// Null unless it is from a pool.
cudaMemPool_t pool_holding(const device::Allocation& allocation);

}  // namespace warpwise::cuda::graph
