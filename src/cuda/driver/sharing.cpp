// Handles for other processes.

#include "cuda/driver/context.h"

using namespace warpwise::cuda;

CUresult cuIpcGetMemHandle(CUipcMemHandle* handle, CUdeviceptr address) {
  return relay(__func__, cudaIpcGetMemHandle, handle, address);
}

CUresult cuIpcOpenMemHandle(CUdeviceptr* address, CUipcMemHandle handle, unsigned flags) {
  return relay(__func__, cudaIpcOpenMemHandle, address, handle, flags);
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address) {
  return relay(__func__, cudaIpcCloseMemHandle, address);
}

CUresult cuIpcGetEventHandle(CUipcEventHandle* handle, CUevent event) {
  return relay(__func__, cudaIpcGetEventHandle, handle, event);
}

CUresult cuIpcOpenEventHandle(CUevent* event, CUipcEventHandle handle) {
  return context_call(__func__, [&] {
    runtime(cudaIpcOpenEventHandle, event, handle);
    own(Resource::kEvent, number(*event));
  });
}

CUresult cuMemPoolExportToShareableHandle(void* handle, CUmemoryPool pool,
                                          CUmemAllocationHandleType type,
                                          unsigned long long flags) {
  return relay_anywhere(__func__, cudaMemPoolExportToShareableHandle, handle, pool, type, flags);
}

CUresult cuMemPoolImportFromShareableHandle(CUmemoryPool* pool, void* handle,
                                            CUmemAllocationHandleType type,
                                            unsigned long long flags) {
  return relay_anywhere(__func__, cudaMemPoolImportFromShareableHandle, pool, handle, type, flags);
}

CUresult cuMemPoolExportPointer(CUmemPoolPtrExportData* data, CUdeviceptr address) {
  return relay_anywhere(__func__, cudaMemPoolExportPointer, data, address);
}

CUresult cuMemPoolImportPointer(CUdeviceptr* address, CUmemoryPool pool,
                                CUmemPoolPtrExportData* data) {
  return relay_anywhere(__func__, cudaMemPoolImportPointer, address, pool, data);
}
