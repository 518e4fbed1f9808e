#include "timing/memory/tma_unit.h"

#include <utility>

namespace warpwise::timing {
namespace {

using lower::Bulk;

Request::Kind request_kind(const exec::BulkJob& job) {
  if (job.action == Bulk::kStore) return Request::Kind::kWrite;
  if (job.action != Bulk::kReduce) return Request::Kind::kRead;
  return job.floating ? Request::Kind::kFloatAtomic : Request::Kind::kAtomic;
}

}  // namespace

TmaUnit::TmaUnit(const spec::Gpu& gpu, LoadStoreUnit& memory, exec::StoreBuffer& store_buffer)
    : gpu_(gpu), memory_(memory), store_buffer_(store_buffer), lines_(gpu.tma.max_lines) {}

void TmaUnit::add(Order order) { orders_.push_back(std::move(order)); }

Cycle TmaUnit::next_event() const {
  if (sending_ == orders_.size()) return kNever;
  return std::max({orders_[sending_].ready, pace_.free_at(), link_free_, lines_.room_at()});
}

void TmaUnit::fetch_descriptor(Order& order, Cycle now) {
  if (std::erase(descriptors_, order.job.descriptor) == 0) {
    order.ready = now + gpu_.tma.descriptor_miss_latency;
    if (descriptors_.size() == kDescriptors) descriptors_.erase(descriptors_.begin());
  }
  descriptors_.push_back(order.job.descriptor);
}

const TmaUnit::Order* TmaUnit::send(Cycle now, Cycle end) {
  Order& order = orders_[sending_];
  if (!std::exchange(begun_, true) && order.job.descriptor != 0) fetch_descriptor(order, now);
  end = std::min(end, now + kBurstCycles);
  for (order.sent = now; next_line_ < order.job.lines.size(); ++next_line_) {
    const Cycle leaves = std::max(now, next_event());
    if (leaves >= end) return nullptr;
    send_line(order, now, leaves);
    order.sent = leaves;
  }
  // Even a copy that needs nothing of L2 takes that long.
  order.done = std::max(order.done, order.sent + gpu_.l2.latency);
  ++sending_;
  next_line_ = next_byte_ = 0;
  begun_ = false;
  return &order;
}

void TmaUnit::send_line(Order& order, Cycle now, Cycle leaves) {
  const exec::BulkJob& job = order.job;
  const exec::BulkLine& line = job.lines[next_line_];
  const double byte_cycles = line.bytes / gpu_.tma.bytes_per_cycle;
  const double rows = static_cast<double>(job.rows) / static_cast<double>(job.lines.size());
  pace_.take_for(leaves, std::max(byte_cycles, rows / gpu_.tma.rows_per_cycle));
  if (job.action == Bulk::kLoad) {
    order.done = std::max(order.done, memory_.fill_shared(now));
  } else if (job.action != Bulk::kPrefetch) {
    order.done = std::max(order.done, memory_.pass_through_shared(now));
  }
  if (line.sectors == 0) return;

  Request request{.issued = leaves,
                  .line = line.line,
                  .deferred = exec::StoreBuffer::kNone,
                  .kind = request_kind(job),
                  .sectors = line.sectors,
                  .repeats = 1,
                  .account = order.account,
                  .partial = line.bytes < count_bits(line.sectors) * spec::kSectorBytes};
  memory_.route(request);
  Cycle crosses = leaves;
  if (job.action == Bulk::kLoad) {
    crosses = memory_.receive_for(now, byte_cycles);
  } else if (job.action != Bulk::kPrefetch) {
    // The unit has no room for data that the link has yet to take.
    link_free_ = crosses = memory_.transmit(request.kind, count_bits(line.sectors), now);
    request.deferred = store_buffer_.add_run(
        line.address, std::span(job.data).subspan(next_byte_, line.bytes), job.reduction);
    next_byte_ += line.bytes;
  }
  request.done = std::max(leaves, crosses) + gpu_.l2.latency;
  requests_.push_back(request);
  owners_.push_back(&order);
  lines_.add();
}

void TmaUnit::take_answers() {
  lines_.answer(requests_);
  for (size_t index = 0; index < requests_.size(); ++index) {
    owners_[index]->done = std::max(owners_[index]->done, requests_[index].done);
  }
  requests_.clear();
  owners_.clear();
  for (size_t index = 0; index < sending_; ++index) {
    Order& order = orders_[index];
    order.done += gpu_.tma.latency + (order.job.descriptor != 0 ? gpu_.tma.tensor_latency : 0);
  }
}

Cycle TmaUnit::abandon() {
  take_answers();
  Cycle last = std::max(pace_.free_at(), link_free_);
  for (const Order& order : orders_) last = std::max(last, order.done);
  orders_.clear();
  sending_ = next_line_ = next_byte_ = 0;
  begun_ = false;
  return last;
}

}  // namespace warpwise::timing
