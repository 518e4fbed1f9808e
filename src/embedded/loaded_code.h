#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

#include "placer/backend.h"

namespace warpwise::embedded {

/// What the program has set on its own kernel, for a copy to take over.
struct Preferences {
  int carveout = cudaSharedmemCarveoutDefault;
  cudaFuncCache cache = cudaFuncCachePreferNone;
};

/// A module of the placer's, which the driver has compiled. For one context, and one thread at a
/// time. Its calls throw an Error if they fail.
class LoadedCode : public placer::Code {
 public:
  explicit LoadedCode(const ptx::Module& module);
  /// It must not be running.
  ~LoadedCode() override;
  LoadedCode(const LoadedCode&) = delete;
  LoadedCode& operator=(const LoadedCode&) = delete;

  void take_over(const Preferences& wanted);
  /// In the stream's order.
  void copy(const passes::Binding::Copy& copy, cudaStream_t stream);
  void launch(const cudaLaunchConfig_t& config, void** arguments);

 private:
  void find_kernel(const ptx::Module& module);

  cudaLibrary_t library_ = nullptr;
  cudaKernel_t kernel_ = nullptr;
  Preferences preferences_;
  size_t max_dynamic_shared_bytes_ = 0;
};

}  // namespace warpwise::embedded
