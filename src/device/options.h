#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "device/optimization_record.h"
#include "placer/options.h"
#include "quco/firmware.h"
#include "spec/gpu.h"

namespace warpwise::device {

enum class Mode : uint8_t { kTiming, kFunctional, kSampled };

/// As in Nsight Compute: whether caches are emptied before each timed launch.
enum class CacheControl : uint8_t { kNone, kAll };

/// kFull has no budget, and replays whole launches.
enum class Advice : uint8_t { kOff, kOn, kFull };

constexpr uint32_t kMaxDevices = 16;

struct Options {
  spec::Gpu gpu;
  Mode mode = Mode::kTiming;
  unsigned threads = 1;

  // Which launches are timed and tuned; the others run functionally, as they are. Skip and count
  // apply to the launches whose demangled name contains a match of the regular expression.
  std::string kernel_pattern;
  uint64_t launch_skip = 0;
  std::optional<uint64_t> launch_count;

  uint64_t max_cycles = 0;  // 0 for no limit.
  uint64_t max_waves = 0;   // Of a timed launch's blocks; the rest never run. 0 for no limit.
  CacheControl cache_control = CacheControl::kNone;

  Advice advice = Advice::kOff;  // Whoever makes the device gives it that Advisor.

  bool reconverge = false;  // --apply reconverge: whoever makes the device gives it that Tuner.
  std::optional<quco::Firmware> firmware;    // In place of the built-in one.
  std::optional<placer::Options> placement;  // --apply placement. It comes before the Tuner.

  std::optional<uint64_t> stress_seed;  // Only in functional mode.

  uint32_t devices = 1;  // How many GPUs of this description there are.

  bool list_ptx = false;          // Observers get PTX listings, and figures for their lines.
  bool record_transfers = false;  // Observers hear of copies and fills.

  bool check = false;  // Records get findings. Only in functional mode.

  std::optional<OptimizationOptions> optimize;  // As `reconverge`, for `warpwise optimize`.
};

}  // namespace warpwise::device
