#include "device/timeline.h"

#include <algorithm>
#include <cstddef>

namespace warpwise::device {

void Timeline::submit(Slot& slot) {
  slot.ticket = ++all_.ticket;
  slot.submitted_ns = host_ns_;
  slot.stream->tail.ticket = slot.ticket;
  if (slot.stream->kind != Stream::Kind::kNonBlocking) blocking_.ticket = slot.ticket;
  if (slot.signal) slot.signal->ticket = slot.ticket;
  poll_ns_ = kFirstPollNs;
}

double Timeline::start_ns(const Slot& slot) const {
  return std::max({slot.submitted_ns, end_of(*slot.stream).end_ns,
                   slot.stream->kind == Stream::Kind::kBlocking ? legacy_end_ns_ : 0,
                   unit_end_ns_[static_cast<size_t>(slot.unit)],
                   slot.after ? slot.after->end_ns : 0});
}

void Timeline::complete(const Slot& slot, double end_ns) {
  slot.stream->tail.end_ns = end_ns;
  if (slot.signal) slot.signal->end_ns = end_ns;
  if (slot.unit != Unit::kNone) unit_end_ns_[static_cast<size_t>(slot.unit)] = end_ns;
  if (slot.stream->kind == Stream::Kind::kLegacy) legacy_end_ns_ = end_ns;
  if (slot.stream->kind != Stream::Kind::kNonBlocking) {
    blocking_.end_ns = std::max(blocking_.end_ns, end_ns);
  }
  all_.end_ns = std::max(all_.end_ns, end_ns);
}

const Mark& Timeline::end_of(const Stream& stream) const {
  return stream.kind == Stream::Kind::kLegacy ? blocking_ : stream.tail;
}

void Timeline::host_waits_for(const Mark& mark) { host_ns_ = std::max(host_ns_, mark.end_ns); }

bool Timeline::host_polls(const Mark& mark) {
  if (mark.end_ns <= host_ns_ + poll_ns_) {
    host_waits_for(mark);
    return true;
  }
  host_ns_ += poll_ns_;
  // So that a program that sleeps between its polls does not need thousands.
  poll_ns_ *= 2;
  return false;
}

}  // namespace warpwise::device
