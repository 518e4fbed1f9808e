#include "cuda/driver/call.h"

#include "cuda/driver/context.h"
#include "cuda/driver/unsupported.h"

namespace warpwise::cuda {

const char* name_of(CUresult result) {
  switch (result) {
    case CUDA_SUCCESS: return "CUDA_SUCCESS";
#define WARPWISE_ERROR(name) \
  case name:                 \
    return #name;
#include "driver_error_list.inc"
#undef WARPWISE_ERROR
    default: return nullptr;
  }
}

CUresult result_of(cudaError_t error) {
  if (error == cudaErrorInvalidSymbol) return CUDA_ERROR_NOT_FOUND;
  if (error == cudaErrorInvalidDeviceFunction) return CUDA_ERROR_INVALID_HANDLE;
  // The runtime's other codes of its own each name one kind of wrong argument.
  const auto same = static_cast<CUresult>(error);
  return name_of(same) != nullptr ? same : CUDA_ERROR_INVALID_VALUE;
}

void check_needs(Needs needs) {
  if (needs != Needs::kNothing) check_initialised();
  if (needs == Needs::kContext) current_context();
}

CUresult result_of_exception() {
  try {
    throw;
  } catch (const RuntimeFailure& failure) {
    return result_of(failure.error);
  } catch (...) {
    return result_of(static_cast<cudaError_t>(report_exception(name_for_user(""))));
  }
}

int unsupported_driver_call(const char* name) {
  report_unsupported(name);
  return CUDA_ERROR_NOT_SUPPORTED;
}

}  // namespace warpwise::cuda
