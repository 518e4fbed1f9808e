#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "exec/async/bulk_copy.h"
#include "exec/async/in_flight.h"
#include "exec/block.h"
#include "exec/cluster/message.h"
#include "exec/launch_result.h"
#include "exec/memory/footprint.h"
#include "exec/memory/site.h"
#include "exec/memory/store_buffer.h"
#include "exec/perturbation.h"
#include "exec/spin_watch.h"

namespace warpwise::exec {

/// What one host thread needs to run the warps of one grid.
struct Context {
  Context(const Grid& launched, const SpinWatch& spin_watch)
      : grid(launched),
        watch(spin_watch),
        counts(launched.program.ops.size()),
        sites(counts.size()) {}

  const Grid& grid;
  const SpinWatch& watch;
  /// For each operation. Here an instruction is one execution, however many it is on a GPU.
  std::vector<Counts> counts;
  std::vector<std::unique_ptr<AccessSite>> sites;  // For each load, store or atomic, once it runs.

  /// If set, global writes wait in it, and the footprint has the lines of each access.
  StoreBuffer* store_buffer = nullptr;
  Footprint footprint;
  Perturbation* perturbation = nullptr;  // Only without a clock.
  /// What the last operation began, for the timing model to take.
  std::vector<BulkJob> bulk_jobs;
  std::vector<Signal> signals;
  std::vector<Message> messages;
  BulkCopy bulk_copy;  // Scratch, which keeps its room.

  uint64_t cycle = 0;           // Since the launch began.
  bool memory_changed = false;  // See SpinWatch.

  bool has_clock() const { return store_buffer != nullptr; }

  AccessSite& site(uint32_t pc) {
    if (!sites[pc]) [[unlikely]] {
      sites[pc] = std::make_unique<AccessSite>(pc, *this);
    }
    return *sites[pc];
  }
};

}  // namespace warpwise::exec
