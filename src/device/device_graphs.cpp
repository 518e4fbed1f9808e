// Launching a graph: each step becomes a piece of work on a lane, a stream that nothing else has.

#include <cstring>
#include <utility>

#include "device/device.h"
#include "device/node.h"

namespace warpwise::device {
namespace {

std::byte* word_of(const Condition& condition) { return exec::host_pointer(condition.address); }

/// Null if none is to run.
const Plan* chosen_body(const Branch& branch) {
  uint32_t value = 0;
  std::memcpy(&value, word_of(*branch.condition), sizeof value);
  const uint32_t index = branch.kind == Branch::Kind::kSwitch ? value : (value != 0 ? 0 : 1);
  return index < branch.bodies.size() ? branch.bodies[index].get() : nullptr;
}

}  // namespace

/// Adds the steps of plans to the timeline. A body's are added only once it is chosen.
class Device::State::Unroller {
 public:
  using End = std::shared_ptr<const Mark>;

  Unroller(State& state, StreamEntry stream, bool node_priorities)
      : state_(state), stream_(std::move(stream)), node_priorities_(node_priorities) {}

  /// Gives what ends the plan.
  Frontier add(const Plan& plan, const Frontier& start) const {
    std::vector<End> ends;
    std::vector<std::shared_ptr<Stream>> lanes;  // A step's goes to the first that follows it.
    std::vector<bool> followed(plan.steps.size());
    for (const Plan::Step& step : plan.steps) {
      Frontier after = step.after.empty() ? start : Frontier();
      std::shared_ptr<Stream> lane;
      for (const uint32_t earlier : step.after) {
        after.add(ends[earlier]);
        followed[earlier] = true;
        if (!lane) lane = std::move(lanes[earlier]);
      }
      const auto* launch = std::get_if<Launch>(&step.action);
      const uint32_t device = launch != nullptr ? launch->device : stream_.stream->device;
      if (!lane || lane->device != device) lane = Stream::lane(device);
      Work work =
          std::visit([&](const auto& action) { return work_for(action, after); }, step.action);
      ends.push_back(state_.queue.add(std::move(work), lane, std::move(after), place_));
      lanes.push_back(std::move(lane));
      if (const auto* record = std::get_if<RecordEvent>(&step.action)) {
        state_.event(record->event).mark = ends.back();
      }
    }
    Frontier end = start;
    for (size_t index = 0; index < ends.size(); ++index) {
      if (!followed[index]) end.add(ends[index]);
    }
    return end;
  }

 private:
  // Each gives a step's work, and may add to what it comes after.

  static Work work_for(std::monostate, Frontier&) { return EventWait{}; }
  static Work work_for(const HostCall& call, Frontier&) { return call; }
  static Work work_for(const RecordEvent&, Frontier&) { return EventRecord{}; }

  Work work_for(Fill fill, Frontier&) const {
    fill.stream = stream_.serial;
    return fill;
  }

  Work work_for(const Copy& copy, Frontier&) const {
    return CheckedCopy{
        .copy = copy, .peer_hops = peer_hops(copy, state_.memory), .stream = stream_.serial};
  }

  Work work_for(const AwaitEvent& wait, Frontier& after) const {
    after.add(state_.event(wait.event).mark);
    return EventWait{};
  }

  Work work_for(Launch launch, Frontier&) const {
    if (!node_priorities_) launch.priority.reset();
    launch.in_graph = true;
    state_.admit(launch, stream_, number_);
    return launch;
  }

  Work work_for(const AllocateBuffer& step, Frontier&) const {
    return Errand::of(
        [&memory = state_.graph_memory, step] { memory.map(step.buffer->allocation); });
  }

  Work work_for(const FreeBuffer& step, Frontier&) const {
    return Errand::of(
        [&memory = state_.graph_memory, step] { memory.unmap(step.buffer->allocation); });
  }

  Work work_for(const Nested& nested, Frontier& after) const {
    after = add(*nested.plan, after);
    return EventWait{};
  }

  /// It has a turn before each run of a body, and one after the last.
  Work work_for(const Branch& branch, Frontier&) const {
    const bool outermost = !number_;
    Unroller inner = *this;
    if (outermost) inner.number_ = state_.node.launches++;
    const uint64_t number = inner.number_.value_or(0);
    return Errand{[=, chosen = false](uint64_t ticket, double start_ns) mutable {
      State& state = inner.state_;
      const bool chooses = !std::exchange(chosen, true) || branch.kind == Branch::Kind::kWhile;
      const Plan* body = chooses && state.fault == Status::kSuccess ? chosen_body(branch) : nullptr;
      if (body == nullptr) {
        if (outermost) state.node.records.close(number);
        return true;
      }
      if (outermost) {
        state.node.records.open(number);
        inner.place_ = ticket;
      }
      state.queue.postpone(ticket, inner.add(*body, Frontier(start_ns)));
      return false;
    }};
  }

  State& state_;
  StreamEntry stream_;
  bool node_priorities_;
  // In a body: where the outermost branch stands among all work, and among the launches.
  std::optional<uint64_t> place_;
  std::optional<uint64_t> number_;
};

Copy Device::State::check_for_graph(const Copy& copy) {
  const GraphMemory::Preview to(graph_memory, copy.to.address);
  const GraphMemory::Preview from(graph_memory, copy.from.address);
  return check(copy, memory).copy;
}

void Device::State::check_for_graph(const Fill& fill) {
  const GraphMemory::Preview to(graph_memory, fill.to.address);
  check(fill, memory);
}

void Device::State::check_for_graph(const Plan& plan) {
  for_each_action(plan, [&](const Action& action) {
    if (const auto* copy = std::get_if<Copy>(&action)) check_for_graph(*copy);
    if (const auto* fill = std::get_if<Fill>(&action)) check_for_graph(*fill);
    if (const auto* record = std::get_if<RecordEvent>(&action)) event(record->event);
    if (const auto* wait = std::get_if<AwaitEvent>(&action)) event(wait->event);
    if (const auto* launch = std::get_if<Launch>(&action))
      node.states[launch->device]->module(launch->module);
  });
}

void Device::set_capture_hook(CaptureHook* hook) {
  for (const auto& device : state_->node.states) device->capture_hook = hook;
}

Copy Device::check_for_graph(const Copy& copy) {
  const auto lock = state_->enter();
  return state_->check_for_graph(copy);
}

void Device::check_for_graph(const Fill& fill) {
  const auto lock = state_->enter();
  state_->check_for_graph(fill);
}

bool Device::check_for_graph(EventId event) {
  const auto lock = state_->enter();
  return state_->event(event).mark != nullptr;
}

std::shared_ptr<const GraphBuffer> Device::create_graph_buffer(uint64_t bytes) {
  const auto lock = state_->enter();
  return state_->graph_memory.create_buffer(bytes);
}

std::shared_ptr<const GraphBuffer> Device::graph_buffer_at(uint64_t address) {
  const auto lock = state_->enter();
  return state_->graph_memory.buffer_at(address);
}

std::shared_ptr<const Condition> Device::create_condition() {
  const auto lock = state_->enter();
  return state_->graph_memory.create_condition();
}

void Device::with_graph_memory(const std::function<void(PoolAttributes&)>& use) {
  const auto lock = state_->enter();
  use(state_->graph_memory.attributes);
}

void Device::trim_graph_memory() {
  const auto lock = state_->enter();
  state_->graph_memory.trim();
}

void Device::upload_graph(const GraphLaunch& graph, StreamId stream) {
  if (state_->captured(*this, stream, Nested{graph.plan})) return;
  auto lock = state_->enter();
  const State::StreamEntry entry = state_->stream(stream);
  GraphMemory& memory = state_->graph_memory;
  memory.reserve(memory.foresee(*graph.plan, GraphMemory::Leftovers::kIgnored), entry.serial);
  graph.history->last = state_->queue.submit(lock, EventWait{}, entry.stream, graph.history->last);
}

void Device::launch_graph(const GraphLaunch& graph, StreamId stream) {
  if (state_->captured(*this, stream, Nested{graph.plan})) return;
  auto lock = state_->enter();
  const State::StreamEntry entry = state_->stream(stream);
  state_->check_for_graph(*graph.plan);
  GraphMemory& memory = state_->graph_memory;
  const GraphMemory::Change change =
      memory.foresee(*graph.plan, graph.frees_leftovers ? GraphMemory::Leftovers::kFreed
                                                        : GraphMemory::Leftovers::kRefused);
  memory.reserve(change, entry.serial);

  WorkQueue& queue = state_->queue;
  Errand set_defaults = Errand::of([defaults = graph.defaults] {
    for (const auto& [condition, value] : defaults) {
      std::memcpy(word_of(*condition), &value, sizeof value);
    }
  });
  const Frontier start(
      queue.open_graph(std::move(set_defaults), entry.stream, graph.history->last));
  const State::Unroller unroller(*state_, entry, graph.node_priorities);
  // A host call, so that what is kept is let go even if the program waits for that without a call.
  Work last = graph.kept.empty() ? Work(EventWait{})
                                 : HostCall{[kept = graph.kept](Status) mutable { kept.clear(); }};
  const auto end = queue.add(std::move(last), Stream::lane(entry.stream->device),
                             unroller.add(*graph.plan, start));
  graph.history->last = end;
  memory.note_launch(change, {end, entry.serial});
  queue.submit(lock, EventWait{}, entry.stream, end);
}

}  // namespace warpwise::device
