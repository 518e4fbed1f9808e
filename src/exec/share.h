#pragma once

#include <cstdint>
#include <span>

// How sampled mode divides one grid between two runs, and watches them. See src/sampling.
namespace warpwise::lower {
struct Op;
}

namespace warpwise::exec {

struct Addresses;
struct Block;
struct BulkJob;
struct Counts;
struct LineAccess;
struct LineGroup;
struct Warp;

/// The blocks of a grid that one run takes, and what they did. Not for clusters, nor for several
/// host threads.
class Share {
 public:
  virtual ~Share() = default;

  /// The number in the grid of the run's `index`th block, which is starting.
  virtual uint64_t block_number(uint64_t index) = 0;
  /// Since the last call for this warp: operations without a clock, and instructions with one.
  virtual void warp_ran(const Warp& warp, uint64_t work) = 0;
  /// The warps of the calls since the last were this block's. With a clock, it has finished.
  virtual void block_ran(const Block& block, uint64_t cycle) = 0;
  /// As the run ends, for each operation that it executed.
  virtual void note_counts(size_t op, const Counts& counts) = 0;

  // Only for a run without a clock, which returns early rather than pass the second.
  uint64_t blocks = 0;
  uint64_t released = 0;
  bool pausing = false;  // It also returns early if this is set.
  uint64_t slept = 0;    // The cycles of all its warps' sleeps, once it has ended.
};

/// Hears of every access to global memory in a run without a clock.
class Listener {
 public:
  virtual ~Listener() = default;

  /// A load, store, atomic or cp.async: after its addresses are checked, and before it writes.
  /// A load may give each of a line's sectors a group, with only the first of its lanes.
  /// Returns how many of the operation's next executions it need not hear of.
  virtual uint32_t access(const lower::Op& op, const Warp& warp, const Addresses& at,
                          std::span<const LineGroup> groups) = 0;
  virtual void fetched(const Warp& warp, std::span<const LineAccess> lines) = 0;
  /// Before a bulk copy writes there.
  virtual void overwrite(uint64_t address, uint64_t bytes) = 0;
  virtual void copied(const Warp& warp, const BulkJob& job) = 0;
};

}  // namespace warpwise::exec
