// The driver's calls, through each of the three ways to reach them.

#include <cuda.h>
#include <cudaTypedefs.h>
#include <dlfcn.h>

#include <cstring>
#include <string>

#include "check.h"

namespace {

void* entry_point(const char* name, unsigned version, cudaDriverEntryPointQueryResult expected) {
  void* function = &failures;
  cudaDriverEntryPointQueryResult status{};
  OK(cudaGetDriverEntryPointByVersion(name, &function, version, cudaEnableDefault, &status));
  CHECK(status == expected);
  CHECK((function != nullptr) == (expected == cudaDriverEntryPointSuccess));
  return function;
}

void all_ways_lead_to_one_library() {
  void* const linked = reinterpret_cast<void*>(cuTensorMapEncodeTiled);
  CHECK(entry_point("cuTensorMapEncodeTiled", 12000, cudaDriverEntryPointSuccess) == linked);
  CHECK(dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuTensorMapEncodeTiled") == linked);
  void* found = nullptr;
  CHECK(cuGetProcAddress("cuTensorMapEncodeTiled", &found, CUDA_VERSION, 0, nullptr) == 0);
  CHECK(found == linked);
}

void entry_points_follow_the_version() {
  const auto at = [](const char* name, unsigned version) {
    return entry_point(name, version, cudaDriverEntryPointSuccess);
  };
  CHECK(at("cuCtxGetDevice", 12000) == reinterpret_cast<void*>(cuCtxGetDevice));
  CHECK(at("cuCtxGetDevice", 13000) == reinterpret_cast<void*>(cuCtxGetDevice_v2));
  CHECK(at("cuCtxCreate", 13000) == reinterpret_cast<void*>(cuCtxCreate));
  CHECK(at("cuLaunchKernel", 13000) == reinterpret_cast<void*>(cuLaunchKernel));
  entry_point("cuTensorMapEncodeTiled", 11080, cudaDriverEntryPointVersionNotSufficent);
  entry_point("cuNothing", 13000, cudaDriverEntryPointSymbolNotFound);
  entry_point("malloc", 13000, cudaDriverEntryPointSymbolNotFound);
  void* function = nullptr;
  GIVES(cudaErrorInvalidValue, cudaGetDriverEntryPointByVersion("cuInit", &function, 99000, 0));
}

void the_device_is_the_runtimes() {
  cudaDeviceProp properties{};
  OK(cudaGetDeviceProperties(&properties, 0));
  int value = 0;
  CUdevice device = -1;
  CHECK(cuInit(0) == CUDA_SUCCESS && cuInit(1) == CUDA_ERROR_INVALID_VALUE);
  CHECK(cuDriverGetVersion(&value) == CUDA_SUCCESS && value == CUDA_VERSION);
  CHECK(cuDeviceGetCount(&value) == CUDA_SUCCESS && value == 1);
  CHECK(cuDeviceGet(&device, 1) == CUDA_ERROR_INVALID_DEVICE);
  CHECK(cuDeviceGet(&device, 0) == CUDA_SUCCESS && device == 0);
  char name[256];
  CHECK(cuDeviceGetName(name, sizeof name, 0) == 0 && std::strcmp(name, properties.name) == 0);
  size_t bytes = 0;
  CHECK(cuDeviceTotalMem(&bytes, 0) == CUDA_SUCCESS && bytes == properties.totalGlobalMem);
  CHECK(cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0) == 0);
  CHECK(value == properties.multiProcessorCount);
  CHECK(cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED, 0) == 0);
  CHECK(value == 1);
  OK(cudaPeekAtLastError());  // The driver's errors are not the runtime's.
}

void errors_have_names_and_words() {
  const char* text = nullptr;
  CHECK(cuGetErrorName(CUDA_ERROR_INVALID_VALUE, &text) == CUDA_SUCCESS);
  CHECK(text == std::string("CUDA_ERROR_INVALID_VALUE"));
  CHECK(cuGetErrorString(CUDA_ERROR_INVALID_VALUE, &text) == CUDA_SUCCESS);
  CHECK(text == std::string("invalid argument"));
  CHECK(cuGetErrorString(static_cast<CUresult>(998), &text) == CUDA_ERROR_INVALID_VALUE);
  CHECK(text == nullptr);
}

__global__ void set(int* flag) { *flag = 7; }

void the_context_is_the_runtimes() {
  CUcontext primary = nullptr;
  CUcontext current = nullptr;
  CHECK(cuDevicePrimaryCtxRetain(&primary, 0) == CUDA_SUCCESS && primary != nullptr);
  CHECK(cuCtxPopCurrent(&current) == CUDA_SUCCESS && current == primary);
  CHECK(cuCtxGetCurrent(&current) == CUDA_SUCCESS && current == nullptr);
  CHECK(cuCtxSynchronize() == CUDA_ERROR_INVALID_CONTEXT);
  CHECK(cuCtxPushCurrent(reinterpret_cast<CUcontext>(&current)) == CUDA_ERROR_INVALID_CONTEXT);
  CHECK(cuCtxSetCurrent(primary) == CUDA_SUCCESS);
  CHECK(cuCtxCreate(&current, nullptr, 0, 0) == CUDA_SUCCESS && cuCtxDestroy(current) == 0);

  int* flag = nullptr;
  OK(cudaMallocManaged(&flag, sizeof(int)));
  set<<<1, 1>>>(flag);
  CHECK(cuCtxSynchronize() == CUDA_SUCCESS && *flag == 7);
  CHECK(cuDevicePrimaryCtxRelease(0) == CUDA_SUCCESS);
}

}  // namespace

int main() {
  all_ways_lead_to_one_library();
  entry_points_follow_the_version();
  the_device_is_the_runtimes();
  errors_have_names_and_words();
  the_context_is_the_runtimes();
  return failures;
}
