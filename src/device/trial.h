#pragma once

#include <cstdint>
#include <functional>
#include <mutex>

#include "device/heap.h"
#include "device/memory.h"
#include "device/options.h"
#include "device/tuner.h"
#include "timing/engine.h"

namespace warpwise::device {

/// The parts of a device that a trial uses. It changes only its own copy of them.
struct TrialDevice {
  const Options& options;
  Memory& memory;
  Heap& heap;
  uint64_t heap_bytes = 0;
  timing::Engine* engine = nullptr;  // Idle. With none, the trial makes one and warms its L2.
  uint64_t start_cycle = 0;
};

struct TrialProgress {
  uint64_t blocks_done = 0;
  uint64_t warp_instructions = 0;
};

struct EndedTrial {
  Trial trial;
  double cpu_seconds = 0;
};

/// In a forked copy: stops writes to this memory from reaching others. False if that fails.
bool make_private(const Memory& memory);

/// Runs a launch in a forked copy of the process, so that it has no effect here: not even on memory
/// that the program's threads are using meanwhile. `lock` guards the device until it is copied.
EndedTrial run_trial(std::unique_lock<std::mutex> lock, const TrialDevice& device,
                     const exec::Launch& launch, const TrialOptions& options,
                     const std::function<void(const TrialProgress&)>& progress);

}  // namespace warpwise::device
