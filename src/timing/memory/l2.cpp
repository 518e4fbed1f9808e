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

/// What a request touches lies behind a chain of pointers, which is followed a link at a time.
void L2::prefetch_ahead(std::span<const Sent> coming) const {
  constexpr size_t kStep = 4;
  constexpr size_t kLinks = exec::StoreBuffer::kPrefetchSteps;
  if ((kLinks + 1) * kStep < coming.size()) prefetch(*coming[(kLinks + 1) * kStep].request);
  if (kLinks * kStep < coming.size()) {
    const Request& request = *coming[kLinks * kStep].request;
    groups_[request.slice].prefetch(request);
  }
#pragma GCC unroll 4
  for (unsigned link = 0; link < kLinks; ++link) {
    if ((kLinks - link) * kStep >= coming.size()) continue;
    const auto [request, store_buffer] = coming[(kLinks - link) * kStep];
    if (request->deferred != exec::StoreBuffer::kNone) {
      store_buffer->prefetch(request->deferred, link);
    }
  }
}

bool L2::serve(std::span<const Outbox> outboxes, Cycle begin, unsigned part, unsigned parts,
               bool watch) {
  if (guide_ != nullptr && parts > 1) return part == 0 && serve(outboxes, begin, 0, 1, watch);
  const size_t first_slice = groups_.size() * part / parts;
  const size_t end_slice = groups_.size() * (part + 1) / parts;
  const auto for_each_request = [&](auto visit) {
    for (const Outbox& outbox : outboxes) {
      for (Request& request : outbox.requests) {
        if (request.slice >= first_slice && request.slice < end_slice) visit(request, outbox);
      }
    }
  };

  // A counting sort by cycle, which keeps the order of the outboxes within each cycle.
  std::vector<uint32_t>& starts = scratch_[part].starts;
  std::vector<Sent>& sorted = scratch_[part].sorted;
  starts.assign(window_ + 1, 0);
  for_each_request(
      [&](const Request& request, const Outbox&) { ++starts[request.issued - begin + 1]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  sorted.resize(starts.back());
  for_each_request([&](Request& request, const Outbox& outbox) {
    sorted[starts[request.issued - begin]++] = {&request, outbox.store_buffer};
  });

  bool changed = false;
  for (size_t index = 0; index < sorted.size(); ++index) {
    prefetch_ahead(std::span(sorted).subspan(index));
    const auto [request, store_buffer] = sorted[index];
    L2Counts& counts = scratch_[part].ledger[request->account];
    if (guide_ == nullptr) [[likely]] {
      groups_[request->slice].serve(*request, counts);
    } else {
      guide_->serve(*request, groups_[request->slice], counts);
    }
    if (request->deferred == exec::StoreBuffer::kNone) continue;
    changed |= store_buffer->perform(request->deferred, watch);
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
