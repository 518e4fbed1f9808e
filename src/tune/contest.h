#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "device/tuner.h"

namespace warpwise::tune {

/// Thrown when a trial shows that the kernel must run as it is.
struct LeaveAlone {
  std::string reason;
};

// Which code a trial ran, for messages.
constexpr std::string_view kAsItIs = "as it is";
constexpr std::string_view kChanged = "once changed";

/// Both throw a LeaveAlone: unless the trial completed, or if the two did different things.
device::Trial completed(device::Trial trial, std::string_view code);
void compare(const device::Effects& original, const device::Effects& variant);

/// Measures variants of a launch's kernel against the original, under the same conditions. Every
/// member throws a LeaveAlone if a trial faults, seems stuck, or gives other results.
class Contest {
 public:
  /// Runs the original once, for its profile.
  explicit Contest(device::Trials& trials);

  const exec::LaunchResult& profile() const { return profile_; }

  device::Measurement time_original();
  /// Nothing if it would take more than about `most_cycles`.
  std::optional<device::Measurement> time(const device::Kernel& variant, uint64_t most_cycles);

  /// Runs both whole, and compares memory and printed text. Under --max-waves no run is whole, and
  /// the program's output is invalid anyway.
  void check_results(const device::Kernel& variant);

 private:
  device::TrialOptions timed_options(const device::Kernel& kernel) const;
  const device::Trial& original_timed();

  device::Trials& trials_;
  const device::Kernel& original_;
  exec::LaunchResult profile_;
  std::optional<device::Trial> original_timed_;
};

}  // namespace warpwise::tune
