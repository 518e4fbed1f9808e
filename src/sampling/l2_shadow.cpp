#include "sampling/l2_shadow.h"

#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "base/bits.h"
#include "timing/memory/slice_group.h"

namespace warpwise::sampling {
namespace {

using Kind = timing::Request::Kind;

constexpr unsigned kDirtyShift = 4;
constexpr unsigned kEpochShift = 8;
constexpr uint32_t kAllSectors = 0b1111;
constexpr uint32_t kLastEpoch = UINT32_MAX >> kEpochShift;

/// It takes this many epochs to fill a partition.
constexpr uint32_t kEpochsToFill = 256;
constexpr uint32_t kYoungEpochs = kEpochsToFill / 4;
/// A line that outlives so many leaves, even if there is room.
constexpr uint32_t kEpochsKept = 64 * kEpochsToFill;

/// Only those of lines that are used take memory: a thirty-second of the lines', for each
/// partition.
ZeroedMemory make_entries(const spec::Gpu& gpu) {
  ZeroedMemory entries((size_t{1} << 32) * gpu.l2.partitions * sizeof(uint32_t));
  madvise(entries.data(), entries.size(), MADV_HUGEPAGE);
  return entries;
}

}  // namespace

L2Shadow::L2Shadow(const spec::Gpu& gpu)
    : gpu_(gpu),
      partition_count_(gpu.l2.partitions),
      home_shift_(lowest_bit(gpu.l2.home_bytes / spec::kLineBytes)),
      groups_(gpu.l2.slices / gpu.l2.partitions),
      capacity_(gpu.l2.bytes / spec::kLineBytes / gpu.l2.partitions),
      epoch_lines_(divide_up(capacity_, kEpochsToFill)),
      write_cycles_{spec::kSectorBytes / gpu.l2.slice_write_bytes_per_cycle,
                    spec::kSectorBytes / gpu.l2.slice_write_bytes_per_cycle +
                        spec::kSectorBytes / gpu.l2.slice_bytes_per_cycle},
      entries_(make_entries(gpu)),
      partitions_(gpu.l2.partitions, Partition{.epochs = std::vector<Epoch>(kEpochsKept)}),
      loads_(2 * size_t{gpu.l2.slices}) {}

unsigned L2Shadow::home_of(uint32_t line) const {
  return static_cast<unsigned>((mix_bits(line >> home_shift_) >> 32) * partition_count_ >> 32);
}

unsigned L2Shadow::slice_of(uint32_t line) const {
  return timing::spread(line, groups_) * partition_count_ + home_of(line);
}

unsigned L2Shadow::unit_of(const Touch& touch) const {
  return slice_of(touch.line) + (touch.kind == Kind::kWrite ? gpu_.l2.slices : 0);
}

double L2Shadow::cycles_of(const Touch& touch) const {
  const spec::Gpu::L2& l2 = gpu_.l2;
  if (touch.kind == Kind::kWrite) return count_bits(touch.sectors) * write_cycles_[touch.repeats];
  const double interval =
      touch.kind == Kind::kFloatAtomic ? l2.float_atomic_interval : l2.atomic_interval;
  return std::max(touch.repeats * interval, count_bits(touch.sectors) * l2.atomic_interval);
}

L2Shadow::Found L2Shadow::held_since(const Touch& touch, uint32_t Partition::*epoch) const {
  const auto valid = [&](unsigned partition) -> uint8_t {
    const Entry held = entry(touch.line, partition);
    const Partition& part = partitions_[partition];
    return held >> kEpochShift >= std::min(part.oldest, part.*epoch) ? held & kAllSectors : 0;
  };
  return {valid(touch.partition), valid(home_of(touch.line))};
}

L2Shadow::Found L2Shadow::peek(const Touch& touch) const {
  return held_since(touch, &Partition::oldest);
}

L2Shadow::Found L2Shadow::recall(const Touch& touch) const {
  return held_since(touch, &Partition::first_of_launch);
}

void L2Shadow::next_epoch(Partition& partition) {
  ++partition.current;
  while (partition.lines > capacity_ || partition.current - partition.oldest >= kEpochsKept) {
    const Epoch left = std::exchange(partition.epochs[partition.oldest++ % kEpochsKept], {});
    partition.lines -= left.lines;
    traffic_.dram_writes += left.dirty_sectors;
  }
  partition.young =
      std::max(partition.oldest, partition.current - std::min(partition.current, kYoungEpochs));
}

/// Finds or makes room for the line, and makes it recent.
inline L2Shadow::Entry& L2Shadow::use(uint32_t line, unsigned partition) {
  Partition& part = partitions_[partition];
  Entry& held = entry(line, partition);
  const uint32_t epoch = held >> kEpochShift;
  if (epoch >= part.young) return held;

  Epoch& current = part.epochs[part.current % kEpochsKept];
  if (epoch < part.oldest) {
    held = 0;
    ++part.lines;
  } else {
    const unsigned dirty = count_bits(held >> kDirtyShift & kAllSectors);
    Epoch& before = part.epochs[epoch % kEpochsKept];
    --before.lines;
    before.dirty_sectors -= dirty;
    current.dirty_sectors += dirty;
  }
  held = part.current << kEpochShift | (held & 0xFF);
  if (++current.lines >= epoch_lines_ && part.current < kLastEpoch) next_epoch(part);
  return held;
}

inline L2Shadow::Entry& L2Shadow::read_home(uint32_t line, unsigned home, uint8_t sectors) {
  Entry& held = use(line, home);
  const auto missing = static_cast<uint8_t>(sectors & ~held);
  const uint32_t fetched = timing::whole_pieces(missing, gpu_.dram.burst_bytes) & ~held;
  traffic_.dram_reads += count_bits(fetched);
  return held |= fetched;
}

inline void L2Shadow::make_dirty(Entry& held, unsigned home, uint8_t sectors) {
  const uint32_t dirty = uint32_t{sectors} << kDirtyShift;
  partitions_[home].epochs[(held >> kEpochShift) % kEpochsKept].dirty_sectors +=
      count_bits(dirty & ~held);
  held |= dirty | sectors;
}

inline void L2Shadow::drop_copies(uint32_t line, uint8_t sectors, unsigned home, unsigned kept) {
  for (unsigned other = 0; other < partition_count_; ++other) {
    if (other != home && other != kept) entry(line, other) &= ~uint32_t{sectors};
  }
}

bool L2Shadow::apply(const Touch& touch) {
  const auto [line, kind, sectors, repeats, near] = touch;
  if (kind == Kind::kRead) {
    Entry& held = use(line, near);
    const auto missing = static_cast<uint8_t>(sectors & ~held);
    if (missing == 0) return false;
    const unsigned home = home_of(line);
    read_home(line, home, missing);
    held |= missing;
    traffic_.crossed += home != near ? count_bits(missing) : 0;
    return true;
  }
  const unsigned home = home_of(line);
  traffic_.crossed += home != near ? count_bits(sectors) : 0;
  if (kind == Kind::kWrite) {
    make_dirty(use(line, home), home, sectors);
    drop_copies(line, sectors, home, near);
    if (near != home) use(line, near) |= sectors;
    if (repeats == 0) return true;  // Blocks that write whole sectors write their own.
  } else {
    make_dirty(read_home(line, home, sectors), home, sectors);
    drop_copies(line, sectors, home, home);
  }
  loads_[unit_of(touch)] += cycles_of(touch);
  return true;
}

[[gnu::flatten]] void L2Shadow::pass_through(uint64_t address, uint64_t bytes, bool written) {
  const Traffic before = traffic_;
  const uint64_t end = divide_up(address + bytes, spec::kLineBytes);
  const uint64_t kept = std::min(end, capacity_ * partition_count_);
  const uint64_t together = gpu_.l2.home_bytes / spec::kLineBytes;
  for (uint64_t each = std::max(address / spec::kLineBytes, end - kept); each < end;) {
    const unsigned home = home_of(static_cast<uint32_t>(each));
    for (const uint64_t last = std::min(end, round_up(each + 1, together)); each < last; ++each) {
      const auto line = static_cast<uint32_t>(each);
      use(line, home) |= kAllSectors;
      if (written) drop_copies(line, kAllSectors, home, home);
    }
  }
  traffic_ = before;
}

void L2Shadow::clear() {
  for (Partition& part : partitions_) {
    for (; part.oldest <= part.current; ++part.oldest) part.epochs[part.oldest % kEpochsKept] = {};
    part.young = part.current = part.oldest;
    part.lines = 0;
  }
}

void L2Shadow::begin_launch() {
  traffic_ = {};
  std::ranges::fill(loads_, 0);
  for (Partition& part : partitions_) part.first_of_launch = part.current;
  // After terabytes of traffic the epochs run out, and it starts again cold.
  const auto lasts = [](const Partition& part) { return part.current < kLastEpoch / 2; };
  if (std::ranges::all_of(partitions_, lasts)) return;
  entries_ = make_entries(gpu_);
  std::ranges::fill(partitions_, Partition{.epochs = std::vector<Epoch>(kEpochsKept)});
}

}  // namespace warpwise::sampling
