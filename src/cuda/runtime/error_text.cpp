#include "cuda/front/error_text.h"

using namespace warpwise::cuda;

const char* cudaGetErrorName(cudaError_t error) {
  switch (error) {
    case cudaSuccess: return "cudaSuccess";
#define WARPWISE_ERROR(name, words) \
  case name:                        \
    return #name;
#include "error_list.inc"
#undef WARPWISE_ERROR
    default: return kUnrecognized;
  }
}

const char* cudaGetErrorString(cudaError_t error) { return describe_error(error); }
