#include "cuda/graph/pools.h"

#include <tuple>

#include "cuda/front/properties.h"

namespace warpwise::cuda::graph {
namespace {

constexpr int kHost = -1;

using Home = std::tuple<cudaMemLocationType, int, cudaMemAllocationType>;

/// An address is used again after a free, so the allocation tells whether this still holds.
struct PoolOrigin {
  cudaMemPool_t pool = nullptr;
  device::Allocation allocation;
};

struct MemoryPools {
  std::map<uint64_t, PoolOrigin> origins;  // By address.
  std::map<uint64_t, MemoryPool> all;
  std::map<Home, uint64_t> defaults;
  std::map<Home, uint64_t> chosen;
};

MemoryPools& memory_pools() {
  static auto* const instance = new MemoryPools;
  return *instance;
}

/// The simulated host has one NUMA node.
Home home_of(cudaMemLocation location, cudaMemAllocationType type) {
  check_range("the allocations' type", type, cudaMemAllocationTypePinned,
              cudaMemAllocationTypeManaged);
  check_range(
      "the location's type", location.type,
      type == cudaMemAllocationTypeManaged ? cudaMemLocationTypeNone : cudaMemLocationTypeDevice,
      cudaMemLocationTypeHostNuma);
  const bool on_device = location.type == cudaMemLocationTypeDevice;
  if (on_device) check_range("the device", location.id, 0, the_device().device_count() - 1);
  if (location.type == cudaMemLocationTypeHostNuma) check_range("the NUMA node", location.id, 0, 0);
  return {location.type, on_device ? location.id : 0, type};
}

int accessor_at(const cudaMemLocation& location) {
  check_range("the location's type", location.type, cudaMemLocationTypeDevice,
              cudaMemLocationTypeHostNumaCurrent);
  if (location.type != cudaMemLocationTypeDevice) return kHost;
  check_device(location.id);
  return location.id;
}

device::MemoryKind kind_in(const cudaMemPoolProps& properties) {
  if (properties.allocType == cudaMemAllocationTypeManaged) return device::MemoryKind::kManaged;
  return properties.location.type == cudaMemLocationTypeDevice ? device::MemoryKind::kDevice
                                                               : device::MemoryKind::kPinned;
}

}  // namespace

cudaMemAccessFlags MemoryPool::access_from(const cudaMemLocation& location) const {
  const int accessor = accessor_at(location);
  if (properties.allocType == cudaMemAllocationTypeManaged ||
      accessor == accessor_at(properties.location)) {
    return cudaMemAccessFlagsProtReadWrite;
  }
  const auto found = access.find(accessor);
  return found != access.end() ? found->second : cudaMemAccessFlagsProtNone;
}

void MemoryPool::check_can_allocate() const {
  if (is_imported) refuse(Status::kInvalidValue, "an imported pool cannot allocate");
}

void MemoryPool::set_access(const cudaMemAccessDesc& description) {
  const cudaMemAccessFlags flags = description.flags;
  const int accessor = accessor_at(description.location);
  if (flags == access_from(description.location)) return;
  if (flags == cudaMemAccessFlagsProtRead) throw Declined("a pool cannot be made read-only");
  if (flags != cudaMemAccessFlagsProtNone && flags != cudaMemAccessFlagsProtReadWrite) {
    refuse(Status::kInvalidValue, "{} is not a kind of access", static_cast<int>(flags));
  }
  if (accessor == kHost || properties.allocType == cudaMemAllocationTypeManaged) {
    refuse(Status::kInvalidValue, "the access to this pool from there cannot change");
  }
  if (accessor == accessor_at(properties.location)) {
    refuse(Status::kInvalidDevice, "a device always has access to its own pools");
  }
  access[accessor] = flags;
  if (flags != cudaMemAccessFlagsProtNone && kind_in(properties) == device::MemoryKind::kDevice) {
    device_at(accessor).reach_pools_of(*device);
  }
}

MemoryPool& create_pool(const cudaMemPoolProps& properties) {
  const auto [place, ordinal, type] = home_of(properties.location, properties.allocType);
  const bool managed = type == cudaMemAllocationTypeManaged;
  const bool shareable = properties.handleTypes != cudaMemHandleTypeNone;
  if ((managed && (shareable || properties.maxSize != 0)) ||
      (place == cudaMemLocationTypeHost && shareable)) {
    refuse(Status::kInvalidValue, "such a pool can have no handle types, and if managed no size");
  }
  if (managed && properties_of(the_device().gpu()).concurrentManagedAccess == 0) {
    throw Declined("a managed pool needs a GPU with concurrent managed access");
  }
  if (shareable && properties.handleTypes != cudaMemHandleTypePosixFileDescriptor) {
    throw Declined("a pool can be shared with other processes only as a file descriptor");
  }
  device::Device& device = place == cudaMemLocationTypeDevice ? device_at(ordinal) : the_device();
  const device::PoolId id = device.create_pool(kind_in(properties), properties.maxSize);
  const uint64_t handle = new_handle();
  return memory_pools().all[handle] = {as_pointer<cudaMemPool_t>(handle), &device, id, properties};
}

MemoryPool& pool_of(cudaMemPool_t handle) {
  const auto found = memory_pools().all.find(number(handle));
  if (found == memory_pools().all.end()) {
    refuse(Status::kInvalidValue, "the memory pool was destroyed or never created");
  }
  return found->second;
}

void destroy(MemoryPool& pool) {
  if (pool.is_default) refuse(Status::kInvalidValue, "a default pool cannot be destroyed");
  pool.device->destroy_pool(pool.id);
  const uint64_t handle = number(pool.handle);
  std::erase_if(memory_pools().chosen, [&](const auto& item) { return item.second == handle; });
  memory_pools().all.erase(handle);
}

MemoryPool& default_pool(cudaMemLocation location, cudaMemAllocationType type) {
  uint64_t& handle = memory_pools().defaults[home_of(location, type)];
  if (handle == 0) {
    MemoryPool& pool = create_pool({.allocType = type, .location = location});
    pool.is_default = true;
    handle = number(pool.handle);
  }
  return memory_pools().all.at(handle);
}

MemoryPool& current_pool(cudaMemLocation location, cudaMemAllocationType type) {
  const auto chosen = memory_pools().chosen.find(home_of(location, type));
  return chosen != memory_pools().chosen.end() ? memory_pools().all.at(chosen->second)
                                               : default_pool(location, type);
}

void set_current_pool(cudaMemLocation location, cudaMemAllocationType type,
                      const MemoryPool& pool) {
  pool.check_can_allocate();
  const Home home = home_of(location, type);
  if (home != home_of(pool.properties.location, pool.properties.allocType)) {
    refuse(Status::kInvalidValue, "the pool has another location, or another type of allocations");
  }
  memory_pools().chosen[home] = number(pool.handle);
}

void note_origin(uint64_t address, cudaMemPool_t pool) {
  const std::optional<device::Allocation> allocation = the_device().allocation_at(address);
  const auto held = lock();
  if (allocation) memory_pools().origins[address] = {pool, *allocation};
}

cudaMemPool_t pool_holding(const device::Allocation& allocation) {
  const auto held = lock();
  const auto found = memory_pools().origins.find(allocation.address);
  if (found == memory_pools().origins.end()) return nullptr;
  const auto& [pool, given] = found->second;
  return given == allocation && given.serial == allocation.serial ? pool : nullptr;
}

}  // namespace warpwise::cuda::graph
