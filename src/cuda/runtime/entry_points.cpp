#include "cuda/front/entry_point.h"
#include "cuda/runtime/call.h"

namespace warpwise::cuda {
namespace {

cudaError_t get_entry_point(const char* caller, const char* name, void** function, unsigned version,
                            uint64_t flags, cudaDriverEntryPointQueryResult* status) {
  return call(caller, [&] {
    const bool per_thread = stream_of(nullptr) == device::StreamId::kPerThread;
    if (flags == cudaEnableDefault && per_thread) flags = cudaEnablePerThreadDefaultStream;
    const EntryPoint found = find_entry_point(name, version, flags);
    at(function) = found.function;
    if (status != nullptr) *status = static_cast<cudaDriverEntryPointQueryResult>(found.status);
  });
}

}  // namespace
}  // namespace warpwise::cuda

using namespace warpwise::cuda;

cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long flags,
                                    cudaDriverEntryPointQueryResult* status) {
  return get_entry_point(__func__, name, function, CUDART_VERSION, flags, status);
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned version,
                                             unsigned long long flags,
                                             cudaDriverEntryPointQueryResult* status) {
  return get_entry_point(__func__, name, function, version, flags, status);
}
