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
  // As the program gave them, for a graph's node to give back. Without them it cannot be captured.
  void (*given_function)(void*) = nullptr;
  void* given_data = nullptr;
};

/// The device's own bookkeeping, in a stream's order. It runs with the lock, and takes no time.
struct Errand {
  /// False if it has postponed itself, and so will run again.
  std::function<bool(uint64_t ticket, double start_ns)> run;

  template <typename Function>
  static Errand of(const Function& function) {
    return {[function](uint64_t, double) {
      function();
      return true;
    }};
  }
};

/// What a stream holds. It refers to nothing of the caller's but memory.
using Work =
    std::variant<EventRecord, EventWait, Launch, CheckedCopy, Fill, Release, HostCall, Errand>;

}  // namespace warpwise::device
