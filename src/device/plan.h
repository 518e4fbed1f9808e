#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <variant>
#include <vector>

#include "device/device.h"
#include "device/work.h"

// A graph as the device runs it. How one is built and edited is no concern of the device.

namespace warpwise::device {

struct Mark;
struct Plan;

/// Addresses that a graph allocates and frees at each launch. They are its own until the last copy
/// of the pointer to this has gone and they are not allocated.
struct GraphBuffer {
  Allocation allocation;
};

/// A word of device memory that kernels set, and a Branch reads.
struct Condition {
  uint64_t address = 0;
};

// An external one stays a node when it is captured. Otherwise it stands for edges.
struct RecordEvent {
  EventId event{};
  bool external = false;
};

struct AwaitEvent {
  EventId event{};
  bool external = false;
};

struct AllocateBuffer {
  std::shared_ptr<const GraphBuffer> buffer;
};

struct FreeBuffer {
  std::shared_ptr<const GraphBuffer> buffer;
};

struct Nested {
  std::shared_ptr<const Plan> plan;
};

/// The bodies hold no host calls, events or buffers.
struct Branch {
  enum class Kind : uint8_t { kIf, kWhile, kSwitch };  // As in cudaGraphConditionalNodeType.

  Kind kind = Kind::kIf;
  std::shared_ptr<const Condition> condition;
  std::vector<std::shared_ptr<const Plan>> bodies;
};

/// The first alternative does nothing.
using Action = std::variant<std::monostate, Launch, Copy, Fill, HostCall, RecordEvent, AwaitEvent,
                            AllocateBuffer, FreeBuffer, Nested, Branch>;

struct Plan {
  struct Step {
    Action action;
    std::vector<uint32_t> after;  // Earlier steps, by index.
  };

  std::vector<Step> steps;
};

/// Launches that share one run in turn. The device's lock guards it.
struct GraphHistory {
  std::shared_ptr<const Mark> last;
};

struct GraphLaunch {
  std::shared_ptr<const Plan> plan;
  std::shared_ptr<GraphHistory> history;
  /// What conditions are set to as the launch begins.
  std::vector<std::pair<std::shared_ptr<const Condition>, uint32_t>> defaults;
  std::vector<std::shared_ptr<void>> kept;  // Until the launch ends.
  bool frees_leftovers = false;             // The buffers that its last launch left allocated.
  bool node_priorities = false;             // In place of the stream's.
};

/// Calls `visit` with each action, those of nested plans and of bodies included.
template <typename Visit>
void for_each_action(const Plan& plan, const Visit& visit) {
  for (const Plan::Step& step : plan.steps) {
    visit(step.action);
    if (const auto* nested = std::get_if<Nested>(&step.action)) {
      for_each_action(*nested->plan, visit);
    } else if (const auto* branch = std::get_if<Branch>(&step.action)) {
      for (const auto& body : branch->bodies) for_each_action(*body, visit);
    }
  }
}

}  // namespace warpwise::device
