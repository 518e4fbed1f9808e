#pragma once

#include "tune/advice/case.h"

namespace warpwise::tune {

/// What simulating something takes of the host, in operations. A sector costs about half of one.
uint64_t effort_of(const timing::OpProfiles& profiles);

struct Inquiry {
  device::AdviceRecord advice;
  uint64_t effort = 0;  // Of its trials.
};

/// Screens a launch by its counters, and replays it once without each likely cause. Unless it is
/// `thorough`, a long launch is judged by a part.
Inquiry inquire(const spec::Gpu& gpu, const device::Finished& finished, bool thorough);

}  // namespace warpwise::tune
