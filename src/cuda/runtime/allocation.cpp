#include "base/bits.h"
#include "cuda/runtime/call.h"
#include "cuda/runtime/registry.h"

namespace warpwise::cuda {
namespace {

using device::MemoryKind;

void allocate(void** pointer, size_t bytes, MemoryKind kind, unsigned flags = 0) {
  at(pointer) = nullptr;
  *pointer = as_pointer(the_device().allocate(bytes, kind, flags));
}

/// Returns the pitch.
size_t allocate_rows(void** pointer, cudaExtent extent) {
  const size_t pitch = round_up(extent.width, device::kAllocationAlignment);
  size_t bytes = 0;
  if (pitch < extent.width || __builtin_mul_overflow(pitch, extent.height, &bytes) ||
      __builtin_mul_overflow(bytes, extent.depth, &bytes)) {
    refuse(Status::kOutOfMemory, "{} by {} by {} bytes do not fit in the address space",
           extent.width, extent.height, extent.depth);
  }
  allocate(pointer, bytes, MemoryKind::kDevice);
  return pitch;
}

device::Allocation host_allocation_at(const void* pointer) {
  const auto allocation = the_device().allocation_at(number(pointer));
  if (!allocation || !allocation->host_can_access()) {
    refuse(Status::kInvalidValue, "the pointer is to neither pinned nor registered host memory");
  }
  return *allocation;
}

cudaPointerAttributes attributes_of(const void* pointer) {
  const auto allocation = the_device().allocation_at(number(pointer));
  void* same = const_cast<void*>(pointer);
  if (!allocation) return {cudaMemoryTypeUnregistered, cudaInvalidDeviceId, nullptr, same};
  const auto owner = static_cast<int>(allocation->device);
  if (allocation->on_host()) return {cudaMemoryTypeHost, owner, same, same};
  if (allocation->kind == MemoryKind::kManaged) return {cudaMemoryTypeManaged, owner, same, same};
  return {cudaMemoryTypeDevice, owner, the_device().reaches(*allocation) ? same : nullptr, nullptr};
}

}  // namespace
}  // namespace warpwise::cuda

using namespace warpwise::cuda;

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  return call(__func__, [&] { allocate(pointer, bytes, MemoryKind::kDevice); });
}

cudaError_t cudaMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height) {
  return call(__func__, [&] {
    size_t& result = at(pitch);
    result = allocate_rows(pointer, {width, height, 1});
  });
}

cudaError_t cudaMalloc3D(cudaPitchedPtr* pitched, cudaExtent extent) {
  return call(__func__, [&] {
    at(pitched) = {nullptr, 0, extent.width, extent.height};
    pitched->pitch = allocate_rows(&pitched->ptr, extent);
  });
}

cudaError_t cudaMallocHost(void** pointer, size_t bytes) {
  return call(__func__, [&] { allocate(pointer, bytes, MemoryKind::kPinned); });
}

cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned flags) {
  return call(__func__, [&] {
    check_flags(flags, cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined);
    allocate(pointer, bytes, MemoryKind::kPinned, flags);
  });
}

cudaError_t cudaFree(void* pointer) {
  return call(__func__, [&] { the_device().free(number(pointer)); });
}

cudaError_t cudaFreeHost(void* pointer) {
  return call(__func__, [&] { the_device().free_pinned(number(pointer)); });
}

cudaError_t cudaHostRegister(void* pointer, size_t bytes, unsigned flags) {
  return call(__func__, [&] {
    check_flags(flags, cudaHostRegisterPortable | cudaHostRegisterMapped |
                           cudaHostRegisterIoMemory | cudaHostRegisterReadOnly);
    the_device().register_host(number(pointer), bytes, flags);
  });
}

cudaError_t cudaHostUnregister(void* pointer) {
  return call(__func__, [&] { the_device().unregister_host(number(pointer)); });
}

cudaError_t cudaHostGetDevicePointer(void** on_device, void* on_host, unsigned flags) {
  return call(__func__, [&] {
    check_flags(flags, 0);
    host_allocation_at(on_host);
    at(on_device) = on_host;
  });
}

// With unified addressing, all pinned memory is mapped.
cudaError_t cudaHostGetFlags(unsigned* flags, void* pointer) {
  return call(__func__, [&] {
    const auto allocation = host_allocation_at(pointer);
    if (!allocation.on_host()) refuse(Status::kInvalidValue, "the pointer is to managed memory");
    at(flags) = allocation.flags | cudaHostAllocMapped;
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  return call(__func__, [&] { at(attributes) = attributes_of(pointer); });
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return call(__func__, [&] {
    const size_t free_bytes = the_device().free_bytes();
    if (free != nullptr) *free = free_bytes;
    if (total != nullptr) *total = the_device().gpu().dram.bytes;
  });
}

cudaError_t cudaGetSymbolAddress(void** pointer, const void* symbol) {
  return call(__func__, [&] { at(pointer) = as_pointer(variable_at(symbol).address); });
}

cudaError_t cudaGetSymbolSize(size_t* bytes, const void* symbol) {
  return call(__func__, [&] { at(bytes) = variable_at(symbol).bytes; });
}
