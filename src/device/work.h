#pragma once

#include <functional>
#include <variant>

#include "device/allocation.h"
#include "device/launch.h"
#include "device/status.h"
#include "device/transfer.h"

namespace warpwise::device {

// These only hold a place in a stream.
struct EventRecord {};
struct EventWait {};

struct Release {
  Allocation allocation;
};

struct HostCall {
  std::function<void(Status fault)> function;
};

/// What a stream holds. It refers to nothing of the caller's but memory.
using Work = std::variant<EventRecord, EventWait, Launch, CheckedCopy, Fill, Release, HostCall>;

}  // namespace warpwise::device
