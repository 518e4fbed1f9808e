#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "check/history.h"
#include "check/ordering.h"
#include "check/reporter.h"
#include "check/written_bytes.h"
#include "exec/block.h"

namespace warpwise::check {

/// Where an undefined value came from.
struct Source {
  Actor actor;
  Location location;
  bool from_absent_lane = false;  // By a shuffle, so it has no location.
  bool may_be_padding = false;
  bool computed = false;  // It has been through arithmetic, and not only moved.
};

/// The bits of a warp's registers that hold no value.
struct UndefinedBits {
  struct alignas(64) Row {
    std::array<std::byte, 64> bytes;
  };

  std::vector<Row> bits;        // Laid out like the registers.
  std::vector<LaneMask> lanes;  // For each slot, like the next. Other lanes' bits mean nothing.
  std::vector<Source> sources;
  uint32_t slots = 0;  // That have such lanes.
};

/// Reads of shared memory that matter only if it is written before the next barrier.
struct DeferredReads {
  struct Read {
    Stamp stamp;
    LaneMask lanes;
    uint32_t bytes;
    bool whole_lines;
    exec::LaneWords offsets;
  };

  std::vector<Read> reads;
  uint32_t lowest = ~0U;
  uint32_t end = 0;

  void clear() {
    reads.clear();
    lowest = ~0U;
    end = 0;
  }
};

/// Lanes that have exited, and the last write that they made.
struct Departure {
  uint32_t op;
  uint32_t warp;
  LaneMask lanes;
};

/// All that is kept for a resident block.
struct BlockState {
  exec::Block* block = nullptr;
  BlockClock clock;
  History history;  // Of its shared memory, like the next two.
  DeferredReads deferred;
  WrittenBytes written;
  std::unordered_map<uint64_t, Source> copied;  // Words of shared and local memory.
  std::vector<UndefinedBits> registers;
  std::vector<exec::LaneWords> last_writes;  // Since the last barrier. 0 is none.
  std::vector<Departure> departures;
  std::array<Actor, exec::Block::kBarriers> first_arrivals;

  /// A number for a word of its shared memory that no other word has.
  uint64_t word(uint32_t offset) const {
    return uint64_t{1} << 63 | uint64_t{clock.first_warp} << 24 | offset / 4;
  }
};

/// One warp at one operation.
struct Step {
  const lower::Op& op;
  exec::Warp& warp;
  BlockState& block;
  WarpClock& clock;
  uint32_t blamed;

  Actor actor(unsigned lane) const { return {blamed, clock.id, lane}; }
};

/// One allocation, or one block's shared memory.
struct Area {
  BlockState* owner = nullptr;  // Null for global memory.
  WrittenBytes* written = nullptr;
  uint64_t start = 0;  // The address of the first byte of `written`.

  Location location(uint64_t address) const {
    return {owner != nullptr ? ptx::Space::kShared : ptx::Space::kGlobal, address};
  }
  uint64_t word(uint64_t address) const {
    return owner != nullptr ? owner->word(static_cast<uint32_t>(address)) : address / 4;
  }
  const std::byte* data(uint64_t address) const {
    return owner != nullptr ? owner->block->shared + address : exec::host_pointer(address);
  }
};

/// Lanes whose accesses are aligned, and within one area.
struct Batch {
  Area area;
  const exec::Addresses& at;

  uint64_t address(unsigned lane) const { return at.base + at.offsets[lane]; }
  uint32_t span() const { return at.highest - at.lowest + at.access_bytes; }
};

/// Bytes of one area that one thread's asynchronous operation takes.
struct Stretch {
  Area area;
  uint64_t address;
  uint32_t bytes;
};

}  // namespace warpwise::check
