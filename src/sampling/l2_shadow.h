#pragma once

#include <hwy/base.h>

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "base/zeroed_memory.h"
#include "spec/gpu.h"
#include "timing/memory/request.h"

namespace warpwise::sampling {

/// One line's worth of an access by any block, timed or not.
struct Touch {
  uint32_t line;
  timing::Request::Kind kind;
  uint8_t sectors;
  uint8_t repeats;    // As Request's, for an atomic. For a write, whether it is partial.
  uint8_t partition;  // The SM's.
};

/// In sectors.
struct Traffic {
  uint64_t dram_reads = 0;
  uint64_t dram_writes = 0;
  uint64_t crossed = 0;  // From one partition to another.
};

/// What L2 holds, after every access of every block. It follows timing::SliceGroup, but has no sets
/// and no times, and so costs a few nanoseconds a line.
///
/// Each partition is LRU by epochs: a line remembers the epoch in which it was last used, and the
/// oldest epoch's lines leave together.
class L2Shadow {
 public:
  explicit L2Shadow(const spec::Gpu& gpu);

  /// The valid sectors of a line, in the SM's partition and at its home.
  struct Found {
    uint8_t near = 0;
    uint8_t home = 0;
  };

  Found peek(const Touch& touch) const;
  /// As if no line that the launch brought in had left.
  Found recall(const Touch& touch) const;
  /// Returns false for a read that hits in its own partition.
  bool apply(const Touch& touch);

  /// See Engine::pass_through_l2.
  void pass_through(uint64_t address, uint64_t bytes, bool written);
  void clear();

  unsigned home_of(uint32_t line) const;
  unsigned slice_of(uint32_t line) const;

  /// What a hot address can hold up is a slice's atomic unit, or its port. These are numbered in
  /// that order, and a read is taken to use neither.
  unsigned unit_of(const Touch& touch) const;
  double cycles_of(const Touch& touch) const;

  /// Starts the next two from zero.
  void begin_launch();
  const Traffic& traffic() const { return traffic_; }
  /// The cycles for which each of those units has been busy.
  std::span<const double> loads() const { return loads_; }

 private:
  /// From the top: the epoch, the dirty sectors and the valid ones.
  using Entry = uint32_t;

  struct Epoch {
    uint32_t lines = 0;
    uint32_t dirty_sectors = 0;
  };

  struct Partition {
    uint32_t oldest = 1;
    uint32_t young = 1;  // Lines of this epoch or a later one are too far from leaving to refresh.
    uint32_t current = 1;
    uint32_t first_of_launch = 1;
    uint64_t lines = 0;
    std::vector<Epoch> epochs;  // A ring.
  };

  Entry& entry(uint32_t line, unsigned partition) const {
    return reinterpret_cast<Entry*>(entries_.data())[size_t{line} * partition_count_ + partition];
  }
  Found held_since(const Touch& touch, uint32_t Partition::*epoch) const;
  Entry& use(uint32_t line, unsigned partition);
  void next_epoch(Partition& partition);
  Entry& read_home(uint32_t line, unsigned home, uint8_t sectors);
  void make_dirty(Entry& held, unsigned home, uint8_t sectors);
  void drop_copies(uint32_t line, uint8_t sectors, unsigned home, unsigned kept);

  const spec::Gpu& gpu_;
  const unsigned partition_count_;
  const unsigned home_shift_;  // Lines that are equal above so many bits have one home.
  const hwy::Divisor groups_;
  const uint64_t capacity_;  // Of a partition, in lines.
  const uint64_t epoch_lines_;
  const std::array<double, 2> write_cycles_;  // For a whole sector, and for part of one.
  ZeroedMemory entries_;
  std::vector<Partition> partitions_;
  Traffic traffic_;
  std::vector<double> loads_;
};

}  // namespace warpwise::sampling
