// Memory pools, and the memory of graphs.

#include "cuda/driver/context.h"

using namespace warpwise::cuda;

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, size_t bytes, CUmemoryPool pool,
                                 CUstream stream) {
  return relay_in(stream, __func__, cudaMallocFromPoolAsync, address, bytes, pool, stream);
}

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
  return relay_anywhere(__func__, cudaMemPoolCreate, pool, properties);
}

CUresult cuMemPoolDestroy(CUmemoryPool pool) {
  return relay_anywhere(__func__, cudaMemPoolDestroy, pool);
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t keep) {
  return relay_anywhere(__func__, cudaMemPoolTrimTo, pool, keep);
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute which, void* value) {
  return relay_anywhere(__func__, cudaMemPoolGetAttribute, pool, which, value);
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute which, void* value) {
  return relay_anywhere(__func__, cudaMemPoolSetAttribute, pool, which, value);
}

CUresult cuMemPoolGetAccess(CUmemAccess_flags* flags, CUmemoryPool pool, CUmemLocation* location) {
  return relay_anywhere(__func__, cudaMemPoolGetAccess, flags, pool, location);
}

CUresult cuMemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc* list, size_t count) {
  return relay_anywhere(__func__, cudaMemPoolSetAccess, pool, list, count);
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool* pool, CUdevice device) {
  return relay_anywhere(__func__, cudaDeviceGetDefaultMemPool, pool, device);
}

CUresult cuDeviceGetMemPool(CUmemoryPool* pool, CUdevice device) {
  return relay_anywhere(__func__, cudaDeviceGetMemPool, pool, device);
}

CUresult cuDeviceSetMemPool(CUdevice device, CUmemoryPool pool) {
  return relay_anywhere(__func__, cudaDeviceSetMemPool, device, pool);
}

CUresult cuMemGetDefaultMemPool(CUmemoryPool* pool, CUmemLocation* location,
                                CUmemAllocationType type) {
  return relay_anywhere(__func__, cudaMemGetDefaultMemPool, pool, location, type);
}

CUresult cuMemGetMemPool(CUmemoryPool* pool, CUmemLocation* location, CUmemAllocationType type) {
  return relay_anywhere(__func__, cudaMemGetMemPool, pool, location, type);
}

CUresult cuMemSetMemPool(CUmemLocation* location, CUmemAllocationType type, CUmemoryPool pool) {
  return relay_anywhere(__func__, cudaMemSetMemPool, location, type, pool);
}

CUresult cuDeviceGetGraphMemAttribute(CUdevice device, CUgraphMem_attribute which, void* value) {
  return relay_anywhere(__func__, cudaDeviceGetGraphMemAttribute, device, which, value);
}

CUresult cuDeviceSetGraphMemAttribute(CUdevice device, CUgraphMem_attribute which, void* value) {
  return relay_anywhere(__func__, cudaDeviceSetGraphMemAttribute, device, which, value);
}

CUresult cuDeviceGraphMemTrim(CUdevice device) {
  return relay_anywhere(__func__, cudaDeviceGraphMemTrim, device);
}
