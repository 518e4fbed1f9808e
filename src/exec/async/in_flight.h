#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "exec/cluster/cluster.h"
#include "exec/memory/store_buffer.h"
#include "lower/op.h"

// What an asynchronous operation leaves for the timing model to finish.
namespace warpwise::exec {

/// What an mbarrier is told when copies are complete, once for each of `lanes`.
struct Signal {
  uint32_t barrier = 0;  // Its offset in shared memory.
  LaneMask lanes = 0;
  uint32_t op = 0;  // For messages.
  uint32_t bytes = 0;
  bool arrives = false;
};

/// The part of a bulk copy that lies in one line.
struct BulkLine {
  uint64_t address;  // Of its first byte.
  uint32_t line;     // A simulated address, in lines.
  uint16_t bytes;
  uint8_t sectors;  // A bit for each. None for a fill, which needs no request.
};

/// A bulk copy, as the TMA unit sees it. A load has already moved its data.
struct BulkJob {
  lower::Bulk action = lower::Bulk::kLoad;
  Signal signal;  // Only a load gives it. Its `lanes` are the thread that started the copy.
  RankMask receivers = 0;  // Of a load: the blocks that get its data and its signal.
  uint32_t rows = 0;
  uint64_t descriptor = 0;
  Reduction reduction;
  bool floating = false;
  std::vector<BulkLine> lines;
  std::vector<std::byte> data;  // What a store or a reduction writes, line after line.
};

}  // namespace warpwise::exec
