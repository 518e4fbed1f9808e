// What the driver tells of an address.

#include <mutex>
#include <optional>
#include <set>

#include "cuda/core/virtual_memory.h"
#include "cuda/driver/context.h"
#include "cuda/graph/pools.h"

namespace warpwise::cuda {
namespace {

using device::Allocation;

/// The allocations whose CU_POINTER_ATTRIBUTE_SYNC_MEMOPS is set. Here such copies always wait.
struct Synchronous {
  std::mutex mutex;
  std::set<uint64_t> serials;
};

Synchronous& synchronous() {
  static auto* const instance = new Synchronous;
  return *instance;
}

/// What holds an address. One in no allocation has null values.
class Pointee {
 public:
  explicit Pointee(CUdeviceptr address)
      : address_(address),
        found_(the_device().allocation_at(address)),
        place_(VirtualMemory::instance().place_of(address)),
        memory_(found_.value_or(Allocation{})) {
    if (!place_) return;
    memory_.address = place_->mapping;
    memory_.bytes = place_->mapping_bytes;
    if (place_->location != VirtualMemory::kHost) memory_.device = place_->location;
  }

  bool is_known() const { return found_ || place_; }
  bool is_mapped() const { return memory_.bytes != 0; }
  const Allocation& memory() const { return memory_; }
  /// No two allocations of a process have the same.
  uint64_t id() const {
    if (!is_mapped()) return 0;
    return place_ ? place_->handle | uint64_t{1} << 63
                  : memory_.serial | uint64_t{memory_.device} << 48;
  }

  void give(void* data, CUpointer_attribute attribute) const;

 private:
  CUcontext context() const;
  CUmemoryPool pool() const { return found_ ? graph::pool_holding(*found_) : nullptr; }
  unsigned access() const;
  bool copies_wait() const;

  CUdeviceptr address_;
  std::optional<Allocation> found_;
  std::optional<VirtualMemory::Place> place_;
  Allocation memory_;
};

/// Mappings and pools belong to no context.
CUcontext Pointee::context() const {
  if (!found_ || place_ || memory_.owner == device::Owner::kPool) return nullptr;
  return owner_of(Resource::kMemory, memory_.address)
      .value_or(primary_context(static_cast<CUdevice>(memory_.device)));
}

unsigned Pointee::access() const {
  if (place_) {
    const auto granted = place_->access.find(static_cast<int>(the_device().ordinal()));
    return granted != place_->access.end() ? granted->second : 0;
  }
  if (!found_ || !the_device().reaches(*found_)) return CU_POINTER_ATTRIBUTE_ACCESS_FLAG_NONE;
  const bool read_only = memory_.kind == device::MemoryKind::kRegistered &&
                         (memory_.flags & CU_MEMHOSTREGISTER_READ_ONLY) != 0;
  return read_only ? CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READ
                   : CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE;
}

bool Pointee::copies_wait() const {
  const std::scoped_lock lock(synchronous().mutex);
  return synchronous().serials.contains(id());
}

template <typename T>
void put(void* data, T value) {
  at(static_cast<T*>(data)) = value;
}

void put_flag(void* data, bool value) { put<unsigned>(data, value ? 1 : 0); }

void Pointee::give(void* data, CUpointer_attribute attribute) const {
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT: return put(data, context());
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      if (!is_mapped()) return put<unsigned>(data, 0);
      return put(data, memory_.on_host() ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return put<CUdeviceptr>(data, found_ ? address_ : 0);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      return put(data, memory_.host_can_access() ? as_pointer(address_) : nullptr);
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS: return put_flag(data, copies_wait());
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
    case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID: return put<unsigned long long>(data, id());
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
      return put_flag(data, memory_.kind == device::MemoryKind::kManaged);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return put(data, is_mapped() ? static_cast<int>(memory_.device) : CU_DEVICE_INVALID);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      return put<CUdeviceptr>(data, place_ ? place_->reservation : memory_.address);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
      return put<size_t>(data, place_ ? place_->reservation_bytes : memory_.bytes);
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR: return put<CUdeviceptr>(data, memory_.address);
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE: return put<size_t>(data, memory_.bytes);
    case CU_POINTER_ATTRIBUTE_MAPPED: return put_flag(data, is_mapped());
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS: return put(data, access());
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
      return put_flag(data, found_ && !place_ && memory_.kind == device::MemoryKind::kDevice &&
                                memory_.owner == device::Owner::kProgram && pool() == nullptr);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE: return put(data, pool());
    // No mapping can be exported, and no memory shared with devices of other kinds.
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
    case CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE: return put_flag(data, false);
    case CU_POINTER_ATTRIBUTE_P2P_TOKENS:
      refuse(Status::kNotSupported, "the attribute {}", static_cast<int>(attribute));
  }
  refuse(Status::kInvalidValue, "there is no attribute {}", static_cast<int>(attribute));
}

}  // namespace
}  // namespace warpwise::cuda

using namespace warpwise::cuda;

// The failures come with no warning: asking is how a program tells what a pointer is.

CUresult cuPointerGetAttribute(void* data, CUpointer_attribute attribute, CUdeviceptr address) {
  return initialised_call(__func__, [&] {
    const Pointee pointee(address);
    const bool asks_for_host = attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER;
    if (!pointee.is_known() || (asks_for_host && !pointee.memory().host_can_access())) {
      refuse(Status::kInvalidValue, "");
    }
    pointee.give(data, attribute);
  });
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** data,
                                CUdeviceptr address) {
  return initialised_call(__func__, [&] {
    const Pointee pointee(address);
    for (unsigned index = 0; index < count; ++index) {
      pointee.give((&at(data))[index], (&at(attributes))[index]);
    }
  });
}

CUresult cuMemGetAddressRange(CUdeviceptr* base, size_t* bytes, CUdeviceptr address) {
  return initialised_call(__func__, [&] {
    const Pointee pointee(address);
    if (!pointee.is_mapped()) refuse(Status::kNotFound, "");
    if (base != nullptr) *base = pointee.memory().address;
    if (bytes != nullptr) *bytes = pointee.memory().bytes;
  });
}

CUresult cuPointerSetAttribute(const void* value, CUpointer_attribute attribute,
                               CUdeviceptr address) {
  return initialised_call(__func__, [&] {
    if (attribute != CU_POINTER_ATTRIBUTE_SYNC_MEMOPS) {
      refuse(Status::kInvalidValue, "the attribute {} cannot be set", static_cast<int>(attribute));
    }
    const Pointee pointee(address);
    if (!pointee.is_mapped()) refuse(Status::kInvalidValue, "the address is in no allocation");
    const std::scoped_lock lock(synchronous().mutex);
    if (at(static_cast<const unsigned*>(value)) != 0) {
      synchronous().serials.insert(pointee.id());
    } else {
      synchronous().serials.erase(pointee.id());
    }
  });
}
