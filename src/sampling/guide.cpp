#include "sampling/guide.h"

#include <algorithm>
#include <numeric>

#include "base/bits.h"

namespace warpwise::sampling {
namespace {

using timing::Request;

constexpr unsigned kSectorsInLine = spec::kLineBytes / spec::kSectorBytes;
/// A unit is hot if it has this many times the mean load of its kind.
constexpr double kHotLoad = 2;

}  // namespace

Guide::Guide(const spec::Gpu& gpu, L2Shadow& shadow, double scale)
    : gpu_(gpu),
      shadow_(shadow),
      scale_(scale),
      loads_(shadow.loads().size()),
      hot_units_(loads_.size()) {}

void Guide::begin_turn(double timed_part) {
  timed_part_ = timed_part;
  const uint32_t slices = gpu_.l2.slices;
  for (size_t first = 0; first < hot_units_.size(); first += slices) {
    const std::span<const double> loads = shadow_.loads().subspan(first, slices);
    const double mean = std::accumulate(loads.begin(), loads.end(), 0.0) / slices;
    for (size_t slice = 0; slice < slices; ++slice) {
      auto& unit = hot_units_[first + slice];
      if (unit || loads[slice] < kHotLoad * mean + gpu_.l2.latency) continue;
      unit.emplace();
      any_hot_ = true;
    }
  }
}

double Guide::owed(uint64_t Traffic::*kind) const {
  return static_cast<double>(shadow_.traffic().*kind) * timed_part_ -
         static_cast<double>(paid_.*kind);
}

/// The shadow has counted this read already, so one that misses anyway owes nothing more.
void Guide::take_owed_misses(const Touch& touch, L2Shadow::Found& found) const {
  const auto others = static_cast<uint8_t>(~touch.sectors);
  const unsigned sectors = count_bits(touch.sectors);
  if ((touch.sectors & ~found.near & ~found.home) != 0) return;
  if (owed(&Traffic::dram_reads) >= sectors) {
    found.near &= others;
    found.home &= others;
  } else if (shadow_.home_of(touch.line) != touch.partition && owed(&Traffic::crossed) >= sectors) {
    found.near &= others;
    found.home |= touch.sectors;
  }
}

/// A hot address has one unit, however many SMs there are. So each timed write or atomic holds it
/// for all those that it stands for. A busy port also holds up the reads of its other lines.
void Guide::queue_at_hot_unit(const Touch& touch, Request& request) {
  timing::Cycle served = 0;
  if (touch.kind != Request::Kind::kRead) {
    const unsigned number = shadow_.unit_of(touch);
    const double cycles = shadow_.cycles_of(touch);
    loads_[number] += cycles;
    if (auto& unit = hot_units_[number]) {
      served = unit->take_for(request.issued, cycles / scale_) +
               static_cast<timing::Cycle>(cycles / scale_ / 2);
    }
  } else if (any_hot_ && shadow_.home_of(touch.line) == touch.partition) {
    const auto& port = hot_units_[gpu_.l2.slices + shadow_.slice_of(touch.line)];
    served = port ? port->free_at() : 0;
  }
  request.done = std::max(request.done, served + gpu_.l2.latency);
}

void Guide::serve(Request& request, timing::SliceGroup& slices, timing::L2Counts& counts) {
  if (request.kind == Request::Kind::kUntimed) return;
  const uint8_t repeats = request.kind == Request::Kind::kWrite ? request.partial : request.repeats;
  const Touch touch{request.line, request.kind, request.sectors, repeats, request.partition};
  const bool overpaid = scale_ < 1 && owed(&Traffic::dram_reads) < 0;
  L2Shadow::Found found = overpaid ? shadow_.recall(touch) : shadow_.peek(touch);
  shadow_.apply(touch);
  if (!steers) return slices.serve(request, counts);
  if (request.kind == Request::Kind::kRead && scale_ < 1) take_owed_misses(touch, found);

  // A scale model has homes of its own, but a near line stays near.
  const unsigned partitions = gpu_.l2.partitions;
  const unsigned home = slices.home_of(request.line);
  request.partition = static_cast<uint8_t>(
      (home + partitions + touch.partition - shadow_.home_of(touch.line)) % partitions);
  slices.suppose(request.line, home, found.home);
  if (request.partition != home) slices.suppose(request.line, request.partition, found.near);

  const timing::L2Counts before = counts;
  slices.serve(request, counts);
  if (const double dirty = owed(&Traffic::dram_writes); dirty >= 1 && found.near == 0) {
    slices.write_back(request, static_cast<unsigned>(std::min<double>(dirty, kSectorsInLine)),
                      counts);
  }
  paid_.dram_reads += counts.dram_reads - before.dram_reads;
  paid_.dram_writes += counts.dram_writes - before.dram_writes;
  paid_.crossed += counts.crossed - before.crossed;
  if (scale_ < 1) queue_at_hot_unit(touch, request);
}

}  // namespace warpwise::sampling
