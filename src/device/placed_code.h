#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "device/launch.h"
#include "device/module.h"
#include "placer/backend.h"

namespace warpwise::device {

/// A placed kernel or a probe, loaded as a module that the program cannot see. It needs no lock.
class PlacedCode final : public placer::Code {
 public:
  /// `code` has one kernel, which is made from `original`'s. With no `ptxas`, its registers are our
  /// estimate. Throws an Error if it is malformed, or its variables do not fit, or ptxas counted
  /// the original's registers and cannot count its.
  static std::shared_ptr<PlacedCode> load(const ptx::Module& code, const Launch& original,
                                          const Ptxas* ptxas, const spec::Gpu& gpu, Memory& memory);

  PlacedCode(ModuleCode code, ModuleId origin, const spec::Gpu& gpu, Memory& memory);
  ~PlacedCode() override { module_.free_variables(); }
  PlacedCode(const PlacedCode&) = delete;
  PlacedCode& operator=(const PlacedCode&) = delete;

  const Module& module() const { return module_; }

  /// `original` with this code and grid, and `words` after its arguments. What the program has set
  /// for its own kernel still holds. Throws an Error if the GPU would refuse it.
  Launch in_place_of(Launch original, Dim3 grid, std::span<const uint64_t> words) const;

 private:
  const spec::Gpu& gpu_;
  Module module_;
  const Kernel* kernel_ = nullptr;  // In the module.
};

}  // namespace warpwise::device
