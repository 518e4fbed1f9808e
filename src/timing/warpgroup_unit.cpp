#include "timing/warpgroup_unit.h"

namespace warpwise::timing {

void WarpgroupUnit::add(const Job& job, Cycle now) {
  if (jobs_.empty()) next_read_ = std::max(next_read_, now);
  jobs_.push_back(job);
}

std::optional<WarpgroupUnit::Job> WarpgroupUnit::step(Cycle now, LoadStoreUnit& memory) {
  constexpr uint32_t kSlicePasses = 16;  // As many as A takes. It sets only the grain of sharing.
  const Job job = jobs_.front();
  const uint32_t left = job.passes - passes_done_;
  const uint32_t passes = left / divide_up(left, kSlicePasses);
  const Cycle read = memory.pass_through_shared(now, passes);
  next_read_ = arithmetic_.take_for(read, job.cycles * passes / job.passes);
  memory.overlap_fills_with_wgmma(free_at());
  passes_done_ += passes;
  if (passes_done_ < job.passes) return std::nullopt;
  passes_done_ = 0;
  jobs_.pop_front();
  return job;
}

}  // namespace warpwise::timing
