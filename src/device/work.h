#pragma once

#include <functional>
#include <variant>

#include "device/allocation.h"
#include "device/launch.h"
#include "device/status.h"
#include "device/transfer.h"

namespace warpwise::device {

/// Only holds a place in a stream, to record an event or to wait for one.
struct Marker {};

struct Release {
  Allocation allocation;
};

struct HostCall {
  std::function<void(Status fault)> function;
};

/// What a stream holds. It refers to nothing of the caller's but memory.
using Work = std::variant<Marker, Launch, CheckedCopy, Fill, Release, HostCall>;

}  // namespace warpwise::device
