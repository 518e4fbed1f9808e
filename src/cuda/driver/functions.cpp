// What a program asks of a kernel, or sets on it. A CUkernel and its CUfunction are one handle.

#include <array>

#include "cuda/driver/context.h"
#include "cuda/runtime/libraries.h"

namespace warpwise::cuda {
namespace {

int function_attribute(const void* function, CUfunction_attribute attribute) {
  cudaFuncAttributes all{};
  runtime(cudaFuncGetAttributes, &all, function);
  // In the order of CUfunction_attribute.
  const std::array values = {all.maxThreadsPerBlock,
                             static_cast<int>(all.sharedSizeBytes),
                             static_cast<int>(all.constSizeBytes),
                             static_cast<int>(all.localSizeBytes),
                             all.numRegs,
                             all.ptxVersion,
                             all.binaryVersion,
                             all.cacheModeCA,
                             all.maxDynamicSharedSizeBytes,
                             all.preferredShmemCarveout,
                             all.clusterDimMustBeSet,
                             all.requiredClusterWidth,
                             all.requiredClusterHeight,
                             all.requiredClusterDepth,
                             all.nonPortableClusterSizeAllowed,
                             all.clusterSchedulingPolicyPreference};
  check_range("the attribute", attribute, 0, std::ssize(values) - 1);
  return values[attribute];
}

void check_function(const void* function) {
  const char* name = nullptr;
  runtime(cudaFuncGetName, &name, function);
}

CUresult give_name(const char* caller, const char** name, const void* function) {
  return initialised_call(caller, [&] {
    if (function == nullptr) refuse(Status::kInvalidValue, "the function is a null pointer");
    return cudaFuncGetName(name, function);
  });
}

}  // namespace
}  // namespace warpwise::cuda

using namespace warpwise::cuda;

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  return initialised_call(__func__, [&] { at(value) = function_attribute(function, attribute); });
}

CUresult cuKernelGetAttribute(int* value, CUfunction_attribute attribute, CUkernel kernel,
                              CUdevice device) {
  return initialised_call(__func__, [&] {
    const UsingDevice scope(device);
    at(value) = function_attribute(kernel, attribute);
  });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return relay_anywhere(__func__, cudaFuncSetAttribute, function, attribute, value);
}

CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel,
                              CUdevice device) {
  return relay_anywhere(__func__, cudaKernelSetAttributeForDevice, kernel, attribute, value,
                        device);
}

CUresult cuFuncSetCacheConfig(CUfunction function, CUfunc_cache preference) {
  return relay_anywhere(__func__, cudaFuncSetCacheConfig, function, preference);
}

CUresult cuKernelSetCacheConfig(CUkernel kernel, CUfunc_cache preference, CUdevice device) {
  return initialised_call(__func__, [&] {
    const UsingDevice scope(device);
    runtime(cudaFuncSetCacheConfig, kernel, preference);
  });
}

CUresult cuFuncSetSharedMemConfig(CUfunction function, CUsharedconfig banks) {
  return relay_anywhere(__func__, cudaFuncSetSharedMemConfig, function, banks);
}

CUresult cuFuncGetName(const char** name, CUfunction function) {
  return give_name(__func__, name, function);
}

CUresult cuKernelGetName(const char** name, CUkernel kernel) {
  return give_name(__func__, name, kernel);
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t* offset, size_t* bytes) {
  return relay_anywhere(__func__, cudaFuncGetParamInfo, function, index, offset, bytes);
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t* offset, size_t* bytes) {
  return relay_anywhere(__func__, cudaFuncGetParamInfo, kernel, index, offset, bytes);
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  return context_call(__func__, [&] {
    check_function(kernel);
    at(function) = same_as<CUfunction>(kernel);
  });
}

CUresult cuFuncGetModule(CUmodule* module, CUfunction function) {
  return initialised_call(__func__,
                          [&] { at(module) = same_as<CUmodule>(library_holding(function)); });
}

CUresult cuKernelGetLibrary(CUlibrary* library, CUkernel kernel) {
  return initialised_call(__func__, [&] { at(library) = library_holding(kernel); });
}

// Loading takes no simulated time, so a program cannot tell that it waits for the first use.

CUresult cuFuncIsLoaded(CUfunctionLoadingState* state, CUfunction function) {
  return initialised_call(__func__, [&] {
    check_function(function);
    at(state) = CU_FUNCTION_LOADING_STATE_LOADED;
  });
}

CUresult cuFuncLoad(CUfunction function) {
  return initialised_call(__func__, [&] { check_function(function); });
}
