// Modules and libraries. Both are the runtime's libraries, but a context owns a module.

#include <cstdlib>
#include <string_view>

#include "base/environment.h"
#include "cuda/driver/context.h"
#include "cuda/runtime/code_images.h"

namespace warpwise::cuda {
namespace {

template <typename Load, typename Image>
CUresult load_module(const char* name, Load load, CUmodule* module, Image image, unsigned count = 0,
                     CUjit_option* names = nullptr, void** values = nullptr) {
  return context_call(name, [&] {
    runtime(load, module, image, names, values, count, nullptr, nullptr, 0U);
    own(Resource::kModule, number(*module));
  });
}

void check_loaded(const void* library) {
  unsigned count = 0;
  runtime(cudaLibraryGetKernelCount, &count, library);
}

}  // namespace
}  // namespace warpwise::cuda

using namespace warpwise::cuda;

CUresult cuModuleLoad(CUmodule* module, const char* path) {
  return load_module(__func__, cudaLibraryLoadFromFile, module, path);
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return load_module(__func__, cudaLibraryLoadData, module, image);
}

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned count,
                            CUjit_option* names, void** values) {
  return load_module(__func__, cudaLibraryLoadData, module, image, count, names, values);
}

CUresult cuModuleLoadFatBinary(CUmodule* module, const void* image) {
  return load_module(__func__, cudaLibraryLoadData, module, image);
}

CUresult cuModuleUnload(CUmodule module) {
  return initialised_call(__func__, [&] {
    check_loaded(module);
    if (!owner_of(Resource::kModule, number(module))) {
      refuse(Status::kNotPermitted, "the module belongs to a library, or to the runtime");
    }
    runtime(cudaLibraryUnload, module);
    disown(Resource::kModule, number(module));
  });
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode* mode) {
  return driver_call(__func__, [&] {
    const bool eager = warpwise::environment_variable("CUDA_MODULE_LOADING") == "EAGER";
    at(mode) = eager ? CU_MODULE_EAGER_LOADING : CU_MODULE_LAZY_LOADING;
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return relay_anywhere(__func__, cudaLibraryGetKernel, function, module, name);
}

CUresult cuModuleGetFunctionCount(unsigned* count, CUmodule module) {
  return relay_anywhere(__func__, cudaLibraryGetKernelCount, count, module);
}

CUresult cuModuleEnumerateFunctions(CUfunction* functions, unsigned most, CUmodule module) {
  return relay_anywhere(__func__, cudaLibraryEnumerateKernels, functions, most, module);
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t* bytes, CUmodule module, const char* name) {
  return initialised_call(__func__, [&] {
    const std::optional<CUcontext> owner = owner_of(Resource::kModule, number(module));
    const UsingDevice scope(device_of(owner ? *owner : current_context()));
    runtime(cudaLibraryGetGlobal, address, bytes, module, name);
  });
}

CUresult cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option* jit_names,
                           void** jit_values, unsigned jit_count, CUlibraryOption* names,
                           void** values, unsigned count) {
  return relay_anywhere(__func__, cudaLibraryLoadData, library, image, jit_names, jit_values,
                        jit_count, names, values, count);
}

CUresult cuLibraryLoadFromFile(CUlibrary* library, const char* path, CUjit_option* jit_names,
                               void** jit_values, unsigned jit_count, CUlibraryOption* names,
                               void** values, unsigned count) {
  return relay_anywhere(__func__, cudaLibraryLoadFromFile, library, path, jit_names, jit_values,
                        jit_count, names, values, count);
}

CUresult cuLibraryUnload(CUlibrary library) {
  return relay_anywhere(__func__, cudaLibraryUnload, library);
}

CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
  return relay_anywhere(__func__, cudaLibraryGetKernel, kernel, library, name);
}

CUresult cuLibraryGetKernelCount(unsigned* count, CUlibrary library) {
  return relay_anywhere(__func__, cudaLibraryGetKernelCount, count, library);
}

CUresult cuLibraryEnumerateKernels(CUkernel* kernels, unsigned most, CUlibrary library) {
  return relay_anywhere(__func__, cudaLibraryEnumerateKernels, kernels, most, library);
}

CUresult cuLibraryGetModule(CUmodule* module, CUlibrary library) {
  return context_call(__func__, [&] {
    check_loaded(library);
    at(module) = same_as<CUmodule>(library);
  });
}

CUresult cuLibraryGetGlobal(CUdeviceptr* address, size_t* bytes, CUlibrary library,
                            const char* name) {
  return relay(__func__, cudaLibraryGetGlobal, address, bytes, library, name);
}

CUresult cuLibraryGetManaged(CUdeviceptr* address, size_t* bytes, CUlibrary library,
                             const char* name) {
  return relay_anywhere(__func__, cudaLibraryGetManaged, address, bytes, library, name);
}

CUresult cuLibraryGetUnifiedFunction(void** function, CUlibrary library, const char* name) {
  return relay_anywhere(__func__, cudaLibraryGetUnifiedFunction, function, library, name);
}

/// Only warpwise has it. From now on, loading a cubin with these contents runs `ptx`.
/// Form feeds in it separate modules, which are linked.
extern "C" int warpwiseRegisterPtx(const void* cubin, size_t cubin_bytes, const char* ptx) {
  return driver_call(__func__, [&] {
    remember_ptx({&at(static_cast<const char*>(cubin)), cubin_bytes}, &at(ptx));
  });
}
