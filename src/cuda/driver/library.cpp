// The calls about the driver itself. None starts the simulator unless it fails.

#include <cstdlib>

#include "cuda/driver/call.h"
#include "cuda/driver/unsupported.h"
#include "cuda/front/entry_point.h"
#include "cuda/front/error_text.h"
#include "link/libraries.h"
#include "link/socket.h"

namespace warpwise::cuda {
namespace {

const char* name_of(CUresult error) {
  switch (error) {
    case CUDA_SUCCESS: return "CUDA_SUCCESS";
#define WARPWISE_ERROR(name) \
  case name:                 \
    return #name;
#include "driver_error_list.inc"
#undef WARPWISE_ERROR
    default: return nullptr;
  }
}

CUresult give_text(const char* found, const char** out) {
  if (out == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *out = found;
  return found != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

}  // namespace

int unsupported_driver_call(const char* name) {
  report_unsupported(name);
  return CUDA_ERROR_NOT_SUPPORTED;
}

}  // namespace warpwise::cuda

using namespace warpwise::cuda;

CUresult cuInit(unsigned flags) {
  return driver_call(__func__, [&] { check_flags(flags, 0); });
}

CUresult cuDriverGetVersion(int* version) {
  return driver_call(__func__, [&] { at(version) = CUDA_VERSION; });
}

CUresult cuGetErrorName(CUresult error, const char** name) {
  return give_text(name_of(error), name);
}

CUresult cuGetErrorString(CUresult error, const char** words) {
  const bool known = name_of(error) != nullptr;
  return give_text(known ? describe_error(static_cast<cudaError_t>(error)) : nullptr, words);
}

CUresult cuGetProcAddress(const char* name, void** function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult* status) {
  return driver_call("cuGetProcAddress", [&] {
    const EntryPoint found = find_entry_point(name, version, flags);
    at(function) = found.function;
    if (status != nullptr) *status = found.status;
  });
}

// The header gives the plain name to the second version. Programs that use dlsym find the first.
#undef cuGetProcAddress
extern "C" CUresult cuGetProcAddress(const char* name, void** function, int version,
                                     cuuint64_t flags) {
  const CUresult result = cuGetProcAddress_v2(name, function, version, flags, nullptr);
  return result == CUDA_SUCCESS && *function == nullptr ? CUDA_ERROR_NOT_FOUND : result;
}

/// The door to NVIDIA's private interface, which its static runtime asks for as it starts.
CUresult cuGetExportTable(const void** /*table*/, const CUuuid* /*id*/) {
  namespace link = warpwise::link;
  const char* command = std::getenv(link::kAddressVariable);
  if (command == nullptr) return static_cast<CUresult>(unsupported_driver_call(__func__));
  link::report_refusal(command, link::kDriverLibrary);
  return CUDA_ERROR_NOT_SUPPORTED;
}
