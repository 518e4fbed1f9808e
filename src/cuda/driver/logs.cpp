// The log of errors, which the driver shares with the runtime. It needs no initialisation.

#include "cuda/driver/call.h"

using namespace warpwise::cuda;

CUresult cuLogsRegisterCallback(CUlogsCallback callback, void* data, CUlogsCallbackHandle* handle) {
  return relay<Needs::kNothing>(__func__, cudaLogsRegisterCallback, callback, data, handle);
}

CUresult cuLogsUnregisterCallback(CUlogsCallbackHandle handle) {
  return relay<Needs::kNothing>(__func__, cudaLogsUnregisterCallback, handle);
}

CUresult cuLogsCurrent(CUlogIterator* iterator, unsigned flags) {
  return relay<Needs::kNothing>(__func__, cudaLogsCurrent, iterator, flags);
}

CUresult cuLogsDumpToFile(CUlogIterator* iterator, const char* path, unsigned flags) {
  return relay<Needs::kNothing>(__func__, cudaLogsDumpToFile, iterator, path, flags);
}

CUresult cuLogsDumpToMemory(CUlogIterator* iterator, char* buffer, size_t* bytes, unsigned flags) {
  return relay<Needs::kNothing>(__func__, cudaLogsDumpToMemory, iterator, buffer, bytes, flags);
}
