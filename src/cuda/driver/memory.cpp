// Allocation, and hints about managed memory.

#include <algorithm>

#include "cuda/driver/context.h"

namespace warpwise::cuda {
namespace {

void check_not_empty(size_t bytes) {
  if (bytes == 0) refuse(Status::kInvalidValue, "the size is 0");
}

void own_memory(uint64_t address) {
  if (address != 0) own(Resource::kMemory, address);
}

CUresult release_memory(const char* name, cudaError_t (*release)(void*), uint64_t address) {
  return initialised_call(name, [&] {
    runtime(release, address);
    // Another thread may have been given the address already.
    if (!owner_of(Resource::kMemory, address)) disown(Resource::kMemory, address);
  });
}

}  // namespace
}  // namespace warpwise::cuda

using namespace warpwise::cuda;

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  return relay(__func__, cudaMemGetInfo, free, total);
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  return context_call(__func__, [&] {
    check_not_empty(bytes);
    runtime(cudaMalloc, address, bytes);
    own_memory(*address);
  });
}

CUresult cuMemAllocPitch(CUdeviceptr* address, size_t* pitch, size_t width, size_t height,
                         unsigned element_bytes) {
  return context_call(__func__, [&] {
    if (element_bytes != 4 && element_bytes != 8 && element_bytes != 16) {
      refuse(Status::kInvalidValue, "the elements' size is {}, and must be 4, 8 or 16",
             element_bytes);
    }
    check_not_empty(std::min(width, height));
    runtime(cudaMallocPitch, address, pitch, width, height);
    own_memory(*address);
  });
}

CUresult cuMemAllocManaged(CUdeviceptr* address, size_t bytes, unsigned flags) {
  return context_call(__func__, [&] {
    check_not_empty(bytes);
    runtime(cudaMallocManaged, address, bytes, flags);
    own_memory(*address);
  });
}

CUresult cuMemHostAlloc(void** pointer, size_t bytes, unsigned flags) {
  return context_call(__func__, [&] {
    runtime(cudaHostAlloc, pointer, bytes, flags);
    own_memory(number(*pointer));
  });
}

CUresult cuMemAllocHost(void** pointer, size_t bytes) {
  const OnBehalfOfDriver scope(__func__);
  return cuMemHostAlloc(pointer, bytes, 0);
}

CUresult cuMemHostRegister(void* pointer, size_t bytes, unsigned flags) {
  return context_call(__func__, [&] {
    runtime(cudaHostRegister, pointer, bytes, flags);
    own_memory(number(pointer));
  });
}

CUresult cuMemFree(CUdeviceptr address) { return release_memory(__func__, cudaFree, address); }

CUresult cuMemFreeHost(void* pointer) {
  return release_memory(__func__, cudaFreeHost, number(pointer));
}

CUresult cuMemHostUnregister(void* pointer) {
  return release_memory(__func__, cudaHostUnregister, number(pointer));
}

// No context owns these.
CUresult cuMemAllocAsync(CUdeviceptr* address, size_t bytes, CUstream stream) {
  return relay_in(stream, __func__, cudaMallocAsync, address, bytes, stream);
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return relay_in(stream, __func__, cudaFreeAsync, address, stream);
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* pointer, unsigned flags) {
  return relay(__func__, cudaHostGetDevicePointer, address, pointer, flags);
}

CUresult cuMemHostGetFlags(unsigned* flags, void* pointer) {
  return relay(__func__, cudaHostGetFlags, flags, pointer);
}

CUresult cuMemPrefetchAsync(CUdeviceptr address, size_t bytes, CUmemLocation location,
                            unsigned flags, CUstream stream) {
  return relay_in(stream, __func__, cudaMemPrefetchAsync, address, bytes, location, flags, stream);
}

CUresult cuMemAdvise(CUdeviceptr address, size_t bytes, CUmem_advise advice,
                     CUmemLocation location) {
  return relay_anywhere(__func__, cudaMemAdvise, address, bytes, advice, location);
}

CUresult cuMemRangeGetAttribute(void* data, size_t data_bytes, CUmem_range_attribute attribute,
                                CUdeviceptr address, size_t bytes) {
  return relay_anywhere(__func__, cudaMemRangeGetAttribute, data, data_bytes, attribute, address,
                        bytes);
}

CUresult cuMemRangeGetAttributes(void** data, size_t* data_bytes, CUmem_range_attribute* attributes,
                                 size_t count, CUdeviceptr address, size_t bytes) {
  return relay_anywhere(__func__, cudaMemRangeGetAttributes, data, data_bytes, attributes, count,
                        address, bytes);
}

CUresult cuMemPrefetchBatchAsync(CUdeviceptr* addresses, size_t* sizes, size_t count,
                                 CUmemLocation* locations, size_t* starts, size_t location_count,
                                 unsigned long long flags, CUstream stream) {
  return relay_in(stream, __func__, cudaMemPrefetchBatchAsync, addresses, sizes, count, locations,
                  starts, location_count, flags, stream);
}

CUresult cuMemDiscardBatchAsync(CUdeviceptr* addresses, size_t* sizes, size_t count,
                                unsigned long long flags, CUstream stream) {
  return relay_in(stream, __func__, cudaMemDiscardBatchAsync, addresses, sizes, count, flags,
                  stream);
}

CUresult cuMemDiscardAndPrefetchBatchAsync(CUdeviceptr* addresses, size_t* sizes, size_t count,
                                           CUmemLocation* locations, size_t* starts,
                                           size_t location_count, unsigned long long flags,
                                           CUstream stream) {
  return relay_in(stream, __func__, cudaMemDiscardAndPrefetchBatchAsync, addresses, sizes, count,
                  locations, starts, location_count, flags, stream);
}
