// Stream-ordered allocation: from pools, and in graphs.

#include "cuda/graph/call.h"
#include "cuda/graph/capture.h"
#include "cuda/graph/pools.h"
#include "cuda/graph/structure.h"

namespace warpwise::cuda::graph {
namespace {

using device::PoolAttributes;

cudaMemLocation on_device(int ordinal) {
  check_device(ordinal);
  return {cudaMemLocationTypeDevice, ordinal};
}

/// Without a `handle`, from the current pool of the stream's device.
void allocate_in_order(void** pointer, size_t bytes, std::optional<cudaMemPool_t> handle,
                       cudaStream_t stream) {
  at(pointer) = nullptr;
  const StreamOn target(stream);
  auto held = lock();
  const MemoryPool pool = handle
                              ? pool_of(*handle)
                              : current_pool(on_device(static_cast<int>(target.device.ordinal())),
                                             cudaMemAllocationTypePinned);
  pool.check_can_allocate();
  if (bytes == 0) return;
  const bool captured = capture_node(target, [&](Graph& graph, auto edges) -> Node& {
    std::vector<cudaMemAccessDesc> access;
    for (const auto& [ordinal, flags] : pool.access) {
      if (flags != cudaMemAccessFlagsProtNone) access.push_back({on_device(ordinal), flags});
    }
    cudaMemAllocNodeParams parameters{pool.properties, access.data(), access.size(), bytes};
    Node& node = add_allocation(graph, edges, parameters);
    *pointer = parameters.dptr;
    return node;
  });
  held.unlock();
  if (captured) return;
  *pointer = as_pointer(target.device.allocate_async(bytes, pool.id, target.id));
  note_origin(number(*pointer), pool.handle);
}

/// Null for the attributes that are numbers of bytes.
bool* switch_in(PoolAttributes& attributes, cudaMemPoolAttr which) {
  if (which == cudaMemPoolReuseFollowEventDependencies) return &attributes.follows_events;
  if (which == cudaMemPoolReuseAllowOpportunistic) return &attributes.opportunistic;
  if (which == cudaMemPoolReuseAllowInternalDependencies) return &attributes.adds_dependencies;
  return nullptr;
}

void read_attribute(PoolAttributes& attributes, cudaMemPoolAttr which, void* value) {
  if (const bool* setting = switch_in(attributes, which)) {
    at(static_cast<int*>(value)) = *setting ? 1 : 0;
    return;
  }
  uint64_t& bytes = at(static_cast<uint64_t*>(value));
  switch (which) {
    case cudaMemPoolAttrReleaseThreshold: bytes = attributes.release_threshold; return;
    case cudaMemPoolAttrReservedMemCurrent: bytes = attributes.reserved.current; return;
    case cudaMemPoolAttrReservedMemHigh: bytes = attributes.reserved.high; return;
    case cudaMemPoolAttrUsedMemCurrent: bytes = attributes.used.current; return;
    case cudaMemPoolAttrUsedMemHigh: bytes = attributes.used.high; return;
    default: refuse(Status::kInvalidValue, "there is no attribute {}", static_cast<int>(which));
  }
}

void write_attribute(PoolAttributes& attributes, cudaMemPoolAttr which, const void* value) {
  if (bool* setting = switch_in(attributes, which)) {
    *setting = at(static_cast<const int*>(value)) != 0;
    return;
  }
  if (which == cudaMemPoolAttrReleaseThreshold) {
    attributes.release_threshold = at(static_cast<const uint64_t*>(value));
    return;
  }
  if (which != cudaMemPoolAttrReservedMemHigh && which != cudaMemPoolAttrUsedMemHigh) {
    refuse(Status::kInvalidValue, "the attribute cannot be set");
  }
  if (at(static_cast<const uint64_t*>(value)) != 0) {
    refuse(Status::kInvalidValue, "a high mark can only be set to 0");
  }
  device::Gauge& gauge =
      which == cudaMemPoolAttrUsedMemHigh ? attributes.used : attributes.reserved;
  gauge.high = gauge.current;
}

cudaMemPoolAttr pool_attribute_for(cudaGraphMemAttributeType which) {
  switch (which) {
    case cudaGraphMemAttrUsedMemCurrent: return cudaMemPoolAttrUsedMemCurrent;
    case cudaGraphMemAttrUsedMemHigh: return cudaMemPoolAttrUsedMemHigh;
    case cudaGraphMemAttrReservedMemCurrent: return cudaMemPoolAttrReservedMemCurrent;
    case cudaGraphMemAttrReservedMemHigh: return cudaMemPoolAttrReservedMemHigh;
  }
  refuse(Status::kInvalidValue, "there is no attribute {}", static_cast<int>(which));
}

}  // namespace
}  // namespace warpwise::cuda::graph

using namespace warpwise::cuda;
using namespace warpwise::cuda::graph;

cudaError_t cudaMallocAsync(void** pointer, size_t bytes, cudaStream_t stream) {
  return call(__func__, [&] { allocate_in_order(pointer, bytes, std::nullopt, stream); });
}

cudaError_t cudaMallocFromPoolAsync(void** pointer, size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream) {
  return call(__func__, [&] { allocate_in_order(pointer, bytes, pool, stream); });
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) {
  return call(__func__, [&] {
    const StreamOn target(stream);
    const auto add = [&](Graph& graph, auto edges) -> Node& {
      return add_free(graph, edges, pointer);
    };
    if (pointer != nullptr && !capture_node(target, add)) {
      target.device.free_async(number(pointer), target.id);
    }
  });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  return graph_call(__func__, [&] {
    cudaMemPool_t& result = at(pool);
    result = create_pool(at(properties)).handle;
  });
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
  return graph_call(__func__, [&] { destroy(pool_of(pool)); });
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t keep) {
  return graph_call(__func__, [&] { pool_of(pool).device->trim_pool(pool_of(pool).id, keep); });
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr which, void* value) {
  return graph_call(__func__, [&] {
    const MemoryPool& found = pool_of(pool);
    found.device->with_pool(found.id, [&](auto& all) { read_attribute(all, which, value); });
  });
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr which, void* value) {
  return graph_call(__func__, [&] {
    const MemoryPool& found = pool_of(pool);
    found.device->with_pool(found.id, [&](auto& all) { write_attribute(all, which, value); });
  });
}

cudaError_t cudaMemPoolGetAccess(cudaMemAccessFlags* flags, cudaMemPool_t pool,
                                 cudaMemLocation* location) {
  return graph_call(__func__, [&] { at(flags) = pool_of(pool).access_from(at(location)); });
}

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t pool, const cudaMemAccessDesc* list, size_t count) {
  return graph_call(__func__, [&] {
    MemoryPool& found = pool_of(pool);
    for (size_t index = 0; index < count; ++index) found.set_access((&at(list))[index]);
  });
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int ordinal) {
  return graph_call(__func__, [&] {
    at(pool) = default_pool(on_device(ordinal), cudaMemAllocationTypePinned).handle;
  });
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* pool, int ordinal) {
  return graph_call(__func__, [&] {
    at(pool) = current_pool(on_device(ordinal), cudaMemAllocationTypePinned).handle;
  });
}

cudaError_t cudaDeviceSetMemPool(int ordinal, cudaMemPool_t pool) {
  return graph_call(__func__, [&] {
    set_current_pool(on_device(ordinal), cudaMemAllocationTypePinned, pool_of(pool));
  });
}

cudaError_t cudaMemGetDefaultMemPool(cudaMemPool_t* pool, cudaMemLocation* location,
                                     cudaMemAllocationType type) {
  return graph_call(__func__, [&] { at(pool) = default_pool(at(location), type).handle; });
}

cudaError_t cudaMemGetMemPool(cudaMemPool_t* pool, cudaMemLocation* location,
                              cudaMemAllocationType type) {
  return graph_call(__func__, [&] { at(pool) = current_pool(at(location), type).handle; });
}

cudaError_t cudaMemSetMemPool(cudaMemLocation* location, cudaMemAllocationType type,
                              cudaMemPool_t pool) {
  return graph_call(__func__, [&] { set_current_pool(at(location), type, pool_of(pool)); });
}

cudaError_t cudaDeviceGetGraphMemAttribute(int ordinal, cudaGraphMemAttributeType which,
                                           void* value) {
  return call(__func__, [&] {
    device_at(ordinal).with_graph_memory(
        [&](auto& all) { read_attribute(all, pool_attribute_for(which), value); });
  });
}

cudaError_t cudaDeviceSetGraphMemAttribute(int ordinal, cudaGraphMemAttributeType which,
                                           void* value) {
  return call(__func__, [&] {
    device_at(ordinal).with_graph_memory(
        [&](auto& all) { write_attribute(all, pool_attribute_for(which), value); });
  });
}

cudaError_t cudaDeviceGraphMemTrim(int ordinal) {
  return call(__func__, [&] { device_at(ordinal).trim_graph_memory(); });
}
