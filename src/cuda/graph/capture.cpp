#include "cuda/graph/capture.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "cuda/graph/operations.h"
#include "device/capture_hook.h"

namespace warpwise::cuda::graph {
namespace {

using device::EventId;
using device::StreamId;

/// By serial number, which tells one thread's default stream from another's.
using StreamKey = std::pair<const device::Device*, uint64_t>;

StreamKey key_of(StreamOn stream) {
  return {&stream.device, stream.device.stream_serial(stream.id)};
}

struct Capture {
  struct Member {
    Tips tips;
    bool blocking = false;  // The legacy stream would wait for it.
  };

  uint64_t id = 0;
  cudaGraph_t graph = nullptr;
  bool made_graph = false;
  cudaStreamCaptureMode mode{};
  StreamKey origin;
  std::thread::id thread = std::this_thread::get_id();
  std::map<StreamKey, Member> members;
  bool invalidated = false;

  void join(StreamOn stream) {
    members[key_of(stream)].blocking = !stream.device.stream_options(stream.id).non_blocking;
  }

  void check_valid() const {
    // With no warning: the call that invalidated it gave one.
    if (invalidated) throw device::Refusal(Status::kCaptureInvalidated, "");
  }

  [[noreturn]] void invalidate(Status status, std::string_view why) {
    invalidated = true;
    refuse(status, "{}. The capture is now invalid", why);
  }

  bool all_joined() const {
    const auto reached = ancestry(members.at(origin).tips.edges());
    return std::ranges::all_of(members, [&](const auto& member) {
      return std::ranges::all_of(member.second.tips.edges(),
                                 [&](const Edge& edge) { return reached.contains(edge.from); });
    });
  }
};

/// An event whose latest record was captured.
struct CapturedEvent {
  std::weak_ptr<Capture> capture;
  Tips tips;
};

class Captures final : public device::CaptureHook {
 public:
  bool take(device::Device& device, StreamId id, const device::Action& action) override;
  void check(device::Device& device, Subject subject) override;
  void forget(device::Device& device, Subject subject) override;

  /// Null if the stream is in none.
  std::shared_ptr<Capture> of(StreamOn stream) const;
  /// The same, for a stream that is about to be used.
  std::shared_ptr<Capture> for_work_in(StreamOn stream) const;
  /// One that the device's legacy stream would wait for.
  std::shared_ptr<Capture> blocking(const device::Device& device) const;
  void drop(const std::shared_ptr<Capture>& capture);

  std::vector<std::shared_ptr<Capture>> all;
  uint64_t last_id = 0;

 private:
  template <typename Test>
  std::shared_ptr<Capture> first(Test test) const {
    const auto found = std::ranges::find_if(all, [&](const auto& one) { return test(*one); });
    return found != all.end() ? *found : nullptr;
  }

  std::shared_ptr<Capture> on(const device::Device& device) const;
  /// Null unless the event's latest record was captured.
  std::shared_ptr<Capture> of(EventId event) const;
  bool take_wait(StreamOn stream, EventId event);
  void note_uncaptured(const device::Action& action);
  void check_unsafe_call() const;

  std::map<EventId, CapturedEvent> events_;
};

/// Never destroyed, since the devices are not.
Captures& captures() {
  static auto* const instance = new Captures;
  return *instance;
}

std::shared_ptr<Capture> Captures::of(StreamOn stream) const {
  const StreamKey key = key_of(stream);
  return first([&](const Capture& capture) { return capture.members.contains(key); });
}

std::shared_ptr<Capture> Captures::of(EventId event) const {
  const auto found = events_.find(event);
  if (found == events_.end()) return nullptr;
  if (auto capture = found->second.capture.lock()) return capture;
  refuse(Status::kInvalidValue,
         "the event was last recorded in a capture that has ended. To have the graph record it, "
         "use cudaEventRecordExternal");
}

std::shared_ptr<Capture> Captures::on(const device::Device& device) const {
  return first([&](const Capture& capture) {
    return std::ranges::any_of(capture.members,
                               [&](const auto& member) { return member.first.first == &device; });
  });
}

std::shared_ptr<Capture> Captures::blocking(const device::Device& device) const {
  return first([&](const Capture& capture) {
    return std::ranges::any_of(capture.members, [&](const auto& member) {
      return member.first.first == &device && member.second.blocking;
    });
  });
}

std::shared_ptr<Capture> Captures::for_work_in(StreamOn stream) const {
  if (stream.id != StreamId::kLegacy) return of(stream);
  if (const auto capture = blocking(stream.device)) {
    capture->invalidate(
        Status::kCaptureImplicit,
        "the legacy stream would wait for a blocking stream that is being captured");
  }
  return nullptr;
}

void Captures::drop(const std::shared_ptr<Capture>& capture) {
  if (capture->made_graph) take_from_program(graph_of(capture->graph));
  std::erase(all, capture);
}

Operation operation_in(StreamOn stream, Capture& capture, const device::Action& action) {
  device::Device& device = stream.device;
  if (const auto* launch = std::get_if<device::Launch>(&action)) {
    device::Launch kept = *launch;
    if (!kept.priority) kept.priority = device.stream_options(stream.id).priority;
    return {std::move(kept), &device_at(static_cast<int>(launch->device))};
  }
  if (const auto* copy = std::get_if<device::Copy>(&action)) return copy_operation(device, *copy);
  if (const auto* fill = std::get_if<device::Fill>(&action)) return fill_operation(device, *fill);
  if (const auto* call = std::get_if<device::HostCall>(&action);
      call != nullptr && call->given_function == nullptr) {
    capture.invalidate(Status::kCaptureUnsupported,
                       "a callback cannot be captured, though cudaLaunchHostFunc can");
  }
  if (std::holds_alternative<device::Nested>(action)) {
    capture.invalidate(Status::kCaptureUnsupported,
                       "an executable graph cannot be captured, though a child graph can be added");
  }
  return {action};
}

bool does_nothing(const device::Action& action) {
  const auto* copy = std::get_if<device::Copy>(&action);
  const auto* fill = std::get_if<device::Fill>(&action);
  return (copy != nullptr && copy->extent.empty()) || (fill != nullptr && fill->extent.empty());
}

bool Captures::take(device::Device& device, StreamId id, const device::Action& action) {
  const auto held = lock();
  const StreamOn stream{device, id};
  const auto* wait = std::get_if<device::AwaitEvent>(&action);
  if (wait != nullptr && !wait->external) return take_wait(stream, wait->event);
  const std::shared_ptr<Capture> capture = for_work_in(stream);
  if (!capture) {
    note_uncaptured(action);
    return false;
  }
  capture->check_valid();
  const auto* record = std::get_if<device::RecordEvent>(&action);
  if (record != nullptr || wait != nullptr) {
    device.check_for_graph(record != nullptr ? record->event : wait->event);
  }
  if (record != nullptr && !record->external) {
    events_[record->event] = {capture, capture->members.at(key_of(stream)).tips};
  } else if (!does_nothing(action)) {
    if (record != nullptr) events_.erase(record->event);
    capture_node(stream, [&](Graph& graph, std::span<const Edge> dependencies) -> Node& {
      return graph.add(operation_in(stream, *capture, action), dependencies);
    });
  }
  return true;
}

bool Captures::take_wait(StreamOn stream, EventId event) {
  const std::shared_ptr<Capture> waiter = for_work_in(stream);
  const std::shared_ptr<Capture> recorder = of(event);
  if (!waiter && !recorder) return false;
  if (waiter) waiter->check_valid();
  if (!recorder) {
    if (!stream.device.check_for_graph(event)) return true;
    waiter->invalidate(Status::kCaptureIsolation,
                       "a captured stream can wait for work outside its capture only with "
                       "cudaEventWaitExternal");
  }
  recorder->check_valid();
  if (stream.id == StreamId::kLegacy) {
    recorder->invalidate(Status::kCaptureImplicit, "the legacy stream cannot join a capture");
  }
  if (waiter && waiter != recorder) {
    recorder->invalidated = true;
    waiter->invalidate(Status::kCaptureMerge, "the stream and the event are in different captures");
  }
  recorder->join(stream);
  recorder->members.at(key_of(stream)).tips.add(events_.at(event).tips.edges());
  return true;
}

void Captures::note_uncaptured(const device::Action& action) {
  const auto note = [&](const device::Action& one) {
    if (const auto* record = std::get_if<device::RecordEvent>(&one)) events_.erase(record->event);
  };
  note(action);
  if (const auto* nested = std::get_if<device::Nested>(&action); nested && !events_.empty()) {
    for_each_action(*nested->plan, note);
  }
}

void Captures::check_unsafe_call() const {
  const cudaStreamCaptureMode mine = thread_capture_mode();
  if (mine == cudaStreamCaptureModeRelaxed) return;
  const auto forbidding = first([&](const Capture& capture) {
    return capture.thread == std::this_thread::get_id()
               ? capture.mode != cudaStreamCaptureModeRelaxed
               : capture.mode == cudaStreamCaptureModeGlobal && mine == capture.mode;
  });
  if (forbidding) {
    forbidding->invalidate(Status::kCaptureUnsupported,
                           "a stream is being captured, and its graph would not repeat this call. "
                           "Only cudaStreamCaptureModeRelaxed allows that");
  }
}

void Captures::check(device::Device& device, Subject subject) {
  const auto held = lock();
  if (const auto* event = std::get_if<EventId>(&subject)) {
    if (const auto capture = of(*event)) {
      capture->invalidate(Status::kCapturedEvent, "the event was last recorded in a capture");
    }
  }
  if (all.empty()) return;
  if (std::holds_alternative<AllWork>(subject)) {
    if (const auto capture = on(device)) {
      capture->invalidate(Status::kCaptureUnsupported,
                          "one of the device's streams is being captured");
    }
    return;
  }
  if (const auto* stream = std::get_if<StreamId>(&subject)) {
    if (const auto capture = for_work_in({device, *stream})) {
      capture->invalidate(Status::kCaptureUnsupported, "the stream is being captured");
    }
    // Calls such as cudaMemcpy wait for these two, and are safe.
    if (*stream == StreamId::kLegacy || *stream == StreamId::kPerThread) return;
  }
  check_unsafe_call();
}

void Captures::forget(device::Device& device, Subject subject) {
  const auto held = lock();
  if (const auto* event = std::get_if<EventId>(&subject)) {
    events_.erase(*event);
  } else if (const auto* id = std::get_if<StreamId>(&subject)) {
    const std::shared_ptr<Capture> capture = of({device, *id});
    if (!capture || *id == StreamId::kPerThread) return;
    const StreamKey key = key_of({device, *id});
    capture->members.at(key).blocking = false;
    if (key == capture->origin) drop(capture);
  } else {
    while (const auto capture = on(device)) drop(capture);
  }
}

void check_in(const Graph& graph, std::span<const Edge> dependencies) {
  for (const Edge& edge : dependencies) {
    if (&edge.from->graph != &graph) {
      refuse(Status::kInvalidValue, "a dependency is not in the graph that is captured into");
    }
  }
}

std::shared_ptr<Capture> required_capture(StreamOn stream) {
  std::shared_ptr<Capture> capture = captures().of(stream);
  if (!capture) refuse(Status::kIllegalState, "the stream is not being captured");
  return capture;
}

}  // namespace

void Tips::add(std::span<const Edge> edges) {
  for (const Edge& edge : edges) {
    if (std::ranges::count(nodes, handle_of(edge.from)) != 0) continue;
    nodes.push_back(handle_of(edge.from));
    data.push_back(edge.data);
  }
}

std::vector<Edge> Tips::edges() const {
  std::vector<Edge> all;
  for (size_t index = 0; index < nodes.size(); ++index) {
    if (exists(nodes[index])) all.push_back({&node_of(nodes[index]), data[index]});
  }
  return all;
}

void begin_capture(StreamOn stream, cudaStreamCaptureMode mode, Graph* graph,
                   std::span<const Edge> dependencies) {
  check_range("the mode", mode, cudaStreamCaptureModeGlobal, cudaStreamCaptureModeRelaxed);
  if (stream.id == StreamId::kLegacy) {
    refuse(Status::kCaptureUnsupported, "the legacy stream cannot be captured. Create a stream");
  }
  if (captures().of(stream)) refuse(Status::kIllegalState, "the stream is already being captured");
  const bool makes_graph = graph == nullptr;
  if (makes_graph) graph = &give_to_program(std::make_unique<Graph>());
  check_in(*graph, dependencies);
  const auto capture = std::make_shared<Capture>(
      Capture{++captures().last_id, handle_of(*graph), makes_graph, mode, key_of(stream)});
  capture->join(stream);
  capture->members.at(capture->origin).tips.add(dependencies);
  captures().all.push_back(capture);
  stream.device.set_capture_hook(&captures());
}

Graph& end_capture(StreamOn stream) {
  const std::shared_ptr<Capture> capture = required_capture(stream);
  if (key_of(stream) != capture->origin) {
    capture->invalidate(Status::kCaptureUnmatched, "the capture began in another stream");
  }
  if (capture->mode != cudaStreamCaptureModeRelaxed &&
      capture->thread != std::this_thread::get_id()) {
    captures().drop(capture);
    refuse(Status::kCaptureWrongThread,
           "another thread began the capture, and not with cudaStreamCaptureModeRelaxed");
  }
  if (capture->invalidated || !capture->all_joined()) {
    captures().drop(capture);
    capture->check_valid();
    refuse(Status::kCaptureUnjoined,
           "a stream that forked from the capture has work that this stream has not waited for");
  }
  std::erase(captures().all, capture);
  return graph_of(capture->graph);
}

bool any_capture() {
  const auto held = lock();
  return !captures().all.empty();
}

CaptureState capture_state(StreamOn stream) {
  if (stream.id == StreamId::kLegacy && captures().blocking(stream.device)) {
    refuse(Status::kCaptureImplicit,
           "the legacy stream cannot be used while a blocking stream is being captured");
  }
  const std::shared_ptr<Capture> capture = captures().of(stream);
  if (!capture) return {};
  if (capture->invalidated) return {cudaStreamCaptureStatusInvalidated};
  return {cudaStreamCaptureStatusActive, capture->id, capture->graph,
          &capture->members.at(key_of(stream)).tips};
}

void update_dependencies(StreamOn stream, std::span<const Edge> dependencies, bool replace) {
  const std::shared_ptr<Capture> capture = required_capture(stream);
  capture->check_valid();
  check_in(graph_of(capture->graph), dependencies);
  Tips& tips = capture->members.at(key_of(stream)).tips;
  if (replace) tips = {};
  tips.add(dependencies);
}

bool capture_node(StreamOn stream, const std::function<Node&(Graph&, std::span<const Edge>)>& add) {
  const auto held = lock();
  const std::shared_ptr<Capture> capture = captures().for_work_in(stream);
  if (!capture) return false;
  capture->check_valid();
  Tips& tips = capture->members.at(key_of(stream)).tips;
  try {
    const Edge only{&add(graph_of(capture->graph), tips.edges())};
    tips = {};
    tips.add({&only, 1});
  } catch (const Declined& declined) {
    capture->invalidate(Status::kCaptureUnsupported, declined.what());
  }
  return true;
}

void check_not_captured_into(const Graph& graph) {
  graph.for_each_graph([](const Graph& part) {
    for (const auto& capture : captures().all) {
      if (capture->graph == handle_of(part)) {
        refuse(Status::kIllegalState, "a stream is still being captured into the graph");
      }
    }
  });
}

cudaStreamCaptureMode& thread_capture_mode() {
  thread_local cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
  return mode;
}

}  // namespace warpwise::cuda::graph
