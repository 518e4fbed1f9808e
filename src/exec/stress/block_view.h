#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "exec/memory/transfer.h"
#include "exec/stress/history.h"

namespace warpwise::exec::stress {

/// Global memory as the threads of one block see it: their own stores that no other block sees
/// yet, over memory as it was at their last acquire.
///
/// They all share it, so whatever synchronises them, and cumulativity, need no more work. Memory
/// itself gives each location its one order of writes, and a view never moves back in that order.
class BlockView {
 public:
  /// `stale_quarters` of the lines, chosen by `salt`, are read as they were.
  BlockView(History& history, uint64_t salt, uint32_t stale_quarters)
      : history_(history), salt_(salt), stale_quarters_(stale_quarters) {}

  // Each performs the part of an access that lies in one line.
  void load(const Transfer& transfer, const LineGroup& group);
  /// It waits until `drain` is called with that round or a later one.
  void store(const Transfer& transfer, const LineGroup& group, uint64_t due);
  /// Returns whether memory changed.
  bool update(const Transfer& transfer, const LineGroup& group);

  void drain(uint64_t line_address, uint64_t round) { drain(line_address, round, 0); }
  void release();
  void acquire();

 private:
  struct Piece {
    ByteMask mask;
    uint64_t due;
  };

  struct Waiting {
    uint64_t serial = 0;
    std::vector<Piece> pieces;  // They do not overlap. Each reaches memory whole.
    Line bytes;
  };

  /// Writes the pieces that are due, and those that overlap `needed`.
  void drain(uint64_t line_address, uint64_t round, ByteMask needed);
  bool may_be_stale(const History::Past& past) const;
  void read_stale(uint64_t line_address, const History::Past& past, uint32_t access_bytes,
                  ByteMask mask, Line& line);
  void catch_up(uint64_t line_address, ByteMask mask);

  History& history_;
  uint64_t salt_;
  uint32_t stale_quarters_;

  std::unordered_map<uint64_t, Waiting> waiting_;
  uint64_t serials_ = 0;

  Version acquired_ = 0;
  std::unordered_map<uint64_t, WordVersions> seen_;  // Lines with words that it has seen since.
};

inline uint64_t line_address_of(const Transfer& transfer, const LineGroup& group) {
  return reinterpret_cast<uintptr_t>(transfer.base) + group.offset;
}

}  // namespace warpwise::exec::stress
