#pragma once

#include <variant>

#include "device/plan.h"

namespace warpwise::device {

/// Stands between a program and a device's streams, to capture their work into graphs. It is called
/// without the device's lock, before anything has changed, and throws a Refusal to forbid a call.
class CaptureHook {
 public:
  struct AllWork {};
  /// A call that acts at once, such as an allocation, and that a graph would not repeat.
  struct Unordered {};
  /// What the host is about to wait for or ask about.
  using Subject = std::variant<Unordered, AllWork, StreamId, EventId>;

  virtual ~CaptureHook() = default;

  /// True if the action went into a graph, and so is not to run. Copies and fills are unchecked.
  virtual bool take(Device& device, StreamId stream, const Action& action) = 0;
  virtual void check(Device& device, Subject subject) = 0;
  /// They are about to be destroyed. AllWork stands for every stream of the device.
  virtual void forget(Device& device, Subject subject) = 0;
};

}  // namespace warpwise::device
