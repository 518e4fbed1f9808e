#include "timing/memory/l2_slice.h"

#include "exec/lane_kernels.h"

namespace warpwise::timing {
namespace {

using exec::kLineBytes;
using exec::kSectorBytes;

double dram_cycles_per_sector(const spec::Gpu& gpu) {
  const double bytes_per_cycle =
      gpu.dram_peak_bytes_per_second() * gpu.dram.efficiency / (gpu.compute.clock_mhz * 1e6);
  return kSectorBytes * gpu.l2.slices / bytes_per_cycle;
}

}  // namespace

L2Slice::L2Slice(const spec::Gpu& gpu)
    : gpu_(gpu),
      slices_(gpu.l2.slices),
      cache_(gpu.l2.bytes / gpu.l2.slices / kLineBytes, gpu.l2.ways),
      port_(kSectorBytes / gpu.l2.slice_bytes_per_cycle),
      atomic_unit_(gpu.l2.atomic_interval),
      dram_(dram_cycles_per_sector(gpu)),
      misses_(gpu.l2.max_misses_per_slice) {}

Cycle L2Slice::fetch(Cycle now, unsigned sectors) {
  Cycle& slot = misses_[oldest_miss_];
  if (++oldest_miss_ == misses_.size()) oldest_miss_ = 0;
  slot = dram_.take(std::max(now, slot), sectors) + gpu_.dram.latency;
  counts.dram_reads += sectors;
  return slot;
}

// Times here are those at which a request would have had to be issued to meet no queue. The whole
// round trip is added at the end.
void L2Slice::serve(Request& request) {
  const unsigned sectors = count_bits(request.sectors);
  Cycle ready = port_.take(request.issued, sectors);

  uint8_t evicted = 0;
  CacheLine& line = cache_.touch(slices_.Divide(request.line), evicted);
  if (evicted != 0) {
    counts.dram_writes += count_bits(evicted);
    ready = dram_.take(ready, count_bits(evicted));
  }

  const auto missing = static_cast<uint8_t>(
      request.kind == Request::Kind::kWrite ? 0 : request.sectors & ~line.valid);
  counts.sectors += sectors;
  counts.hits += sectors - count_bits(missing);
  if (line.ready <= request.issued) line.filling = 0;
  if (missing != 0) {
    line.ready = fetch(ready, count_bits(missing));
    line.filling |= missing;
  }
  line.valid |= request.sectors;
  if (request.kind != Request::Kind::kRead) line.dirty |= request.sectors;
  if (request.kind != Request::Kind::kWrite && (request.sectors & line.filling) != 0) {
    ready = std::max(ready, line.ready);
  }

  if (request.kind == Request::Kind::kAtomic) {
    // The unit does a sector at a time, and lanes that share an address one after another.
    const Cycle turn =
        atomic_unit_.take(request.issued, std::max<unsigned>(request.repeats, sectors));
    ready = std::max(ready, turn) + gpu_.l2.atomic_latency;
  }
  request.done = std::max(request.done, ready + gpu_.l2.latency);
}

}  // namespace warpwise::timing
