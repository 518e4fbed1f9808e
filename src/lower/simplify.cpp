#include "lower/simplify.h"

#include <algorithm>
#include <ranges>

#include "lower/coalesce.h"
#include "lower/convert_branches.h"
#include "lower/definitions.h"
#include "lower/division_costs.h"
#include "lower/fold_constants.h"
#include "lower/fuse_operations.h"
#include "lower/number_values.h"
#include "lower/pair_costs.h"
#include "lower/texture_mode.h"
#include "lower/uniformity.h"
#include "lower/width_costs.h"

namespace warpwise::lower {
namespace {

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

bool is_dead(const Instr& instr, const Tally& tally) {
  if (instr.is_move() && instr.values[0] == instr.values[1]) return true;
  const OpKind kind = instr.op.kind;
  return (kind == OpKind::kAlu || kind == OpKind::kSpecial || kind == OpKind::kTexture) &&
         std::ranges::all_of(instr.results(), [&](Value result) { return tally.unread(result); });
}

/// A texture fetch writes only the components that are read.
void drop_unread_components(Instr& fetch, const Tally& tally) {
  TextureMode mode = TextureMode::of(fetch.op.mode);
  auto* result = fetch.values.begin();
  for (const unsigned component : SetBits(uint32_t{mode.components})) {
    if (!tally.unread(*result)) {
      ++result;
      continue;
    }
    std::shift_left(result, fetch.values.end(), 1);
    --fetch.op.results;
    mode.components &= ~(1U << component) & 15U;
  }
  fetch.op.mode = mode.bits();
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
      if (instr.op.kind == OpKind::kTexture) drop_unread_components(instr, tally);
      kept.push_back(instr);
    }
    block.code.assign(kept.rbegin(), kept.rend());
  }
}

/// ptxas combines a warp's atomics only where it can see that all lanes name one address. From
/// sm_80, shared memory itself counts the lanes that add 1 to a word, if none wants the old value.
void combine_atomics(Routine& routine, const InstrFactory& factory) {
  const Uniformity uniformity(routine, ControlFlow(routine));
  for (Block& block : routine.blocks) {
    for (Instr& instr : block.code) {
      if (instr.op.kind != OpKind::kAtomic) continue;
      Access& access = instr.op.access;
      const Value value = instr.sources()[1];
      // There is no 64-bit reduction across a warp, but a uniform value needs only a count.
      access.combines = access.combines && uniformity.is_uniform(instr.sources()[0]) &&
                        (!access.wide_data || uniformity.is_uniform(value));
      access.counts_lanes = access.counts_lanes && factory.machine().architecture >= 80 &&
                            instr.op.results == 0 && factory.literal_of(value) == 1U;
    }
  }
}

}  // namespace

void tidy(Routine& routine) {
  propagate_copies(routine);
  remove_dead_code(routine);
}

void simplify(Routine& routine, InstrFactory& factory) {
  const bool optimised = factory.machine().optimised;
  tidy(routine);
  if (optimised) {
    fold_constants(routine, factory);
    number_values(routine, factory);
    tidy(routine);
  }
  fuse_operations(routine, factory);
  tidy(routine);
  combine_atomics(routine, factory);
  if (optimised) {
    charge_needed_words(routine, factory);
    charge_pairs_once(routine, factory);
    share_reciprocals(routine);
  }
  coalesce_moves(routine);
  if (optimised) convert_branches(routine);
}

}  // namespace warpwise::lower
