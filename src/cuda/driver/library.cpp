// The calls about the driver itself. Only cuInit starts the simulator, unless another fails.

#include <dlfcn.h>

#include <cstdlib>
#include <string_view>

#include "cuda/driver/call.h"
#include "cuda/driver/context.h"
#include "cuda/driver/unsupported.h"
#include "cuda/front/entry_point.h"
#include "cuda/front/error_text.h"
#include "link/libraries.h"
#include "link/socket.h"

namespace warpwise::cuda {
namespace {

/// NVIDIA's compilers ask the driver for its cache, and do without.
bool is_in_a_compiler(const void* code) {
  Dl_info place{};
  if (dladdr(code, &place) == 0 || place.dli_fname == nullptr) return false;
  std::string_view library = place.dli_fname;
  library.remove_prefix(library.rfind('/') + 1);
  return library.starts_with("libnvrtc") || library.starts_with("libnvJitLink");
}

/// Programs and people look for these phrases, so they are CUDA's.
const char* words_for(CUresult error) {
  switch (error) {
    case CUDA_ERROR_NOT_INITIALIZED: return "initialization error";
    case CUDA_ERROR_INVALID_IMAGE: return "device kernel image is invalid";
    case CUDA_ERROR_INVALID_CONTEXT: return "invalid device context";
    case CUDA_ERROR_CONTEXT_ALREADY_CURRENT: return "context already current";
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
      return "no kernel image is available for execution on the device";
    case CUDA_ERROR_INVALID_PTX: return "a PTX JIT compilation failed";
    case CUDA_ERROR_NOT_FOUND: return "named symbol not found";
    default: return describe_error(static_cast<cudaError_t>(error));
  }
}

CUresult give_text(const char* found, const char** out) {
  if (out == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *out = found;
  return found != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

}  // namespace

}  // namespace warpwise::cuda

using namespace warpwise::cuda;

CUresult cuInit(unsigned flags) {
  return driver_call(__func__, [&] {
    check_flags(flags, 0);
    the_device();  // There may be none.
    initialise();
  });
}

CUresult cuDriverGetVersion(int* version) {
  return driver_call(__func__, [&] { at(version) = CUDA_VERSION; });
}

CUresult cuGetErrorName(CUresult error, const char** name) {
  return give_text(name_of(error), name);
}

CUresult cuGetErrorString(CUresult error, const char** words) {
  return give_text(name_of(error) != nullptr ? words_for(error) : nullptr, words);
}

CUresult cuGetProcAddress(const char* name, void** function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult* status) {
  return driver_call(__func__, [&] {
    // With no warning: bindings that are newer than the driver ask for everything they know.
    if (version > CUDA_VERSION) refuse(Status::kInvalidValue, "");
    const EntryPoint found = find_entry_point(name, version, flags);
    at(function) = found.function;
    if (status != nullptr) *status = found.status;
  });
}

// Like a profiler that was not told to wait for the first, warpwise reports every launch.
extern "C" CUresult cuProfilerStart() {
  return context_call(__func__, [] {});
}
extern "C" CUresult cuProfilerStop() {
  return context_call(__func__, [] {});
}

/// The door to NVIDIA's private interface, which its static runtime asks for as it starts.
CUresult cuGetExportTable(const void** /*table*/, const CUuuid* /*id*/) {
  namespace link = warpwise::link;
  if (is_in_a_compiler(__builtin_return_address(0))) return CUDA_ERROR_NOT_SUPPORTED;
  const char* command = std::getenv(link::kAddressVariable);
  if (command == nullptr) return static_cast<CUresult>(unsupported_driver_call(__func__));
  link::report_refusal(command, link::kDriverLibrary);
  return CUDA_ERROR_NOT_SUPPORTED;
}
