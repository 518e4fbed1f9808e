#pragma once

#include <cstdint>
#include <vector>

#include "passes/placement/editing/editor.h"
#include "passes/placement/editing/probe_log.h"

namespace warpwise::passes::editing {

/// Writes the code by which a probe keeps its log.
///
/// The paths of a warp share no register, so its counters are in the log. Once a block has had its
/// passes logged, counting another does not wait for memory.
class Logger {
 public:
  Logger(const KernelArrays& kernel, Editor& editor);

  /// At the head of a loop.
  void burn_fuel(const Emitter& out) const;
  void mark_strayed(uint32_t array, const Guard& guard, const Emitter& out) const;

  // For each block: `begin_block`, `record` for each of its sites, and `flush`.
  void begin_block(uint32_t block, uint32_t sites, const Emitter& out);
  void record(uint32_t site, const Operand& offset, const Guard& guard, const Emitter& out);
  void flush(const Emitter& out);

 private:
  struct Pending {
    uint32_t site = 0;
    Operand offset;
    Guard guard;
  };

  void reserve(const Operand& counter, uint32_t sites, const Emitter& out);

  Editor& editor_;
  LogLayout layout_;
  Operand log_;
  Operand warp_;  // The address of its part.
  Operand lane_;
  Operand fuel_;
  std::vector<Operand> finished_;  // A bit for each block with sites: it logs no more passes.
  uint32_t blocks_with_sites_ = 0;

  // Of the block that is being written.
  Operand lanes_;
  Operand leader_;
  Operand is_leader_;
  Operand slot_;  // Of its first record. The capacity, if it gets none.
  uint32_t recorded_ = 0;
  std::vector<Pending> pending_;
};

}  // namespace warpwise::passes::editing
