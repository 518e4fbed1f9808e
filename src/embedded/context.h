#pragma once

#include <cuda_runtime_api.h>

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "embedded/registry.h"
#include "embedded/resources.h"
#include "placer/placer.h"
#include "spec/gpu.h"

namespace warpwise::embedded {

/// One kernel in one context.
struct PlacedKernel {
  std::mutex mutex;  // For the rest. It is held through a launch, so that copies stay with theirs.
  std::unique_ptr<placer::Placer> placer;
  std::vector<placer::Order> orders;  // The placer's.
  size_t parameters = 0;
  std::string refusal;                            // Why it can have no placer.
  cudaFuncCache cache = cudaFuncCachePreferNone;  // CUDA has no call that tells.
};

/// All that the placer has in one CUDA context: that is, on one device, until it is reset.
class Context {
 public:
  explicit Context(int device);

  /// False if the device has no description. The user has been told.
  bool can_place() const { return gpu_.has_value(); }
  const spec::Gpu& gpu() const { return *gpu_; }  // NOLINT(bugprone-unchecked-optional-access)
  Resources& resources() { return resources_; }

  std::shared_ptr<PlacedKernel> kernel(const RegisteredKernel& registered);

  /// Makes its placer if it has none. Throws an Error if that cannot be done, now or earlier.
  void prepare(PlacedKernel& kernel, const RegisteredKernel& registered);

 private:
  struct Module {
    std::map<const void*, std::shared_ptr<PlacedKernel>> kernels;
    std::optional<device::ModuleCode> code;
  };

  Module& module_of(const RegisteredKernel& registered);
  const ptx::Module& code_of(const RegisteredKernel& registered);

  int device_;
  std::optional<spec::Gpu> gpu_;
  Resources resources_;
  std::mutex mutex_;
  std::map<std::shared_ptr<const RegisteredModule>, Module> modules_;
};

/// Made when it is first asked for. Throws an Error if the thread has no current context.
std::shared_ptr<Context> current_context();

/// cudaDeviceReset, which also drops the context that it ends.
cudaError_t reset_device();

}  // namespace warpwise::embedded
