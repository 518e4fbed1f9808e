#include "lower/simplify.h"

#include <algorithm>
#include <ranges>

#include "lower/definitions.h"
#include "lower/fold_constants.h"
#include "lower/fuse_operations.h"

namespace warpwise::lower {
namespace {

bool writes(const Instr& instr, Value value) {
  return std::ranges::count(instr.results(), value) > 0;
}

bool mentions(const Instr& instr, Value value) {
  return writes(instr, value) || instr.guard == value ||
         std::ranges::count(instr.sources(), value) > 0;
}

/// Replaces the copies that hold for their register's whole life.
void propagate_copies(Routine& routine) {
  const std::vector<bool> single = steady_registers(routine, Tally(routine));
  std::vector<Value> copy_of(routine.registers.size());
  const auto original = [&](Value value) {
    while (value.is_register() && copy_of[value.index]) value = copy_of[value.index];
    return value;
  };
  for (const Block& block : routine.blocks) {
    for (const Instr& instr : block.code) {
      if (!instr.is_move()) continue;
      const Value to = instr.values[0];
      const Value from = original(instr.values[1]);
      const bool steady = from.is_constant() || (from.is_register() && single[from.index]);
      if (to.is_register() && single[to.index] && steady && to != from) copy_of[to.index] = from;
    }
  }
  for (Block& block : routine.blocks) {
    for (Instr& instr : block.code) {
      for (Value& source : instr.sources()) source = original(source);
      instr.guard = original(instr.guard);
    }
  }
}

/// Peepholes look this far back, which keeps them linear in the length of a block.
constexpr size_t kWindow = 64;

/// The place of the unguarded instruction that last wrote `value` before `at`.
std::optional<size_t> last_write(const std::vector<Instr>& code, size_t at, Value value) {
  if (!value.is_register()) return std::nullopt;
  for (size_t back = 1; back <= std::min(at, kWindow); ++back) {
    const size_t index = at - back;
    if (writes(code[index], value)) return code[index].guard ? std::nullopt : std::optional(index);
  }
  return std::nullopt;
}

template <typename Test>
bool any_in(const std::vector<Instr>& code, size_t begin, size_t end, Test test) {
  return std::ranges::any_of(std::span(code).subspan(begin, end - begin), test);
}

/// A value that is only moved somewhere is computed there instead. The move is left with no effect.
void fold_move(std::vector<Instr>& code, size_t at, const Tally& tally) {
  Instr& move = code[at];
  if (!move.is_move() || move.guard || !move.values[0].is_register()) return;
  const Value to = move.values[0];
  const Value from = move.values[1];
  const std::optional<size_t> source = last_write(code, at, from);
  if (!source || tally.reads[from.index] != 1 || writes(code[*source], to)) return;
  if (any_in(code, *source + 1, at, [&](const Instr& each) { return mentions(each, to); })) return;
  std::ranges::replace(code[*source].results(), from, to);
  move.values[1] = to;
}

bool is_dead(const Instr& instr, const Tally& tally) {
  if (instr.is_move() && instr.values[0] == instr.values[1]) return true;
  return (instr.op.kind == OpKind::kAlu || instr.op.kind == OpKind::kSpecial) &&
         std::ranges::all_of(instr.results(), [&](Value result) { return tally.unread(result); });
}

/// Goes backwards, so that a whole chain dies in one pass.
void remove_dead_code(Routine& routine) {
  Tally tally(routine);
  for (Block& block : std::views::reverse(routine.blocks)) {
    std::vector<Instr> kept;
    kept.reserve(block.code.size());
    for (Instr& instr : std::views::reverse(block.code)) {
      if (is_dead(instr, tally)) {
        instr.for_each_use([&](Value use) {
          if (use.is_register()) --tally.reads[use.index];
        });
        continue;
      }
      // An atomic whose result is not read is a reduction, and nothing waits for it.
      if (instr.op.kind == OpKind::kAtomic && instr.op.results == 1 &&
          tally.unread(instr.values[0])) {
        std::shift_left(instr.values.begin(), instr.values.end(), 1);
        instr.op.results = 0;
      }
      kept.push_back(instr);
    }
    block.code.assign(kept.rbegin(), kept.rend());
  }
}

/// ptxas combines a warp's atomics only where it can see that all lanes name one address: one made
/// of constants and the block's index. The blocks are in order, so one pass finds those.
void combine_only_uniform_atomics(Routine& routine) {
  const Tally tally(routine);
  std::vector<bool> uniform(routine.registers.size());
  const auto is_uniform = [&](Value value) {
    return value.is_constant() || (value.is_register() && uniform[value.index]);
  };
  for (Block& block : routine.blocks) {
    for (Instr& instr : block.code) {
      Op& op = instr.op;
      if (op.access.combines) {
        // There is no 64-bit reduction across a warp, but a uniform value needs only a count.
        op.access.combines = is_uniform(instr.sources()[0]) &&
                             (!op.access.wide_data || is_uniform(instr.sources()[1]));
      }
      const bool block_index = op.kind == OpKind::kSpecial &&
                               op.mode_as<Special>() >= Special::kBlockX &&
                               op.mode_as<Special>() <= Special::kBlockZ;
      const bool derived =
          op.kind == OpKind::kAlu && std::ranges::all_of(instr.sources(), is_uniform);
      for (const Value result : instr.results()) {
        if (!result.is_register() || tally.writes[result.index] != 1) continue;
        uniform[result.index] = block_index || derived;
      }
    }
  }
}

}  // namespace

void simplify(Routine& routine, InstrFactory& factory) {
  propagate_copies(routine);
  if (factory.machine().optimised) fold_constants(routine, factory);
  remove_dead_code(routine);
  fuse_operations(routine, factory);
  propagate_copies(routine);
  remove_dead_code(routine);
  const Tally tally(routine);
  for (Block& block : routine.blocks) {
    for (size_t at = 0; at < block.code.size(); ++at) fold_move(block.code, at, tally);
  }
  remove_dead_code(routine);
  combine_only_uniform_atomics(routine);
}

}  // namespace warpwise::lower
