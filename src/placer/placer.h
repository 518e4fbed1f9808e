#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/dim3.h"
#include "placer/backend.h"
#include "placer/options.h"
#include "placer/record.h"
#include "spec/gpu.h"

namespace warpwise::placer {

struct Launch {
  Dim3 grid;
  Dim3 block;
  uint64_t dynamic_shared_bytes = 0;
  uint32_t registers = 0;  // Of the program's own kernel.
  std::optional<uint32_t> carveout_percent;
  std::span<const void* const> arguments;  // Each points to a value, as for cudaLaunchKernel.
  /// Launches that may overlap must differ in this. They then get different copies of constants.
  uint64_t stream = 0;
};

struct Decision {
  /// Runs in place of the kernel, with the same grid, block and dynamic shared memory, and with the
  /// attributes that the program gave its own. Null if nothing moves.
  std::shared_ptr<Code> code;
  passes::Binding binding;
  Record record;
};

/// Places the arrays of one kernel on one GPU, launch after launch. For one thread at a time.
class Placer {
 public:
  /// `gpu` must outlive it. It takes what it needs of the module.
  Placer(const spec::Gpu& gpu, Options options, const ptx::Module& module, std::string_view kernel);
  ~Placer();
  Placer(const Placer&) = delete;
  Placer& operator=(const Placer&) = delete;

  /// Whatever goes wrong leaves the launch alone, with the reason in the record.
  Decision place(const Launch& launch, Backend& backend);

 private:
  class State;
  std::unique_ptr<State> state_;
  std::string refusal_;  // Why every launch is left alone.
};

}  // namespace warpwise::placer
