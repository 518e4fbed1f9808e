// What the driver tells of an address.

#include <optional>

#include "cuda/driver/context.h"

namespace warpwise::cuda {
namespace {

template <typename T>
void put(void* data, T value) {
  at(static_cast<T*>(data)) = value;
}

CUmemorytype memory_type_of(const device::Allocation& allocation) {
  return allocation.on_host() ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
}

/// An address in no allocation gets null values.
void give_attribute(void* data, CUpointer_attribute attribute, CUdeviceptr address,
                    const std::optional<device::Allocation>& found) {
  const device::Allocation allocation = found.value_or(device::Allocation{});
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT: return put(data, found ? primary_context(0) : nullptr);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return put<unsigned>(data, found ? static_cast<unsigned>(memory_type_of(allocation)) : 0);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return put<CUdeviceptr>(data, found ? address : 0);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      return put(data, allocation.host_can_access() ? as_pointer(address) : nullptr);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
      return put<unsigned>(data, allocation.kind == device::MemoryKind::kManaged ? 1 : 0);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return put<int>(data, found ? 0 : CU_DEVICE_INVALID);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: return put<CUdeviceptr>(data, allocation.address);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return put<size_t>(data, allocation.bytes);
    default: refuse(Status::kNotSupported, "the attribute {}", static_cast<int>(attribute));
  }
}

}  // namespace
}  // namespace warpwise::cuda

using namespace warpwise::cuda;

// The failures come with no warning: asking is how a program tells what a pointer is.

CUresult cuPointerGetAttribute(void* data, CUpointer_attribute attribute, CUdeviceptr address) {
  return initialised_call(__func__, [&] {
    const auto found = the_device().allocation_at(address);
    if (!found || (attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER && !found->host_can_access())) {
      refuse(Status::kInvalidValue, "");
    }
    give_attribute(data, attribute, address, found);
  });
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** data,
                                CUdeviceptr address) {
  return initialised_call(__func__, [&] {
    const auto found = the_device().allocation_at(address);
    for (unsigned index = 0; index < count; ++index) {
      give_attribute((&at(data))[index], (&at(attributes))[index], address, found);
    }
  });
}

CUresult cuMemGetAddressRange(CUdeviceptr* base, size_t* bytes, CUdeviceptr address) {
  return initialised_call(__func__, [&] {
    const auto found = the_device().allocation_at(address);
    if (!found) refuse(Status::kNotFound, "");
    if (base != nullptr) *base = found->address;
    if (bytes != nullptr) *bytes = found->bytes;
  });
}
