#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/dim3.h"
#include "check/finding.h"
#include "device/advice_record.h"
#include "device/ptx_listing.h"
#include "device/tuning_record.h"
#include "exec/launch_result.h"
#include "placer/record.h"
#include "quco/record.h"
#include "sampling/record.h"
#include "timing/activity.h"

namespace warpwise::device {

struct LaunchRecord {
  std::string name;  // Demangled.
  Dim3 grid;
  Dim3 block;
  std::optional<Dim3> cluster;
  uint32_t registers = 0;
  std::string registers_from;  // "cubin", "ptxas" or "allocator".
  uint64_t shared_bytes = 0;   // Static and dynamic.
  double theoretical_occupancy = 0;
  std::string occupancy_limiter;
  uint64_t stream = 0;  // 0 for the legacy stream. The others count from 1, as they are made.
  double start_ns = 0;  // On the simulated timeline. Both are estimates if it had no clock.
  double end_ns = 0;
  exec::LaunchResult result;
  double cpu_seconds =
      0;  // Of all host threads, lowering included. Launches that overlap share it unevenly.
  std::optional<TuningRecord> tuning;       // If a tuner was asked.
  std::optional<quco::Record> quco;         // If the unit configured it.
  std::optional<placer::Record> placement;  // If the placer was asked.
  uint32_t device = 0;                      // Its Device::number.
  uint64_t listing = 0;                     // With Options::list_ptx, its PtxListing::id.
  std::vector<check::Finding> findings;     // With Options::check.
  timing::Activity activity;                // All 0 without a clock.
  std::optional<AdviceRecord> advice;
  std::optional<sampling::Record> sampling;  // In sampled mode, if it has cycles.
  bool checked = false;                      // With Options::check, if it was selected.

  /// An aborted launch did nothing wrong itself.
  bool failed() const {
    return result.outcome != exec::Outcome::kCompleted && result.outcome != exec::Outcome::kAborted;
  }
};

/// A copy or a fill.
struct TransferRecord {
  // The first four are those of Direction.
  enum class Kind : uint8_t { kHostToHost, kToDevice, kToHost, kDeviceToDevice, kPeer, kFill };

  Kind kind = Kind::kFill;
  uint64_t bytes = 0;
  uint32_t device = 0;  // These four as in LaunchRecord.
  uint64_t stream = 0;
  double start_ns = 0;
  double end_ns = 0;
};

struct Progress {
  std::string_view kernel;
  uint64_t blocks_done = 0;
  uint64_t blocks = 0;
  uint64_t warp_instructions = 0;
  uint64_t trial = 0;  // From 1, for the trials that come before a launch.
};

/// Hears what a device does. The calls come from one thread at a time.
class Observer {
 public:
  virtual ~Observer() = default;

  /// Once for each launch that began, whatever its outcome, in the order of the launch calls.
  virtual void launch_ended(const LaunchRecord& record) = 0;
  /// Called many times a second while a launch runs.
  virtual void progress(const Progress& progress) = 0;
  /// Something the user should know, such as why a call returned an error.
  virtual void warning(std::string_view message) = 0;
  /// Results may now differ between runs, for this reason.
  virtual void lost_determinism(std::string_view reason) = 0;
  /// Options::firmware is about to get a request, which may lead to no launch.
  virtual void firmware_used() {}
  /// With Options::list_ptx: before the first launch of that code on each device.
  virtual void code_listed(const PtxListing& /*listing*/) {}
  /// With Options::record_transfers.
  virtual void transferred(const TransferRecord& /*record*/) {}
};

}  // namespace warpwise::device
