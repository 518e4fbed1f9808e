#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "timing/sm.h"

namespace warpwise::timing {

/// Hands a grid's blocks to SMs, in order: round robin at first, then wherever one has ended.
class Dispatcher {
 public:
  /// Begins the launch on `sms`, which are the first of the GPU, and gives them the first wave.
  Dispatcher(const TimedLaunch& launch, std::span<Sm* const> sms);

  /// Refills the seats that have become free. No block starts before `now`.
  void refill(Cycle now);

  uint64_t blocks_done() const { return done_; }

 private:
  void place(const Vacancy& vacancy, Cycle earliest);

  const TimedLaunch& launch_;
  std::span<Sm* const> sms_;
  RateLimiter rate_;
  uint64_t started_ = 0;
  uint64_t done_ = 0;
  std::vector<Vacancy> vacancies_;
};

}  // namespace warpwise::timing
