#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "passes/placement/arrays.h"
#include "passes/placement/editing/dataflow.h"

namespace warpwise::passes::editing {

/// Memory that a probe can reach: an array, or a shared, local or parameter variable.
struct Region {
  const ptx::Variable* variable = nullptr;  // Null for what a parameter points to.
  std::optional<uint32_t> array;

  ptx::Space space() const { return variable != nullptr ? variable->space : ptx::Space::kGlobal; }
  auto operator<=>(const Region&) const = default;
};

/// What a probe does with a statement of the kernel.
struct Treatment {
  enum class Action : uint8_t {
    kDrop,
    kKeep,
    kExit,
    kZero,    // Its results.
    kAccess,  // Only where that is inside one of `regions`.
    kCollective,
    kBarrier,
    kRefuse,
  };

  Action action = Action::kDrop;
  std::vector<Region> regions;
  std::optional<uint32_t> site;
};

Region region_of(const KernelArrays& kernel, uint32_t array);

/// For each step of `flow`, which is the kernel's. All is dropped that neither a branch nor the
/// address of a site depends on. Throws a Refusal if some of the rest cannot be made safe.
std::vector<Treatment> slice_for_probe(const KernelArrays& kernel, Dataflow flow);

}  // namespace warpwise::passes::editing
