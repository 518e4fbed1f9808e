#include "lower/liveness.h"

#include "base/graph.h"

namespace warpwise::lower {
namespace {

/// For each register, the blocks that read it before they write it, and those that write it.
class Mentions {
 public:
  explicit Mentions(const Routine& routine)
      : exposed(routine.registers.size()),
        written(routine.registers.size()),
        read_beyond_guard(routine.registers.size()),
        last_writes_(routine.registers.size()) {
    for (; block_ < routine.blocks.size(); ++block_) {
      for (const Instr& instr : routine.blocks[block_].code) add(instr);
    }
  }

  Graph exposed;
  Graph written;
  std::vector<bool> read_beyond_guard;

 private:
  /// The lanes that run an instruction.
  struct Lanes {
    uint32_t block = kNoBlock;
    Value guard;
    uint32_t guard_writes = 0;
    LaneMask flip = 0;

    bool operator==(const Lanes&) const = default;
  };
  struct Write {
    Lanes lanes;
    uint32_t count = 0;
  };

  void note(std::vector<uint32_t>& blocks) const {
    if (!has_block(blocks)) blocks.push_back(block_);
  }
  bool has_block(const std::vector<uint32_t>& blocks) const {
    return !blocks.empty() && blocks.back() == block_;
  }

  void add(const Instr& instr) {
    const Value guard = instr.guard;
    const Lanes lanes{block_, guard, guard.is_register() ? last_writes_[guard.index].count : 0,
                      instr.op.guard_flip};
    const auto read = [&](Value use, bool covered) {
      if (!use.is_register() || covered) return;
      read_beyond_guard[use.index] = true;
      if (!has_block(written[use.index])) note(exposed[use.index]);
    };
    read(guard, false);
    for (const Value use : instr.sources()) {
      read(use, guard && use.is_register() && last_writes_[use.index].lanes == lanes);
    }

    Lanes others = lanes;
    others.flip = ~lanes.flip;
    for (const Value result : instr.results()) {
      if (!result.is_register()) continue;
      Write& last = last_writes_[result.index];
      // A guarded write leaves the old value in the other lanes, unless they were just written.
      if (!guard || last.lanes == others) note(written[result.index]);
      last = {lanes, last.count + 1};
    }
  }

  std::vector<Write> last_writes_;
  uint32_t block_ = 0;
};

Graph predecessors_of(const Routine& routine) {
  Graph predecessors(routine.blocks.size());
  for (uint32_t block = 0; block < routine.blocks.size(); ++block) {
    for (const uint32_t successor : routine.blocks[block].successors()) {
      predecessors[successor].push_back(block);
    }
  }
  return predecessors;
}

}  // namespace

// Walks back from each register's uses, so the work is the total length of the live ranges. Bit
// sets would need blocks times registers, and unrolled kernels have thousands of both.
Liveness::Liveness(const Routine& routine) : in(routine.blocks.size()), out(routine.blocks.size()) {
  const Graph predecessors = predecessors_of(routine);
  Mentions mentions(routine);
  read_beyond_guard = std::move(mentions.read_beyond_guard);
  std::vector<uint32_t> last_written(routine.blocks.size(), ~uint32_t{0});
  for (uint32_t reg = 0; reg < routine.registers.size(); ++reg) {
    const auto add = [&](std::vector<uint32_t>& live) {
      if (!live.empty() && live.back() == reg) return false;
      live.push_back(reg);
      return true;
    };
    for (const uint32_t block : mentions.written[reg]) last_written[block] = reg;
    std::vector<uint32_t>& work = mentions.exposed[reg];
    while (!work.empty()) {
      const uint32_t block = work.back();
      work.pop_back();
      if (!add(in[block])) continue;
      for (const uint32_t predecessor : predecessors[block]) {
        if (add(out[predecessor]) && last_written[predecessor] != reg) work.push_back(predecessor);
      }
    }
  }
}

}  // namespace warpwise::lower
