#pragma once

#include <vector>

#include "check/state.h"
#include "check/updates.h"

namespace warpwise::check {

/// Finds accesses that conflict, and of which neither happens before the other.
class Races {
 public:
  Races(const exec::Grid& grid, Ordering& ordering, Reporter& reporter);

  /// For a load, store or atomic, or a move of matrices.
  void access(const Step& step, const Batch& batch);
  /// `flags` are a Stamp's.
  void access_async(const Step& step, const Batch& batch, Segment segment, uint64_t flags);
  void access_async(const Step& step, unsigned lane, const Stretch& stretch, Segment segment,
                    uint64_t flags);

 private:
  class Visit;

  void classify(uint32_t pc);
  void pass_flags(const Step& step, const Batch& batch, Stamp stamp);

  const exec::Grid& grid_;
  Ordering& ordering_;
  Reporter& reporter_;
  Updates updates_;
  History global_;
  std::vector<uint16_t> flags_;  // Of each operation's stamps.
};

}  // namespace warpwise::check
