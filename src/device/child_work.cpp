#include "device/child_work.h"

#include <array>
#include <utility>

namespace warpwise::device {
namespace {

// Those below are the default streams.
constexpr uint64_t kTailLaunchStream = 3;
constexpr uint64_t kFireAndForgetStream = 4;

/// All of a grid's work waits for its end, so cudaLimitDevRuntimePendingLaunchCount would refuse
/// what a GPU keeps up with. This only bounds the host's memory.
constexpr size_t kMaxChildSteps = size_t{1} << 20;

[[noreturn]] void refuse_foreign(std::string_view what) {
  refuse(Status::kInvalidHandle, "its {} was destroyed, or was not made by the same grid", what);
}

}  // namespace

uint64_t ChildWork::create_stream() {
  stream_lanes_[next_handle_] = next_lane();
  return next_handle_++;
}

void ChildWork::destroy_stream(uint64_t handle) {
  if (stream_lanes_.erase(handle) == 0) refuse_foreign("stream");
}

uint64_t ChildWork::create_event() {
  events_[next_handle_] = std::nullopt;
  return next_handle_++;
}

void ChildWork::destroy_event(uint64_t handle) {
  if (events_.erase(handle) == 0) refuse_foreign("event");
}

uint32_t ChildWork::lane_of(StreamName stream) {
  if (stream.handle == kTailLaunchStream) return kTailLane;
  if (stream.handle == kFireAndForgetStream) return next_lane();
  if (stream.handle < kTailLaunchStream) {
    const auto [entry, added] = block_lanes_.try_emplace(stream.block);
    if (added) entry->second = next_lane();
    return entry->second;
  }
  const auto found = stream_lanes_.find(stream.handle);
  if (found == stream_lanes_.end()) refuse_foreign("stream");
  return found->second;
}

std::optional<size_t>& ChildWork::last_record(uint64_t event) {
  const auto found = events_.find(event);
  if (found == events_.end()) refuse_foreign("event");
  return found->second;
}

void ChildWork::add(Work work, StreamName stream) {
  if (steps_.size() == kMaxChildSteps) {
    refuse(Status::kTooManyPendingLaunches, "one grid can queue {} pieces of work", kMaxChildSteps);
  }
  steps_.push_back({std::move(work), lane_of(stream)});
}

void ChildWork::add_for_event(Work work, StreamName stream, std::optional<size_t> awaited) {
  if (stream.handle == kTailLaunchStream || stream.handle == kFireAndForgetStream) {
    refuse(Status::kInvalidValue, "the tail and fire-and-forget streams take no events");
  }
  add(std::move(work), stream);
  steps_.back().awaited = awaited;
}

void ChildWork::record(uint64_t event, StreamName stream) {
  std::optional<size_t>& step = last_record(event);
  add_for_event(EventRecord{}, stream, std::nullopt);
  step = steps_.size() - 1;
}

void ChildWork::await(uint64_t event, StreamName stream) {
  add_for_event(EventWait{}, stream, last_record(event));
}

Frontier ChildWork::schedule(uint32_t device, double start_ns, const Schedule& schedule) && {
  std::array<std::shared_ptr<Stream>, kLanes + 1> lanes;
  const auto end_of_lanes = [&] {
    Frontier all(start_ns);
    for (const std::shared_ptr<Stream>& lane : lanes) {
      if (lane) all.add(lane->tail);
    }
    return all;
  };
  std::vector<End> ends(steps_.size());
  for (const bool tails : {false, true}) {
    for (size_t index = 0; index < steps_.size(); ++index) {
      Step& step = steps_[index];
      if ((step.lane == kTailLane) != tails) continue;
      std::shared_ptr<Stream>& lane = lanes[step.lane];
      if (!lane) lane = Stream::lane(device);
      Frontier after = tails ? end_of_lanes() : Frontier(start_ns);
      after.add(lane->tail);
      if (step.awaited) after.add(ends[*step.awaited]);
      ends[index] = schedule(std::move(step.work), lane, std::move(after));
    }
  }
  return end_of_lanes();
}

}  // namespace warpwise::device
