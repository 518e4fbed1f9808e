#include "sampling/schedule.h"

#include <algorithm>
#include <functional>
#include <queue>
#include <utility>
#include <vector>

namespace warpwise::sampling {

double rough_cycles(const Sketch& sketch, std::span<const BlockWork> blocks, uint64_t count) {
  using Seat = std::pair<double, uint32_t>;  // When it is free, and its SM.
  std::priority_queue<Seat, std::vector<Seat>, std::greater<>> taken;
  std::vector<double> sm_free(sketch.sms);
  double shared_free = 0;
  double next_start = 0;
  double last_end = 0;
  for (uint64_t index = 0; index < count; ++index) {
    Seat seat{0, static_cast<uint32_t>(index % sketch.sms)};
    if (index >= sketch.seats) {
      seat = taken.top();
      taken.pop();
    }
    const BlockWork& work = blocks[count == blocks.size() ? index : index * blocks.size() / count];
    const double start = std::max(seat.first, next_start);
    next_start = start + sketch.block_interval;
    double& own_free = sm_free[seat.second];
    own_free = std::max(own_free, start) + sketch.sm_time * work.total;
    shared_free = std::max(shared_free, start) + sketch.shared_time * work.total;
    const double beyond = std::max(work.longest_warp - sketch.usual_length, 0.0);
    const double own =
        sketch.latency * (work.longest_warp - beyond) + sketch.later_latency * beyond;
    const double end = std::max({start + own, own_free, shared_free});
    last_end = std::max(last_end, end);
    taken.emplace(end + sketch.block_latency, seat.second);
  }
  return last_end;
}

}  // namespace warpwise::sampling
