#pragma once

#include <cstdint>
#include <optional>

#include "base/graph.h"
#include "lower/instr_factory.h"

namespace warpwise::lower {

/// A loop of one block that adds a number to a counter in each trip, and goes on while the counter
/// has not reached a limit that stays the same.
struct CountedLoop {
  enum class Test : uint8_t { kDiffers, kBefore, kUpTo };

  Value counter;
  int64_t step = 0;
  int64_t lead = 0;  // What a trip tests, less the counter at the end of that trip.
  Value limit;
  Test test = Test::kDiffers;
  bool is_signed = true;
  uint32_t exit = kNoBlock;       // kNoBlock if the thread exits.
  std::optional<uint64_t> start;  // The counter's first value, if it is a literal.
  std::optional<uint64_t> trips;  // If the limit is one too.
};

/// `predecessors` has those of each block.
std::optional<CountedLoop> find_counted_loop(const Routine& routine, const InstrFactory& factory,
                                             const Graph& predecessors, uint32_t block);

}  // namespace warpwise::lower
