#pragma once

#include <cstdint>
#include <span>

#include "passes/placement/arrays.h"
#include "passes/placement/binding.h"

namespace warpwise::passes {

/// What the code must know of one array's placement. An array that keeps its route is not touched.
struct Staging {
  spec::Route route = spec::Route::kGlobal;
  /// The bytes set aside for a copy in constant or shared memory: a multiple of 16. The code serves
  /// any extent that is no larger.
  uint32_t capacity = 0;
  /// A promise that the array's pointer is the base of its extent. A fixed place in the copy is
  /// then a fixed address, so a constant is an operand, and neighbours in shared memory share a
  /// load.
  bool from_base = false;

  auto operator<=>(const Staging&) const = default;
};

/// A module that needs nothing of the program's, with one kernel of the same name. It is right for
/// any launch in which each moved array has an extent, aligned to 16 bytes, that holds all its
/// loads; and in which nothing writes one whose route is not coherent.
///
/// Its shared copies are static. Constant variables that stay get copies too. Throws a Refusal if
/// an array cannot move, or the kernel has no room for more parameters.
ptx::Module stage(const KernelArrays& kernel, std::span<const Staging> stagings,
                  const Extents& extents);

/// Which arrays have extents must be as it was for `stage`.
Binding bind(const KernelArrays& kernel, std::span<const Staging> stagings, const Extents& extents);

}  // namespace warpwise::passes
