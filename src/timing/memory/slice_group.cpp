#include "timing/memory/slice_group.h"

#include "base/bits.h"

// Times here are those at which a request would have had to be issued to meet no queue. The round
// trip of a near hit is added at the end.
namespace warpwise::timing {
namespace {

constexpr uint8_t kWholeLine = 0b1111;

uint8_t without(uint8_t sectors, uint8_t others) { return static_cast<uint8_t>(sectors & ~others); }

/// A hit on sectors that are still on their way waits for them.
Cycle once_filled(const CacheLine& line, uint8_t sectors, Cycle ready) {
  return (sectors & line.filling) != 0 ? std::max(ready, line.ready) : ready;
}

void place(CacheLine& line, uint8_t sectors, L2Counts& counts) {
  if (!line.bypassed) counts.placed += count_bits(without(sectors, line.valid));
  line.valid |= sectors;
}

void begin_fill(CacheLine& line, uint8_t sectors, Cycle ready, L2Counts& counts) {
  place(line, sectors, counts);
  line.filling |= sectors;
  line.ready = std::max(line.ready, ready);
}

void make_dirty(CacheLine& line, uint8_t sectors, L2Counts& counts) {
  counts.dirtied += count_bits(without(sectors, line.dirty));
  place(line, sectors, counts);
  line.dirty |= sectors;
}

plugin::Access as_access(const Request& request) {
  using enum plugin::Access::Kind;
  return {.kind = request.kind == Request::Kind::kRead    ? kRead
                  : request.kind == Request::Kind::kWrite ? kWrite
                                                          : kAtomic,
          .sectors = request.sectors,
          .line = request.line,
          .now = request.issued};
}

}  // namespace

SliceGroup::Slice::Slice(const spec::Gpu& gpu, std::unique_ptr<GuardedPolicy> policy)
    : cache(gpu.l2.bytes / gpu.l2.slices / spec::kLineBytes, gpu.l2.ways,
            SectorCache::Indexing::kHashed, std::move(policy)),
      port(spec::kSectorBytes / gpu.l2.slice_bytes_per_cycle),
      link(spec::kSectorBytes * gpu.l2.slices / (gpu.l2.link_bytes_per_cycle * gpu.l2.partitions)),
      dram(gpu) {}

SliceGroup::SliceGroup(const spec::Gpu& gpu, uint32_t number, Plugins& plugins)
    : gpu_(gpu),
      groups_(gpu.l2.slices / gpu.l2.partitions),
      home_shift_(lowest_bit(gpu.l2.home_bytes / spec::kLineBytes)),
      write_sector_cycles_(spec::kSectorBytes / gpu.l2.slice_write_bytes_per_cycle) {
  slices_.reserve(gpu.l2.partitions);
  for (uint32_t partition = 0; partition < gpu.l2.partitions; ++partition) {
    slices_.emplace_back(gpu, plugins.make_l2_policy(number * gpu.l2.partitions + partition));
  }
}

unsigned SliceGroup::home_of(uint32_t line) const {
  return static_cast<unsigned>((mix_bits(line >> home_shift_) >> 32) * gpu_.l2.partitions >> 32);
}

void SliceGroup::prefetch(const Request& request) const {
  const uint32_t tag = groups_.Divide(request.line);
  const unsigned home = home_of(request.line);
  slices_[home].cache.prefetch(tag);
  if (request.partition != home) slices_[request.partition].cache.prefetch(tag);
}

/// Finds or makes room for the line. `ready` moves on if a dirty line must leave first.
CacheLine& SliceGroup::allocate(Slice& slice, const Visit& visit, Cycle& ready) {
  uint8_t evicted = 0;
  CacheLine& line =
      slice.cache.access(visit.tag, evicted, [&] { return as_access(visit.request); });
  if (evicted != 0) {
    visit.counts.dram_writes += count_bits(evicted);
    ready = slice.dram.write(ready, count_bits(evicted));
  }
  if (line.ready <= visit.request.issued) line.filling = 0;
  return line;
}

Cycle SliceGroup::read_home(Slice& home, const Visit& visit, uint8_t sectors) {
  Cycle ready = home.port.take(visit.request.issued, count_bits(sectors));
  CacheLine& line = allocate(home, visit, ready);
  const uint8_t missing = without(sectors, line.valid);
  visit.counts.hits += count_bits(without(sectors, missing));
  if (missing != 0) {
    const uint8_t fetched = without(whole_pieces(missing, gpu_.dram.burst_bytes), line.valid);
    visit.counts.dram_reads += count_bits(fetched);
    begin_fill(line, fetched, home.dram.read(ready, count_bits(fetched)), visit.counts);
  }
  return once_filled(line, sectors, ready);
}

Cycle SliceGroup::read_far(Slice& near, Slice& home, const Visit& visit) {
  const Request& request = visit.request;
  Cycle ready = near.port.take(request.issued, count_bits(request.sectors));
  CacheLine& copy = allocate(near, visit, ready);
  const uint8_t missing = without(request.sectors, copy.valid);
  visit.counts.hits += count_bits(without(request.sectors, missing));
  if (missing != 0) {
    const Cycle crossed = home.link.take(request.issued, count_bits(missing));
    visit.counts.crossed += count_bits(missing);
    const Cycle found = read_home(home, visit, missing);
    begin_fill(copy, missing, std::max(crossed, found) + gpu_.l2.far_latency, visit.counts);
  }
  return once_filled(copy, request.sectors, ready);
}

void SliceGroup::drop_copies(uint32_t tag, uint8_t sectors, const Slice& home, const Slice& kept) {
  for (Slice& slice : slices_) {
    if (&slice == &home || &slice == &kept) continue;
    if (CacheLine* copy = slice.cache.find(tag)) copy->valid = without(copy->valid, sectors);
  }
}

Cycle SliceGroup::write(Slice& near, Slice& home, const Visit& visit) {
  const Request& request = visit.request;
  const unsigned sectors = count_bits(request.sectors);
  // Part of a sector is merged with the rest, which takes a read.
  if (request.partial) home.port.take(request.issued, sectors);
  Cycle ready = home.port.take_for(request.issued, sectors * write_sector_cycles_);
  make_dirty(allocate(home, visit, ready), request.sectors, visit.counts);
  visit.counts.hits += sectors;
  drop_copies(visit.tag, request.sectors, home, near);
  if (&near == &home) return ready;

  Cycle crossed = near.link.take(request.issued, sectors);
  visit.counts.crossed += sectors;
  place(allocate(near, visit, crossed), request.sectors, visit.counts);
  return std::max(ready, crossed);  // The near slice answers for it.
}

Cycle SliceGroup::update(Slice& near, Slice& home, const Visit& visit) {
  const Request& request = visit.request;
  const unsigned sectors = count_bits(request.sectors);
  Cycle ready = read_home(home, visit, request.sectors);
  make_dirty(*home.cache.find(visit.tag), request.sectors, visit.counts);
  drop_copies(visit.tag, request.sectors, home, home);

  // The unit does a sector at a time, and lanes that share an address one after another.
  const double interval = request.kind == Request::Kind::kFloatAtomic
                              ? gpu_.l2.float_atomic_interval
                              : gpu_.l2.atomic_interval;
  const double cycles = std::max(request.repeats * interval, sectors * gpu_.l2.atomic_interval);
  double& busiest = visit.counts.busiest_atomic_unit;
  busiest = std::max(busiest, home.atomic_cycles[request.account] += cycles);
  const Cycle turn = home.atomic_unit.take_for(request.issued, cycles) +
                     static_cast<Cycle>(std::max(cycles - interval, 0.0));
  ready = std::max(ready, turn) + gpu_.l2.atomic_latency;
  if (&near == &home) return ready;
  visit.counts.crossed += sectors;
  return std::max(ready, near.link.take(request.issued, sectors)) + gpu_.l2.far_latency;
}

void SliceGroup::serve(Request& request, L2Counts& counts) {
  if (request.kind == Request::Kind::kUntimed) return;
  const Visit visit{request, groups_.Divide(request.line), counts};
  Slice& near = slices_[request.partition];
  Slice& home = slices_[home_of(request.line)];
  counts.sectors += count_bits(request.sectors);

  Cycle ready = 0;
  if (request.kind == Request::Kind::kRead) {
    ready = &near == &home ? read_home(home, visit, request.sectors) : read_far(near, home, visit);
  } else {
    ready = request.kind == Request::Kind::kWrite ? write(near, home, visit)
                                                  : update(near, home, visit);
  }
  request.done = std::max(request.done, ready + gpu_.l2.latency);
}

void SliceGroup::install(uint32_t line, bool written) {
  const uint32_t tag = groups_.Divide(line);
  Slice& home = slices_[home_of(line)];
  const auto describe = [&] {
    return plugin::Access{.kind = plugin::Access::Kind::kCopy, .sectors = kWholeLine, .line = line};
  };
  uint8_t written_back_for_free = 0;
  home.cache.access(tag, written_back_for_free, describe).valid = kWholeLine;
  if (written) drop_copies(tag, kWholeLine, home, home);
}

void SliceGroup::suppose(uint32_t line, unsigned partition, uint8_t sectors) {
  CacheLine& held = slices_[partition].cache.touch(groups_.Divide(line));
  held.valid = sectors;
  held.filling &= sectors;
  held.dirty = 0;
}

void SliceGroup::write_back(Request& request, unsigned sectors, L2Counts& counts) {
  counts.dram_writes += sectors;
  const Cycle left = slices_[home_of(request.line)].dram.write(request.issued, sectors);
  request.done = std::max(request.done, left + gpu_.l2.latency);
}

void SliceGroup::close(Account account) {
  for (Slice& slice : slices_) slice.atomic_cycles[account] = 0;
}

void SliceGroup::clear() {
  for (Slice& slice : slices_) slice.cache.clear();
}

}  // namespace warpwise::timing
