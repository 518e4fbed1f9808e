#pragma once

#include <cuda_runtime_api.h>

#include <vector>

#include "embedded/loaded_code.h"
#include "embedded/registry.h"
#include "embedded/resources.h"
#include "placer/backend.h"
#include "placer/placer.h"

namespace warpwise::embedded {

/// The placer's GPU for one launch of the program's, through CUDA's public calls.
class CudaBackend : public placer::Backend {
 public:
  /// `config` names its stream outright. The references must outlive it.
  CudaBackend(const RegisteredKernel& kernel, const cudaLaunchConfig_t& config,
              const placer::Launch& launch, Resources& resources)
      : kernel_(kernel), config_(config), launch_(launch), resources_(resources) {}

  std::optional<placer::Storage> storage_at(uint64_t address) override;
  std::optional<placer::Storage> variable(std::string_view name) override;
  bool takes_texture(const passes::Extent& extent, uint32_t texel_bytes) override;
  std::shared_ptr<placer::Code> build(const ptx::Module& module, bool wants_registers) override;
  placer::ProbeResult probe(placer::Code& code, passes::Binding binding, uint32_t blocks,
                            size_t log_bytes) override;

  /// Launches the decision's code. If it throws an Error, nothing was launched.
  void launch(const placer::Decision& decision, const Preferences& preferences);

 private:
  /// The program's, and then the words.
  std::vector<void*> arguments_with(std::vector<uint64_t>& words) const;

  const RegisteredKernel& kernel_;
  const cudaLaunchConfig_t& config_;
  const placer::Launch& launch_;
  Resources& resources_;
};

}  // namespace warpwise::embedded
