#pragma once

#include <string>

#include "spec/gpu.h"

namespace warpwise::embedded {

struct Description {
  spec::Gpu gpu;
  std::string source;  // For the log.
};

/// The one that the settings name, else the built-in one of this product, else the nearest with
/// the device's own limits. Throws an Error if there is none, or it lacks a memory that the
/// settings name.
Description describe_device(int device);

}  // namespace warpwise::embedded
