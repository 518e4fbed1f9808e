#include "lower/convert_branches.h"

#include <algorithm>
#include <utility>

#include "lower/effects.h"
#include "lower/layout.h"
#include "lower/liveness.h"
#include "lower/uniformity.h"

namespace warpwise::lower {
namespace {

/// The most machine operations that ptxas guards on one side of a branch.
constexpr unsigned kMostIfDivergent = 8;
constexpr unsigned kMostIfUniform = 6;

/// Whatever involves other threads, or the set of active lanes, stays behind its branch.
bool can_be_guarded(const Instr& instr, Value predicate) {
  const Op& op = instr.op;
  const bool accesses = is_load(instr) || op.kind == OpKind::kStore;
  const bool plain = op.kind == OpKind::kAlu || (accesses && !op.access.strong);
  return plain && !instr.guard && std::ranges::count(instr.results(), predicate) == 0;
}

class BranchConverter {
 public:
  explicit BranchConverter(Routine& routine)
      : blocks_(routine.blocks), flow_(routine), uniformity_(routine, flow_), liveness_(routine) {}

  void convert(uint32_t index) {
    Block& block = blocks_[index];
    if (block.branch() == nullptr) return;
    const Instr branch = block.code.back();
    const uint32_t taken = branch.op.target;
    const uint32_t passed = block.next;
    if (taken <= index || passed <= index || passed == kNoBlock) return;
    const auto after = [&](uint32_t side) {
      return is_short(side, branch) ? blocks_[side].next : side;
    };
    const uint32_t join = after(passed) == taken ? taken : after(taken);
    if (join != passed && join != after(passed)) return;

    block.code.pop_back();
    block.next = join;
    if (passed != join) guard(passed, block, branch.guard, ~branch.op.guard_flip, taken);
    if (taken != join) guard(taken, block, branch.guard, branch.op.guard_flip, join);
  }

 private:
  bool is_short(uint32_t side, const Instr& branch) const {
    const Block& block = blocks_[side];
    if (flow_.predecessors[side].size() != 1 || block.next == kNoBlock || block.next <= side) {
      return false;
    }
    unsigned operations = 0;
    for (const Instr& instr : block.code) {
      if (!can_be_guarded(instr, branch.guard)) return false;
      operations += instr.op.cost.operations;
    }
    return operations <= (uniformity_.is_uniform(branch.guard) ? kMostIfUniform : kMostIfDivergent);
  }

  /// Moves the code of `side` to the end of `into`. The lanes that skip it go on at `others`.
  void guard(uint32_t side, Block& into, Value predicate, LaneMask flip, uint32_t others) {
    std::vector<Value> partial;
    const auto is_partial = [&](Value value) { return std::ranges::count(partial, value) > 0; };
    const auto is_kept = [&](Value result) {
      return !result.is_register() || is_partial(result) ||
             std::ranges::binary_search(liveness_.in[others], result.index);
    };
    for (Instr& instr : blocks_[side].code) {
      // Arithmetic that harms no other lane needs no guard, and its result's life then begins here.
      if (instr.op.kind != OpKind::kAlu || std::ranges::any_of(instr.results(), is_kept) ||
          std::ranges::any_of(instr.sources(), is_partial)) {
        instr.guard = predicate;
        instr.op.guard_flip = flip;
        partial.insert(partial.end(), instr.results().begin(), instr.results().end());
      }
      into.code.push_back(instr);
    }
    blocks_[side] = {};
  }

  std::vector<Block>& blocks_;
  const ControlFlow flow_;
  const Uniformity uniformity_;
  const Liveness liveness_;
};

void join_blocks(std::vector<Block>& blocks) {
  std::vector<uint32_t> entries(blocks.size());
  for (const Block& block : blocks) {
    for (const uint32_t successor : block.successors()) ++entries[successor];
  }
  for (Block& block : blocks) {
    while (block.next != kNoBlock && entries[block.next] == 1 && block.branch() == nullptr &&
           block.cases.empty()) {
      Block next = std::exchange(blocks[block.next], {});
      block.code.insert(block.code.end(), next.code.begin(), next.code.end());
      next.code = std::move(block.code);
      next.stays_rolled |= block.stays_rolled;
      block = std::move(next);
    }
    block.loop_end = kNoBlock;
  }
}

}  // namespace

void convert_branches(Routine& routine) {
  BranchConverter converter(routine);
  for (uint32_t index = 0; index < routine.blocks.size(); ++index) converter.convert(index);
  join_blocks(routine.blocks);
  lay_out(routine);
}

}  // namespace warpwise::lower
