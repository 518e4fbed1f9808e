#include "lower/liveness.h"

#include "base/graph.h"

namespace warpwise::lower {
namespace {

/// For each register, the blocks that read it before they write it, and those that write it.
struct Mentions {
  Graph exposed;
  Graph written;

  explicit Mentions(const Routine& routine)
      : exposed(routine.registers.size()), written(routine.registers.size()) {
    for (uint32_t block = 0; block < routine.blocks.size(); ++block) {
      const auto has_block = [&](const std::vector<uint32_t>& blocks) {
        return !blocks.empty() && blocks.back() == block;
      };
      for (const Instr& instr : routine.blocks[block].code) {
        instr.for_each_use([&](Value use) {
          if (!use.is_register() || has_block(written[use.index])) return;
          if (!has_block(exposed[use.index])) exposed[use.index].push_back(block);
        });
        // A guarded write may leave the old value in place.
        if (instr.guard) continue;
        for (const Value result : instr.results()) {
          if (!result.is_register() || has_block(written[result.index])) continue;
          written[result.index].push_back(block);
        }
      }
    }
  }
};

}  // namespace

// Walks back from each register's uses, so the work is the total length of the live ranges. Bit
// sets would need blocks times registers, and unrolled kernels have thousands of both.
Liveness::Liveness(const Routine& routine) : in(routine.blocks.size()), out(routine.blocks.size()) {
  Graph predecessors(routine.blocks.size());
  for (uint32_t block = 0; block < routine.blocks.size(); ++block) {
    for (const uint32_t successor : routine.blocks[block].successors()) {
      predecessors[successor].push_back(block);
    }
  }

  Mentions mentions(routine);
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
