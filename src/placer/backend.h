#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "passes/placement/binding.h"
#include "ptx/ast.h"

namespace warpwise::placer {

struct Storage {
  passes::Extent extent;
  /// Changes when the host copies or sets any of it, or it is freed and made again. Only a hint.
  uint64_t version = 0;
};

/// A module with one kernel, loaded. Each backend derives its own, and unloads it when it goes.
struct Code {
  virtual ~Code() = default;

  uint32_t registers = 0;
};

struct ProbeResult {
  std::vector<std::byte> log;
  uint64_t cycles = 0;
};

/// What the placer needs from the GPU, simulated or real, for one launch that is about to run.
/// A call that fails throws an Error, and the launch is then left alone.
class Backend {
 public:
  virtual ~Backend() = default;

  /// The allocation that holds the address: device, managed or mapped host memory, or a variable.
  virtual std::optional<Storage> storage_at(uint64_t address) = 0;
  /// Of the kernel's module, by its name in the PTX.
  virtual std::optional<Storage> variable(std::string_view name) = 0;
  /// Whether a texture object can be made over it.
  virtual bool takes_texture(const passes::Extent& extent, uint32_t texel_bytes) = 0;

  /// Unless `wants_registers`, it may leave them at 0 to save time.
  virtual std::shared_ptr<Code> build(const ptx::Module& module, bool wants_registers) = 0;
  /// Runs a probe with the launch's blocks, dynamic shared memory and arguments, and then
  /// `binding`'s. It sees memory as the launch will.
  virtual ProbeResult probe(Code& code, passes::Binding binding, uint32_t blocks,
                            size_t log_bytes) = 0;
};

}  // namespace warpwise::placer
