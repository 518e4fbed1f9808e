#pragma once

#include <map>
#include <vector>

#include "check/state.h"

namespace warpwise::check {

/// Finds barriers and warp collectives that some of their threads do not come to.
///
/// A GPU does not wait for threads that have exited, and kernels count on that when they return
/// early. A thread has *skipped* a barrier only if it went on to write in the code behind it.
class Barriers {
 public:
  Barriers(const exec::Grid& grid, Reporter& reporter);

  void note_write(const Step& step, LaneMask lanes) const;
  void note_exit(const Step& step, LaneMask lanes) const;

  void check_mask(const Step& step, LaneMask lanes);
  void check_meeting(const Step& step, uint32_t pc, LaneMask lanes, LaneMask present);
  void check_arrival(BlockState& block, const exec::Warp& warp, uint32_t id);
  void check_opening(BlockState& block, uint32_t id);
  void explain_deadlock(const BlockState& block);

 private:
  Actor actor_of(const BlockState& block, const exec::Warp& warp, const exec::Path& path) const;
  uint32_t threads_of(const exec::Warp& warp, const exec::Path& path) const;
  bool lies_behind(uint32_t op, uint32_t barrier);
  bool reaches(uint32_t from, uint32_t to);

  const exec::Grid& grid_;
  Reporter& reporter_;
  bool synchronises_;
  std::map<uint32_t, std::vector<bool>> reachable_;
};

}  // namespace warpwise::check
