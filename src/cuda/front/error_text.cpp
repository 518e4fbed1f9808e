#include "cuda/front/error_text.h"

namespace warpwise::cuda {
namespace {

/// The name in words: "stream capture invalidated" for cudaErrorStreamCaptureInvalidated.
const char* words_of(cudaError_t error) {
  switch (error) {
#define WARPWISE_ERROR(name, words) \
  case name:                        \
    return words;
#include "error_list.inc"
#undef WARPWISE_ERROR
    default: return kUnrecognized;
  }
}

}  // namespace

// Programs and people look for these phrases, so they are CUDA's.
const char* describe_error(cudaError_t error) {
  switch (error) {
    case cudaSuccess: return "no error";
    case cudaErrorInvalidValue: return "invalid argument";
    case cudaErrorMemoryAllocation: return "out of memory";
    case cudaErrorInvalidConfiguration: return "invalid configuration argument";
    case cudaErrorInvalidPitchValue: return "invalid pitch argument";
    case cudaErrorInvalidSymbol: return "invalid device symbol";
    case cudaErrorInvalidMemcpyDirection: return "invalid copy direction for memcpy";
    case cudaErrorNoDevice: return "no CUDA-capable device is detected";
    case cudaErrorInvalidDevice: return "invalid device ordinal";
    case cudaErrorNotReady: return "device not ready";
    case cudaErrorIllegalAddress: return "an illegal memory access was encountered";
    case cudaErrorLaunchOutOfResources: return "too many resources requested for launch";
    case cudaErrorAssert: return "device-side assert triggered";
    case cudaErrorIllegalInstruction: return "an illegal instruction was encountered";
    case cudaErrorLaunchFailure: return "unspecified launch failure";
    case cudaErrorNotPermitted: return "operation not permitted";
    case cudaErrorNotSupported: return "operation not supported";
    case cudaErrorUnknown: return "unknown error";
    default: return words_of(error);
  }
}

}  // namespace warpwise::cuda
