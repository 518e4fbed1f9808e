#pragma once

#include <string>
#include <string_view>

#include "placer/options.h"

namespace warpwise::embedded {

/// What the environment asks for.
struct Settings {
  bool enabled = true;      // WARPWISE_PLACEMENT
  bool logs = false;        // WARPWISE_PLACEMENT_LOG
  std::string gpu;          // WARPWISE_GPU. Empty to go by the device.
  placer::Options options;  // WARPWISE_PLACER and WARPWISE_PLACE
};

/// Read at the first call. A bad value is explained, and turns placement off.
const Settings& settings();

/// One line on standard error, whether or not there is a log.
void say(std::string_view message);

/// Says that nothing will be placed, and why.
void give_up(std::string_view reason);

}  // namespace warpwise::embedded
