#pragma once

#include <optional>
#include <unordered_map>

#include "check/bounds.h"
#include "check/races.h"
#include "check/undefined_values.h"
#include "exec/async/bulk_copy.h"

namespace warpwise::check {

/// The resident blocks. A Block keeps its entry when it starts again.
using BlockStates = std::unordered_map<const exec::Block*, BlockState>;

/// Takes operations on memory apart by allocation, and passes the parts to each check.
class Accesses {
 public:
  Accesses(const exec::Grid& grid, BlockStates& blocks, Bounds& bounds, Ordering& ordering,
           Races& races, UndefinedValues& values)
      : grid_(grid),
        blocks_(blocks),
        bounds_(bounds),
        ordering_(ordering),
        races_(races),
        values_(values) {}

  // These return the lanes that are aligned and in bounds.
  LaneMask access(const Step& step, LaneMask lanes);
  LaneMask small_copy(const Step& step, LaneMask lanes);

  void bulk_copy(const Step& step, const exec::BulkCopy& copy, unsigned lane);
  void peer_copy(const Step& step, unsigned lane, uint32_t from, const exec::Block& receiver,
                 uint32_t to, uint32_t bytes);
  void product_read(const Step& step, uint32_t offset, Segment product);

 private:
  /// Calls `use` with each batch of these lanes, and reports the rest. Returns those in batches.
  template <typename Use>
  LaneMask sort(const Step& step, ptx::Space space, bool writes, exec::Addresses& at, Use use);
  std::optional<Area> area_of(const Step& step, ptx::Space space, uint64_t address, uint64_t bytes);
  std::optional<Stretch> stretch_of(const Step& step, unsigned lane, bool writes,
                                    const Location& location, uint32_t bytes);
  static Area shared_area(BlockState& block) { return {&block, &block.written}; }
  LaneMask access_space(const Step& step, ptx::Space space, exec::Addresses& at);
  LaneMask access_shared(const Step& step, exec::Addresses& at);
  BlockState* block_of_rank(const Step& step, uint32_t rank);

  const exec::Grid& grid_;
  BlockStates& blocks_;
  Bounds& bounds_;
  Ordering& ordering_;
  Races& races_;
  UndefinedValues& values_;
  BlockState* shared_owner_ = nullptr;  // Of the shared addresses that `sort` is given.
};

}  // namespace warpwise::check
