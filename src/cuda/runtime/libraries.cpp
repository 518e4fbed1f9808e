// Device code that a program loads as it runs. The driver's modules are libraries too.

#include "cuda/runtime/libraries.h"

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "cuda/core/ptx_check.h"
#include "cuda/runtime/call.h"
#include "cuda/runtime/code_images.h"
#include "cuda/runtime/jit_options.h"
#include "cuda/runtime/registry.h"
#include "ptx/ast.h"

namespace warpwise::cuda {
namespace {

struct Library {
  device::ModuleId module{};
  std::vector<device::Symbol> kernels;  // Their addresses are their handles.
};

/// A library's handle is the number of its module.
struct Libraries {
  std::mutex mutex;
  std::map<device::ModuleId, std::shared_ptr<const Library>> loaded;
  std::set<const void*> kernels;
};

Libraries& libraries() {
  static auto* const instance = new Libraries;
  return *instance;
}

std::shared_ptr<const Library> library_of(cudaLibrary_t handle) {
  const std::scoped_lock lock(libraries().mutex);
  const auto found = libraries().loaded.find(device::ModuleId{number(handle)});
  if (found == libraries().loaded.end()) {
    refuse(Status::kInvalidHandle, "the library was unloaded or never loaded");
  }
  return found->second;
}

void check_library_options(const cudaLibraryOption* names, unsigned count) {
  for (unsigned index = 0; index < count; ++index) {
    if ((&at(names))[index] != cudaLibraryBinaryIsPreserved) {
      refuse(Status::kNotSupported, "the library option {}", static_cast<int>(names[index]));
    }
  }
}

/// Makes the module a library, unless it is one.
cudaLibrary_t enrol(device::ModuleId module, const ptx::Module& code) {
  const auto library = std::make_shared<Library>(Library{module});
  for (const ptx::Function& function : code.functions) {
    if (function.is_kernel && function.has_body)
      library->kernels.push_back({module, function.name});
  }
  const std::scoped_lock lock(libraries().mutex);
  if (libraries().loaded.emplace(module, library).second) {
    for (const device::Symbol& kernel : library->kernels) libraries().kernels.insert(&kernel);
  }
  return as_pointer<cudaLibrary_t>(module);
}

/// Text that does not parse is the program's mistake, and so it can go on.
cudaLibrary_t add_library(device::DeviceCode code, const std::string& origin,
                          const JitOptions& options) {
  const RegisterLimits limits = code.cubin.empty() ? options.limits() : RegisterLimits{};
  const bool as_written = code.texts.size() == 1 && limits == RegisterLimits{};
  const bool assembled = !code.cubin.empty();
  // So that a mistake gets the number of its line as the program wrote it.
  if (!as_written) check_parts(code, origin);
  const std::string text =
      as_written ? std::move(code.texts.front()) : link_ptx(code.texts, origin, limits);
  const device::ModuleId module = the_device().add_ptx(text, origin, std::move(code.cubin));
  try {
    const ptx::Module& parsed = the_device().code(module);
    check_target(parsed);
    if (!assembled) check_with_ptxas(text, parsed, PtxRole::kModule);
    return enrol(module, parsed);
  } catch (const Error& error) {
    the_device().remove_module(module);
    if (dynamic_cast<const device::Refusal*>(&error) != nullptr) throw;
    refuse(Status::kInvalidPtx, "{}", error.what());
  }
}

template <typename Image>
cudaLibrary_t load_library(Image image, const std::string& origin, const JitOptions& options) {
  return options.logging([&] { return add_library(read_image(image, origin), origin, options); });
}

cudaKernel_t handle_of(const device::Symbol& kernel) {
  return as_pointer<cudaKernel_t>(number(&kernel));
}

void find_library_variable(void** pointer, size_t* bytes, cudaLibrary_t handle, const char* name,
                           bool must_be_managed) {
  if (pointer == nullptr) at(bytes);
  const device::ModuleId module = library_of(handle)->module;
  const auto& variables = the_device().code(module).variables;
  const std::string_view wanted = &at(name);
  if (std::ranges::none_of(variables, [&](const ptx::Variable& variable) {
        return variable.name == wanted && (variable.managed || !must_be_managed);
      })) {
    refuse(Status::kNotFound, "the library has no {}variable named {}",
           must_be_managed ? "managed " : "", wanted);
  }
  const device::Allocation found = the_device().variable({module, name});
  if (pointer != nullptr) *pointer = as_pointer(found.address);
  if (bytes != nullptr) *bytes = found.bytes;
}

}  // namespace

cudaLibrary_t library_holding(const void* kernel) {
  const device::ModuleId module = kernel_at(kernel).module;
  return enrol(module, the_device().code(module));
}

const device::Symbol* library_kernel_at(const void* handle) {
  const std::scoped_lock lock(libraries().mutex);
  return libraries().kernels.contains(handle) ? static_cast<const device::Symbol*>(handle)
                                              : nullptr;
}

}  // namespace warpwise::cuda

using namespace warpwise::cuda;

cudaError_t cudaLibraryLoadData(cudaLibrary_t* library, const void* code, cudaJitOption* jit_names,
                                void** jit_values, unsigned jit_count, cudaLibraryOption* names,
                                void** /*values*/, unsigned count) {
  return call(__func__, [&] {
    cudaLibrary_t& result = at(library);
    check_library_options(names, count);
    result = load_library(code, "a library in memory", {jit_names, jit_values, jit_count});
  });
}

cudaError_t cudaLibraryLoadFromFile(cudaLibrary_t* library, const char* path,
                                    cudaJitOption* jit_names, void** jit_values, unsigned jit_count,
                                    cudaLibraryOption* names, void** /*values*/, unsigned count) {
  return call(__func__, [&] {
    cudaLibrary_t& result = at(library);
    check_library_options(names, count);
    const std::string image = read_image_file(path);
    result = load_library(std::string_view(image), path, {jit_names, jit_values, jit_count});
  });
}

cudaError_t cudaLibraryUnload(cudaLibrary_t handle) {
  return call(__func__, [&] {
    const auto library = library_of(handle);
    the_device().remove_module(library->module);
    const std::scoped_lock lock(libraries().mutex);
    for (const auto& kernel : library->kernels) libraries().kernels.erase(&kernel);
    libraries().loaded.erase(library->module);
  });
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t* kernel, cudaLibrary_t handle, const char* name) {
  return call(__func__, [&] {
    const auto library = library_of(handle);
    const auto found =
        std::ranges::find(library->kernels, &at(name), &warpwise::device::Symbol::name);
    if (found == library->kernels.end()) {
      refuse(Status::kNotFound, "the library has no kernel named {}", name);
    }
    at(kernel) = handle_of(*found);
  });
}

cudaError_t cudaLibraryGetKernelCount(unsigned* count, cudaLibrary_t handle) {
  return call(__func__,
              [&] { at(count) = static_cast<unsigned>(library_of(handle)->kernels.size()); });
}

cudaError_t cudaLibraryEnumerateKernels(cudaKernel_t* kernels, unsigned most,
                                        cudaLibrary_t handle) {
  return call(__func__, [&] {
    const auto library = library_of(handle);
    for (size_t index = 0; index < most && index < library->kernels.size(); ++index) {
      (&at(kernels))[index] = handle_of(library->kernels[index]);
    }
  });
}

cudaError_t cudaLibraryGetGlobal(void** pointer, size_t* bytes, cudaLibrary_t handle,
                                 const char* name) {
  return call(__func__, [&] { find_library_variable(pointer, bytes, handle, name, false); });
}

cudaError_t cudaLibraryGetManaged(void** pointer, size_t* bytes, cudaLibrary_t handle,
                                  const char* name) {
  return call(__func__, [&] { find_library_variable(pointer, bytes, handle, name, true); });
}

cudaError_t cudaLibraryGetUnifiedFunction(void** /*function*/, cudaLibrary_t handle,
                                          const char* /*name*/) {
  return call(__func__, [&] {
    library_of(handle);
    refuse(Status::kNotFound, "the device has no unified function pointers");
  });
}
