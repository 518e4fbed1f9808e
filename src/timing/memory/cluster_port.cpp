#include "timing/memory/cluster_port.h"

namespace warpwise::timing {
namespace {

using exec::Message;
using lower::OpKind;

/// A load sends a sector of addresses for each wavefront. The report of st.async rides with its
/// data.
double outward_bytes(const Message& message) {
  if (message.kind == Message::Kind::kMbarrier) {
    return message.op->cost.operations == 0 ? 0 : spec::kSectorBytes;
  }
  return message.op->kind == OpKind::kLoad ? message.wavefronts * spec::kSectorBytes
                                           : message.bytes;
}

Cycle pass(RateLimiter& link, Cycle now, double cycles) {
  link.take_for(now, cycles);
  return link.free_at();
}

}  // namespace

Cycle ClusterPort::send(const Message& message, Cycle now) {
  const double rate = message.op->kind == OpKind::kAtomic ? gpu_.cluster.atomic_bytes_per_cycle
                                                          : gpu_.cluster.send_bytes_per_cycle;
  return pass(out_, now, outward_bytes(message) / rate);
}

Cycle ClusterPort::reply(const Message& message, Cycle now) {
  return pass(out_, now, message.bytes / gpu_.cluster.send_bytes_per_cycle);
}

// The bytes came in while they were sent, so they delay only what follows them.
Cycle ClusterPort::receive(const Message& message, Cycle now) {
  if (message.op->kind == OpKind::kAtomic) {
    return pass(in_, now, message.wavefronts * gpu_.cluster.atomic_interval);
  }
  return in_.take_for(now, outward_bytes(message) / gpu_.cluster.receive_bytes_per_cycle);
}

uint64_t ClusterPort::begin_write() {
  landed_.push_back(false);
  return writes_begun() - 1;
}

void ClusterPort::end_write(uint64_t ticket) {
  landed_[ticket - first_open_] = true;
  for (; !landed_.empty() && landed_.front(); ++first_open_) landed_.pop_front();
}

Cycle ClusterPort::clear() {
  inbox_.clear();
  first_open_ = writes_begun();
  landed_.clear();
  return std::max(out_.free_at(), in_.free_at());
}

}  // namespace warpwise::timing
