#include "embedded/loaded_code.h"

#include <algorithm>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "embedded/calls.h"
#include "ptx/printer.h"

namespace warpwise::embedded {
namespace {

/// Unloading may wait for the GPU, so it is put off until the next load, which may too.
class UnusedLibraries {
 public:
  void add(cudaLibrary_t library) {
    const std::scoped_lock lock(mutex_);
    libraries_.push_back(library);
  }

  void unload() {
    std::unique_lock lock(mutex_);
    const std::vector<cudaLibrary_t> taken = std::exchange(libraries_, {});
    lock.unlock();
    for (cudaLibrary_t library : taken) cudaLibraryUnload(library);
  }

 private:
  std::mutex mutex_;
  std::vector<cudaLibrary_t> libraries_;
};

UnusedLibraries& unused_libraries() {
  static UnusedLibraries instance;
  return instance;
}

}  // namespace

LoadedCode::LoadedCode(const ptx::Module& module) {
  unused_libraries().unload();
  check(cudaLibraryLoadData(&library_, ptx::print(module).c_str(), nullptr, nullptr, 0, nullptr,
                            nullptr, 0),
        "loading the new code");
  try {
    find_kernel(module);
  } catch (...) {
    unused_libraries().add(library_);
    throw;
  }
}

LoadedCode::~LoadedCode() { unused_libraries().add(library_); }

void LoadedCode::find_kernel(const ptx::Module& module) {
  const auto function = std::ranges::find_if(
      module.functions, [](const ptx::Function& each) { return each.is_kernel && each.has_body; });
  if (function == module.functions.end()) fail("the new code has no kernel");
  check(cudaLibraryGetKernel(&kernel_, library_, function->name.c_str()), "finding the new kernel");
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel_), "compiling the new kernel");
  registers = attributes.numRegs;
  max_dynamic_shared_bytes_ = attributes.maxDynamicSharedSizeBytes;
}

void LoadedCode::take_over(const Preferences& wanted) {
  if (wanted.carveout != preferences_.carveout) {
    check(cudaFuncSetAttribute(kernel_, cudaFuncAttributePreferredSharedMemoryCarveout,
                               wanted.carveout),
          "setting the carve-out");
    preferences_.carveout = wanted.carveout;
  }
  if (wanted.cache != preferences_.cache) {
    check(cudaFuncSetCacheConfig(kernel_, wanted.cache), "setting the cache configuration");
    preferences_.cache = wanted.cache;
  }
}

void LoadedCode::copy(const passes::Binding::Copy& copy, cudaStream_t stream) {
  void* to = nullptr;
  size_t room = 0;
  check(cudaLibraryGetGlobal(&to, &room, library_, copy.variable.c_str()), "finding a constant");
  if (copy.from.bytes > room) fail("{} bytes do not fit in {}", copy.from.bytes, copy.variable);
  check(cudaMemcpyAsync(to, pointer_to(copy.from.base), copy.from.bytes, cudaMemcpyDefault, stream),
        "copying to constant memory");
}

void LoadedCode::launch(const cudaLaunchConfig_t& config, void** arguments) {
  // The program's own limit may not fit beside the static copies, so this asks only for its need.
  if (config.dynamicSmemBytes > max_dynamic_shared_bytes_) {
    check(cudaFuncSetAttribute(kernel_, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(config.dynamicSmemBytes)),
          "asking for dynamic shared memory");
    max_dynamic_shared_bytes_ = config.dynamicSmemBytes;
  }
  check(cudaLaunchKernelExC(&config, kernel_, arguments), "launching the new kernel");
}

}  // namespace warpwise::embedded
