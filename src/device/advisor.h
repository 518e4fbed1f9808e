#pragma once

#include <optional>

#include "device/observer.h"
#include "device/tuner.h"

namespace warpwise::device {

/// Runs a launch again after it has ended, from the memory that it began with.
class Replays {
 public:
  virtual ~Replays() = default;

  virtual Trial run(const TrialOptions& options) = 0;
};

/// A timed launch that has completed.
struct Finished {
  const Launch& launch;
  const LaunchRecord& record;
  const timing::OpProfiles& profiles;
  bool alone = false;          // No other was on its GPU, so a plain replay takes just as long.
  Replays* replays = nullptr;  // If they were wanted.
};

/// Says why launches are slow. The calls come from one thread at a time.
class Advisor {
 public:
  virtual ~Advisor() = default;

  /// Before a timed launch. Being able to replay it costs a fork.
  virtual bool wants_replays(const Launch& launch) = 0;
  virtual std::optional<AdviceRecord> advise(const Finished& finished) = 0;
};

}  // namespace warpwise::device
