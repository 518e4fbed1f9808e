#include "check/bounds.h"

#include <algorithm>

#include "base/error.h"

namespace warpwise::check {
namespace {

std::string deed_of(bool writes, uint32_t bytes) {
  return text("{} {} byte{}", writes ? "writes" : "reads", bytes, bytes == 1 ? "" : "s");
}

}  // namespace

Bounds::Bounds(const exec::Grid& grid, const Ledger& ledger, Reporter& reporter)
    : ledger_(ledger),
      reporter_(reporter),
      recent_(grid.program.ops.size()),
      local_bytes_(grid.program.exact_local_bytes.value_or(grid.local_bytes)) {
  for (const lower::SharedVariable& variable : grid.program.shared_variables) {
    shared_.push_back({variable.offset, variable.bytes});
  }
  shared_.push_back({grid.program.dynamic_shared_offset, grid.launch.dynamic_shared_bytes});
  // Cooperative groups keep their state there.
  shared_.push_back({0, grid.gpu.shared.reserved_bytes_per_block});
}

bool Bounds::in_shared(uint32_t offset, uint64_t bytes) const {
  return std::ranges::any_of(shared_, [&](const Range& range) {
    return uint64_t{offset - range.offset} + bytes <= range.bytes;
  });
}

void Bounds::report_outside(const Actor& actor, bool writes, const Location& location,
                            uint32_t bytes) {
  const bool in_ledger = location.space == ptx::Space::kGlobal;
  const std::shared_ptr<Region> region = in_ledger ? ledger_.nearest(location.address) : nullptr;
  const bool freed = region && region->freed && region->holds(location.address, 1);
  const Kind kind = freed ? Kind::kUseAfterFree : Kind::kOutOfBounds;
  if (reporter_.repeats(kind, actor.op)) return;
  std::string_view verdict;
  if (const std::optional<Spot> spot = reporter_.spot_of(location)) {
    verdict = spot->offset < 0 ? ", which is before its start" : ", which goes past its end";
  }
  reporter_.add(kind, actor,
                text("{} at {}{}", deed_of(writes, bytes), reporter_.describe(location),
                     freed ? ", which has been freed" : verdict),
                location);
}

void Bounds::report_misaligned(const Actor& actor, bool writes, const Location& location,
                               uint32_t bytes) {
  if (reporter_.repeats(Kind::kMisaligned, actor.op)) return;
  reporter_.add(Kind::kMisaligned, actor,
                text("{} at {}. The address must be a multiple of {}", deed_of(writes, bytes),
                     reporter_.describe(location), bytes),
                location);
}

}  // namespace warpwise::check
