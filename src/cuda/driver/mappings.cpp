// Virtual memory management.

#include <map>
#include <mutex>
#include <span>

#include "cuda/core/virtual_memory.h"
#include "cuda/driver/call.h"

namespace warpwise::cuda {
namespace {

/// As the program gave them, by handle. They outlast it, since a mapping can give it out again.
struct CreatedProperties {
  std::mutex mutex;
  std::map<uint64_t, CUmemAllocationProp> of;
};

CreatedProperties& created_properties() {
  static auto* const instance = new CreatedProperties;
  return *instance;
}

int ordinal_or_host(CUmemLocation location) {
  check_range("the location's type", location.type, CU_MEM_LOCATION_TYPE_DEVICE,
              CU_MEM_LOCATION_TYPE_HOST_NUMA);
  if (location.type != CU_MEM_LOCATION_TYPE_DEVICE) return VirtualMemory::kHost;
  check_device(location.id);
  return location.id;
}

int location_in(const CUmemAllocationProp& properties) {
  if (properties.type != CU_MEM_ALLOCATION_TYPE_PINNED) {
    refuse(Status::kInvalidValue, "the type must be CU_MEM_ALLOCATION_TYPE_PINNED");
  }
  // Exporting is what is refused, since programs ask for descriptors that they never use.
  check_flags(properties.requestedHandleTypes, properties.location.type == CU_MEM_LOCATION_TYPE_HOST
                                                   ? CU_MEM_HANDLE_TYPE_NONE
                                                   : CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
  return ordinal_or_host(properties.location);
}

}  // namespace
}  // namespace warpwise::cuda

using namespace warpwise::cuda;

CUresult cuMemGetAllocationGranularity(size_t* bytes, const CUmemAllocationProp* properties,
                                       CUmemAllocationGranularity_flags option) {
  return initialised_call(__func__, [&] {
    location_in(at(properties));
    check_range("the option", option, CU_MEM_ALLOC_GRANULARITY_MINIMUM,
                CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
    at(bytes) = VirtualMemory::kGranularity;
  });
}

// The address that the program would like is only a hint.
CUresult cuMemAddressReserve(CUdeviceptr* address, size_t bytes, size_t alignment,
                             CUdeviceptr /*hint*/, unsigned long long flags) {
  return initialised_call(__func__, [&] {
    check_flags(flags, 0);
    CUdeviceptr& result = at(address);
    result = VirtualMemory::instance().reserve(bytes, alignment);
  });
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t bytes) {
  return initialised_call(__func__,
                          [&] { VirtualMemory::instance().free_reservation(address, bytes); });
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t bytes,
                     const CUmemAllocationProp* properties, unsigned long long flags) {
  return initialised_call(__func__, [&] {
    check_flags(flags, 0);
    CUmemGenericAllocationHandle& result = at(handle);
    result = VirtualMemory::instance().create(bytes, location_in(at(properties)));
    const std::scoped_lock lock(created_properties().mutex);
    CUmemAllocationProp& kept = created_properties().of[result] = *properties;
    kept.allocFlags.compressionType = CU_MEM_ALLOCATION_COMP_NONE;  // A request, never granted.
  });
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp* properties,
                                                CUmemGenericAllocationHandle handle) {
  return initialised_call(__func__, [&] {
    VirtualMemory::instance().check_handle(handle);
    const std::scoped_lock lock(created_properties().mutex);
    at(properties) = created_properties().of[handle];
  });
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle* handle, void* address) {
  return initialised_call(__func__, [&] {
    CUmemGenericAllocationHandle& result = at(handle);
    result = VirtualMemory::instance().retain(number(address));
  });
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  return initialised_call(__func__, [&] { VirtualMemory::instance().release(handle); });
}

CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags) {
  return initialised_call(__func__, [&] {
    check_flags(flags, 0);
    if (offset != 0) refuse(Status::kInvalidValue, "the offset is {}, and must be 0", offset);
    VirtualMemory::instance().map(address, bytes, handle);
  });
}

CUresult cuMemUnmap(CUdeviceptr address, size_t bytes) {
  return initialised_call(__func__, [&] { VirtualMemory::instance().unmap(address, bytes); });
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t bytes, const CUmemAccessDesc* grants,
                        size_t count) {
  return initialised_call(__func__, [&] {
    if (count == 0) refuse(Status::kInvalidValue, "the count is 0");
    const std::span all(&at(grants), count);
    for (const auto& [location, access] : all) {
      ordinal_or_host(location);
      if (access != CU_MEM_ACCESS_FLAGS_PROT_READWRITE) {
        check_range("the access", access, CU_MEM_ACCESS_FLAGS_PROT_NONE,
                    CU_MEM_ACCESS_FLAGS_PROT_READ);
      }
    }
    for (const auto& [location, access] : all) {
      VirtualMemory::instance().set_access(address, bytes, ordinal_or_host(location), access);
    }
  });
}

CUresult cuMemGetAccess(unsigned long long* access, const CUmemLocation* location,
                        CUdeviceptr address) {
  return initialised_call(__func__, [&] {
    auto place = VirtualMemory::instance().place_of(address);
    if (!place || place->handle == 0) refuse(Status::kInvalidValue, "the address is not mapped");
    at(access) = place->access[ordinal_or_host(at(location))];
  });
}
