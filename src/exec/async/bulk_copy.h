#pragma once

#include <cstdint>
#include <vector>

#include "alu/atomic.h"
#include "exec/cluster/cluster.h"
#include "lower/op.h"

namespace warpwise::exec {

struct Context;
class Grid;
struct Warp;

/// Bytes that lie together both in global and in shared memory.
struct BulkPiece {
  /// In place of an address: a load writes BulkCopy::fill there, and all else skips the piece.
  static constexpr uint64_t kFill = ~uint64_t{0};

  uint64_t address = 0;
  uint32_t shared = 0;
  uint32_t bytes = 0;
};

/// What one thread asks of the TMA unit.
struct BulkCopy {
  lower::Bulk action = lower::Bulk::kLoad;
  /// Neighbours that continue each other in global memory share their requests to L2.
  std::vector<BulkPiece> pieces;
  uint32_t rows = 1;
  RankMask receivers = 0;          // Of a load. Each gets the same bytes at the same offsets.
  uint32_t barrier = 0;            // Where in each it reports all its bytes.
  uint64_t fill = 0;               // Eight bytes, repeated from the start of each piece.
  uint64_t descriptor = 0;         // The generic address of its tensor map, if it has one.
  alu::AtomicRule rule = nullptr;  // Of a reduction, like the next two.
  uint8_t element_bytes = 0;
  bool floating = false;
  bool rounds_to_tf32 = false;  // What a load writes.
};

/// Sets the receivers and the barrier of a load from the lane's sources, which are alike for bulk
/// and tensor copies. Returns the offset in shared memory of any copy.
uint32_t aim_bulk_copy(BulkCopy& copy, const lower::Op& op, unsigned lane, const Warp& warp,
                       const Grid& grid);

/// Checks the bounds of the pieces and the barrier, moves the data, and counts the traffic. With a
/// clock, it leaves the copy in the context for the TMA unit. Without, the copy is complete.
void start_bulk_copy(const BulkCopy& copy, unsigned lane, Warp& warp, Context& context);

/// cp.async.bulk, cp.reduce.async.bulk and the prefetch, without a tensor map.
void copy_in_bulk(const lower::Op& op, LaneMask lanes, Warp& warp, Context& context);

/// The same two instructions, from the block's shared memory to another's.
void copy_to_peer(const lower::Op& op, LaneMask lanes, Warp& warp, Context& context);

}  // namespace warpwise::exec
