#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <utility>

#include "passes/placement/binding.h"
#include "passes/placement/editing/editor.h"
#include "passes/placement/editing/probe_slice.h"

namespace warpwise::passes::editing {

/// Writes a probe's accesses, which cannot fault and change no array.
class CheckedAccess {
 public:
  CheckedAccess(const KernelArrays& kernel, const Extents& extents, Editor& editor)
      : kernel_(kernel), extents_(extents), editor_(editor) {}

  /// How far into the region an address of that space is, in 64 bits.
  Operand offset_in(const Region& region, const Operand& address, ptx::Space space,
                    const Emitter& out);
  /// The first offset at which so many bytes no longer fit.
  Operand limit_of(const Region& region, uint32_t bytes);

  /// Makes the access if it is aligned and in one of the regions. Otherwise a load gives 0. An
  /// atomic only loads from an array.
  void perform(const ptx::Instruction& access, std::span<const Region> regions, const Emitter& out);
  void zero_results(const ptx::Instruction& instruction, const Emitter& out) const;

 private:
  bool has_extent(const Region& region) const { return region.array && extents_[*region.array]; }
  Operand base_of(const Region& region, ptx::Space space, const Emitter& out);

  const KernelArrays& kernel_;
  const Extents& extents_;
  Editor& editor_;
  std::map<std::pair<Region, uint32_t>, Operand> limits_;
};

}  // namespace warpwise::passes::editing
