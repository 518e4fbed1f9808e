#pragma once

#include <cstdint>
#include <vector>

#include "lower/ir.h"

namespace warpwise::lower {

/// The registers whose values are still needed where each block begins and ends.
///
/// It is the liveness of one thread. That is enough under divergence, because an operation writes
/// only the lanes that run it.
struct Liveness {
  explicit Liveness(const Routine& routine);

  /// Whether the value that `result` had before `instr` is of no use after it. A guarded write
  /// leaves it in some lanes, which matters unless all reads have the guard of the write before.
  bool replaces(const Instr& instr, Value result) const {
    return !instr.guard || !read_beyond_guard[result.index];
  }

  std::vector<std::vector<uint32_t>> in;
  std::vector<std::vector<uint32_t>> out;
  std::vector<bool> read_beyond_guard;
};

/// Takes out of a set of registers those that can be read before they are written.
void remove_live_on_entry(const Routine& routine, std::vector<bool>& registers);

}  // namespace warpwise::lower
