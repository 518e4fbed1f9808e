#include "timing/memory/l2.h"

#include <numeric>
#include <utility>

namespace warpwise::timing {

L2::L2(const spec::Gpu& gpu, unsigned threads) : window_(gpu.l2.latency), scratch_(threads) {
  slices_.reserve(gpu.l2.slices);
  for (uint32_t slice = 0; slice < gpu.l2.slices; ++slice) slices_.emplace_back(gpu);
}

bool L2::serve(std::span<const Outbox> outboxes, Cycle begin, unsigned part, unsigned parts,
               bool watch) {
  const size_t first_slice = slices_.size() * part / parts;
  const size_t end_slice = slices_.size() * (part + 1) / parts;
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
    constexpr size_t kAhead = 8;
    if (index + 2 * kAhead < sorted.size()) __builtin_prefetch(sorted[index + 2 * kAhead].request);
    if (index + kAhead < sorted.size()) {
      const Request& ahead = *sorted[index + kAhead].request;
      slices_[ahead.slice].prefetch(ahead);
    }
    const auto [request, store_buffer] = sorted[index];
    slices_[request->slice].serve(*request);
    if (request->deferred == exec::StoreBuffer::kNone) continue;
    changed |= store_buffer->perform(request->deferred, watch);
  }
  return changed;
}

L2Counts L2::take_counts() {
  L2Counts total;
  for (L2Slice& slice : slices_) {
    const L2Counts counts = std::exchange(slice.counts, {});
    total.sectors += counts.sectors;
    total.hits += counts.hits;
    total.dram_reads += counts.dram_reads;
    total.dram_writes += counts.dram_writes;
  }
  return total;
}

}  // namespace warpwise::timing
