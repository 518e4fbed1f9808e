#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "alu/simd_target.h"
#include "lower/program.h"
#include "lower/resources.h"
#include "ptx/ast.h"

namespace warpwise::lower {

struct Options {
  /// The generic address of a module-scope .global or .const variable, or of a function.
  /// A function's is any value that is not null and that no other function has.
  std::function<std::optional<uint64_t>(std::string_view name)> address_of;
  alu::SimdTarget target = alu::default_target();
  /// Whether to unroll, merge, reorder and spill. If not, each access runs as it is written.
  bool rearrange = true;
  /// They bound how far loads are hoisted, and tell how much is spilled.
  std::optional<Resources> from_ptxas{};
  uint32_t max_registers = 255;
  /// The system's shared memory, which comes before a block's own.
  uint32_t reserved_shared_bytes = 0;
  /// The machine code to imitate: 90 for sm_90.
  uint32_t architecture = 90;
  /// Whether to imitate ptxas's optimisations. A debug module never gets them.
  bool optimise = true;
  /// Leaves gaps round shared variables, which count against no limit, and lists them.
  bool for_checking = false;
};

/// Lowers `kernel` and all that it can call. Throws an Error, with the PTX line, if the code is
/// malformed. An unsupported instruction becomes an operation that stops the launch if reached.
Program lower_kernel(const ptx::Module& module, const ptx::Function& kernel,
                     const Options& options);

}  // namespace warpwise::lower
