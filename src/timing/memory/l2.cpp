#include "timing/memory/l2.h"

#include <numeric>
#include <utility>

#include "base/bits.h"

namespace warpwise::timing {

L2::L2(const spec::Gpu& gpu, unsigned threads, Plugins& plugins)
    : window_(gpu.l2.latency), lines_(gpu.l2.bytes / spec::kLineBytes), scratch_(threads) {
  const uint32_t groups = gpu.l2.slices / gpu.l2.partitions;
  groups_.reserve(groups);
  for (uint32_t number = 0; number < groups; ++number) groups_.emplace_back(gpu, number, plugins);
}

/// Finds the part's requests, and orders them by a counting sort on their cycles, which keeps the
/// order of the outboxes within each cycle.
void L2::gather(std::span<const Outbox> outboxes, Cycle begin, Slices slices,
                Scratch& scratch) const {
  size_t most = 1;
  for (const Outbox& outbox : outboxes) most += outbox.requests.size();
  if (scratch.own.size() < most) scratch.own.resize(most);
  scratch.starts.assign(window_ + 1, 0);

  // With no branch, since half are another part's.
  size_t count = 0;
  for (size_t index = 0; index < outboxes.size(); ++index) {
    if (index + 2 < outboxes.size()) {
      prefetch(outboxes[index + 2].requests.data(), outboxes[index + 2].requests.size_bytes());
    }
    for (Request& request : outboxes[index].requests) {
      const uint32_t owned = request.slice - slices.first < slices.count ? 1 : 0;
      scratch.own[count] = {&request, outboxes[index].store_buffer, request.issued - begin};
      scratch.starts[request.issued - begin + 1] += owned;
      count += owned;
    }
  }
  std::partial_sum(scratch.starts.begin(), scratch.starts.end(), scratch.starts.begin());
  scratch.order.resize(count);
  for (Sent& sent : std::span(scratch.own).first(count)) {
    scratch.order[scratch.starts[sent.time]++] = &sent;
  }
}

/// What a request touches lies behind a chain of pointers, which is followed a link at a time.
void L2::prefetch_ahead(std::span<Sent* const> coming) const {
  constexpr size_t kStep = 4;
  constexpr size_t kLinks = exec::StoreBuffer::kPrefetchSteps;
  if ((kLinks + 1) * kStep >= coming.size()) return;
  prefetch_line(coming[(kLinks + 1) * kStep]->request);
  const Request& request = *coming[kLinks * kStep]->request;
  groups_[request.slice].prefetch(request);
#pragma GCC unroll 4
  for (unsigned link = 0; link < kLinks; ++link) {
    const Sent& sent = *coming[(kLinks - link) * kStep];
    if (sent.request->deferred != exec::StoreBuffer::kNone) {
      sent.store_buffer->prefetch(sent.request->deferred, link);
    }
  }
}

bool L2::serve(std::span<const Outbox> outboxes, Cycle begin, unsigned part, unsigned parts,
               bool watch) {
  if (guide_ != nullptr && parts > 1) return part == 0 && serve(outboxes, begin, 0, 1, watch);
  const auto groups = static_cast<uint32_t>(groups_.size());
  const uint32_t first = groups * part / parts;
  Scratch& scratch = scratch_[part];
  gather(outboxes, begin, {first, groups * (part + 1) / parts - first}, scratch);

  bool changed = false;
  for (size_t index = 0; index < scratch.order.size(); ++index) {
    prefetch_ahead(std::span(scratch.order).subspan(index));
    Sent& sent = *scratch.order[index];
    Request request = *sent.request;
    L2Counts& counts = scratch.ledger[request.account];
    if (guide_ == nullptr) [[likely]] {
      groups_[request.slice].serve(request, counts);
    } else {
      guide_->serve(request, groups_[request.slice], counts);
    }
    sent.time = request.done;
    if (request.deferred == exec::StoreBuffer::kNone) continue;
    changed |= sent.store_buffer->perform(request.deferred, watch);
  }
  // Only now, since the parts' requests share the host's cache lines.
  for (const Sent& sent : std::span(scratch.own).first(scratch.order.size())) {
    sent.request->done = sent.time;
  }
  return changed;
}

L2Counts L2::take_counts(Account account) {
  L2Counts total;
  for (Scratch& scratch : scratch_) total += std::exchange(scratch.ledger[account], {});
  for (SliceGroup& group : groups_) group.close(account);
  return total;
}

void L2::pass_through(uint64_t address, uint64_t bytes, bool written) {
  const hwy::Divisor groups(static_cast<uint32_t>(groups_.size()));
  const uint64_t end = divide_up(address + bytes, spec::kLineBytes);
  // Only the end of a long range stays.
  const uint64_t first = std::max(address / spec::kLineBytes, end - std::min(end, lines_));
  for (uint64_t each = first; each < end; ++each) {
    const auto line = static_cast<uint32_t>(each);
    groups_[spread(line, groups)].install(line, written);
  }
}

void L2::clear() {
  for (SliceGroup& group : groups_) group.clear();
}

}  // namespace warpwise::timing
