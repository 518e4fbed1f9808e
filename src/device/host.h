#pragma once

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "device/register_counts.h"

namespace warpwise::device {

class Advisor;
class Tuner;

/// What a device uses of the process around it.
struct Host {
  std::FILE* output = stdout;  // For printf in kernels.
  std::FILE* errors = stderr;  // For their failed asserts.
  Ptxas ptxas;
  std::shared_ptr<Tuner> tuner;  // With none, every launch runs as it is.
  std::shared_ptr<Advisor> advisor;
  /// The numbers of the devices that the process sees, by ordinal. If empty, all in order.
  std::vector<uint32_t> visible_devices;

  /// How long work waits for a call that runs it, if the host could be waiting without one.
  std::chrono::milliseconds watchdog_delay{1000};
  /// Hears of an Error that arose with no call to throw it from. The next call throws it too.
  std::function<void(std::string_view message)> on_failure;
};

}  // namespace warpwise::device
