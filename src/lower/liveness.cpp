#include "lower/liveness.h"

#include <utility>

#include "base/graph.h"

namespace warpwise::lower {
namespace {

/// A list of blocks for each register. All share one allocation: lowering makes these often.
class BlockLists {
 public:
  explicit BlockLists(size_t registers) : newest_(registers) { links_.reserve(registers); }

  bool empty(uint32_t reg) const { return newest_[reg].block == kNoBlock; }
  bool ends_with(uint32_t reg, uint32_t block) const { return newest_[reg].block == block; }

  void add(uint32_t reg, uint32_t block) {
    Link& newest = newest_[reg];
    if (newest.block != block && newest.block != kNoBlock) {
      links_.push_back(newest);
      newest.earlier = static_cast<uint32_t>(links_.size() - 1);
    }
    newest.block = block;
  }

  /// The list must not be empty.
  void for_each(uint32_t reg, auto visit) const {
    for (Link link = newest_[reg];; link = links_[link.earlier]) {
      visit(link.block);
      if (link.earlier == kNone) return;
    }
  }

 private:
  static constexpr uint32_t kNone = ~uint32_t{0};

  struct Link {
    uint32_t block = kNoBlock;
    uint32_t earlier = kNone;
  };

  std::vector<Link> newest_;
  std::vector<Link> links_;
};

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

  BlockLists exposed;
  BlockLists written;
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

  void add(const Instr& instr) {
    const Value guard = instr.guard;
    const Lanes lanes{block_, guard, guard.is_register() ? last_writes_[guard.index].count : 0,
                      instr.op.guard_flip};
    const auto read = [&](Value use, bool covered) {
      if (!use.is_register() || covered) return;
      read_beyond_guard[use.index] = true;
      if (!written.ends_with(use.index, block_)) exposed.add(use.index, block_);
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
      if (!guard || last.lanes == others) written.add(result.index, block_);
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

// Walks back from each register's uses, so the work is the total length of the live ranges. Bit
// sets would need blocks times registers, and unrolled kernels have thousands of both.
void walk_live_ranges(const Routine& routine, const Mentions& mentions, auto wanted, auto live_in,
                      auto live_out) {
  const Graph predecessors = predecessors_of(routine);
  struct Marks {  // The last register that each held for.
    uint32_t written = ~uint32_t{0};
    uint32_t live_in = ~uint32_t{0};
    uint32_t live_out = ~uint32_t{0};
  };
  std::vector<Marks> marks(routine.blocks.size());
  std::vector<uint32_t> work;
  for (uint32_t reg = 0; reg < routine.registers.size(); ++reg) {
    if (mentions.exposed.empty(reg) || !wanted(reg)) continue;
    const auto enter = [&](uint32_t block) {
      if (std::exchange(marks[block].live_in, reg) != reg) work.push_back(block);
    };
    if (!mentions.written.empty(reg)) {
      mentions.written.for_each(reg, [&](uint32_t block) { marks[block].written = reg; });
    }
    mentions.exposed.for_each(reg, enter);
    while (!work.empty()) {
      const uint32_t block = work.back();
      work.pop_back();
      live_in(block, reg);
      for (const uint32_t predecessor : predecessors[block]) {
        if (std::exchange(marks[predecessor].live_out, reg) == reg) continue;
        live_out(predecessor, reg);
        if (marks[predecessor].written != reg) enter(predecessor);
      }
    }
  }
}

}  // namespace

Liveness::Liveness(const Routine& routine) : in(routine.blocks.size()), out(routine.blocks.size()) {
  Mentions mentions(routine);
  read_beyond_guard = std::move(mentions.read_beyond_guard);
  walk_live_ranges(
      routine, mentions, [](uint32_t /*reg*/) { return true; },
      [&](uint32_t block, uint32_t reg) { in[block].push_back(reg); },
      [&](uint32_t block, uint32_t reg) { out[block].push_back(reg); });
}

void remove_live_on_entry(const Routine& routine, std::vector<bool>& registers) {
  walk_live_ranges(
      routine, Mentions(routine), [&](uint32_t reg) -> bool { return registers[reg]; },
      [&](uint32_t block, uint32_t reg) {
        if (block == 0) registers[reg] = false;
      },
      [](uint32_t /*block*/, uint32_t /*reg*/) {});
}

}  // namespace warpwise::lower
