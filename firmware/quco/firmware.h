// What firmware for the QuCo unit defines.

#pragma once

#include "warpwise/quco/interface.h"

/// Runs once for each launch. `configuration` is all zeros, and the request is valid. Variables
/// keep their values from one launch to the next.
extern "C" void quco_main(const warpwise::quco::Table& table,
                          const warpwise::quco::Request& request,
                          warpwise::quco::Configuration& configuration);
