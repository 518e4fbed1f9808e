#include <utility>

#include "device/device.h"
#include "device/node.h"

namespace warpwise::device {

StreamId Device::create_stream(StreamOptions options) {
  const auto lock = state_->enter();
  const StreamId id{state_->next_handle++};
  const auto kind = options.non_blocking ? Stream::Kind::kNonBlocking : Stream::Kind::kBlocking;
  state_->streams[id] = {state_->next_stream_serial++, std::move(options),
                         state_->make_stream(kind)};
  return id;
}

void Device::destroy_stream(StreamId stream) {
  state_->end_capture(*this, stream);
  const auto lock = state_->enter();
  if (stream == StreamId::kLegacy || stream == StreamId::kPerThread) {
    refuse(Status::kInvalidHandle, "a default stream cannot be destroyed");
  }
  state_->owner_of(stream).streams.erase(stream);
}

StreamOptions Device::stream_options(StreamId stream) {
  const auto lock = state_->enter();
  return state_->stream(stream).options;
}

void Device::set_stream_options(StreamId stream, StreamOptions options) {
  const auto lock = state_->enter();
  StreamOptions& kept = state_->stream(stream).options;
  options.non_blocking = kept.non_blocking;
  kept = std::move(options);
}

Device& Device::device_of(StreamId stream) {
  const auto lock = state_->enter();
  return *state_->node.devices[state_->owner_of(stream).ordinal];
}

uint64_t Device::stream_serial(StreamId stream) {
  const auto lock = state_->enter();
  return state_->stream(stream).serial;
}

void Device::call_on_host(std::function<void(Status)> function, StreamId stream) {
  call_on_host(HostCall{std::move(function)}, stream);
}

void Device::call_on_host(HostCall call, StreamId stream) {
  if (state_->captured(*this, stream, call)) return;
  auto lock = state_->enter();
  state_->queue.submit(lock, std::move(call), state_->stream(stream).stream);
}

EventId Device::create_event(bool timed) {
  const auto lock = state_->enter();
  const EventId id{state_->next_handle++};
  state_->events[id].timed = timed;
  return id;
}

void Device::destroy_event(EventId event) {
  state_->end_capture(*this, event);
  const auto lock = state_->enter();
  state_->owner_of(event).events.erase(event);
}

void Device::record(EventId event, StreamId stream, bool external) {
  if (state_->captured(*this, stream, RecordEvent{event, external})) return;
  auto lock = state_->enter();
  const std::shared_ptr<Stream> target = state_->stream(stream).stream;
  if (const uint32_t owner = state_->owner_of(event).ordinal; owner != target->device) {
    refuse(Status::kInvalidHandle, "the event belongs to device {}, and the stream to device {}",
           owner, target->device);
  }
  // Submitting may release the lock, so the event is looked up again.
  std::shared_ptr<const Mark> mark = state_->queue.submit(lock, EventRecord{}, target);
  state_->event(event).mark = mark;
  if (state_->event(event).shared) state_->queue.finish(lock, Frontier(std::move(mark)));
}

void Device::wait_for(EventId event, StreamId stream, bool external) {
  if (state_->captured(*this, stream, AwaitEvent{event, external})) return;
  auto lock = state_->enter();
  const std::shared_ptr<Stream> target = state_->stream(stream).stream;
  if (const auto mark = state_->event(event).mark)
    state_->queue.submit(lock, EventWait{}, target, mark);
}

double Device::elapsed_ns(EventId start, EventId end) {
  state_->check_capture(*this, start);
  state_->check_capture(*this, end);
  auto lock = state_->enter();
  const State::Event first = state_->event(start);
  const State::Event second = state_->event(end);
  if (!first.mark || !second.mark) {
    refuse(Status::kInvalidHandle, "the {} event was never recorded", first.mark ? "end" : "start");
  }
  if (!first.timed || !second.timed) {
    refuse(Status::kInvalidHandle, "the {} event was created without timing",
           first.timed ? "end" : "start");
  }
  const State& owner = state_->owner_of(start);
  if (&owner != &state_->owner_of(end)) {
    refuse(Status::kInvalidHandle, "the events belong to different devices");
  }
  const double start_ns = state_->queue.finish(lock, Frontier(first.mark));
  const double end_ns = state_->queue.finish(lock, Frontier(second.mark));
  owner.throw_if_faulted();
  return end_ns - start_ns;
}

void Device::synchronize() {
  state_->check_capture(*this, CaptureHook::AllWork{});
  auto lock = state_->enter();
  state_->queue.finish(lock, state_->queue.timeline().end_of_device(ordinal()));
  state_->trim_pools();
  state_->throw_if_faulted();
}

void Device::synchronize(StreamId stream) {
  state_->check_capture(*this, stream);
  auto lock = state_->enter();
  state_->finish(lock, stream);
}

void Device::synchronize(EventId event) {
  state_->check_capture(*this, event);
  auto lock = state_->enter();
  State& owner = state_->owner_of(event);
  state_->queue.finish(lock, Frontier(state_->event(event).mark));
  owner.trim_pools();
  owner.throw_if_faulted();
}

bool Device::query(StreamId stream) {
  state_->check_capture(*this, stream);
  auto lock = state_->enter();
  const Frontier goal = state_->queue.timeline().end_of(*state_->stream(stream).stream);
  const State& owner = state_->owner_of(stream);
  const bool done = state_->queue.poll(lock, goal);
  owner.throw_if_faulted();
  return done;
}

bool Device::query(EventId event) {
  state_->check_capture(*this, event);
  auto lock = state_->enter();
  const State& owner = state_->owner_of(event);
  const bool done = state_->queue.poll(lock, Frontier(state_->event(event).mark));
  owner.throw_if_faulted();
  return done;
}

}  // namespace warpwise::device
