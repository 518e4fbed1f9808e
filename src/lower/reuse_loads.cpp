#include "lower/reuse_loads.h"

#include "lower/effects.h"
#include "lower/footprint.h"

namespace warpwise::lower {
namespace {

/// A word of memory, and a register or constant that has its value.
struct HeldWord {
  Footprint footprint;
  Value value;
};

/// Bounds the search, and how long a value stays in a register for this.
constexpr size_t kMaxHeldWords = 64;

// A plain global load is left alone: it may be ld.ca, which ptxas repeats.
bool can_reuse(const Instr& instr) {
  const Access& access = instr.op.access;
  const bool own = access.space == ptx::Space::kShared || access.space == ptx::Space::kLocal;
  return (own || access.read_only) && !instr.guard && !access.in_cluster && access.elements == 1 &&
         access.element_bytes == (access.wide_data ? 8 : 4);
}

void reuse_in_block(std::vector<Instr>& code, Forms& forms, InstrFactory& factory) {
  std::vector<HeldWord> held;
  for (Instr& instr : code) {
    const Effect effect = effect_of(instr);
    std::optional<HeldWord> added;
    if (effect > Effect::kAccess || instr.op.access.strong) {
      held.clear();
    } else if (effect == Effect::kAccess && instr.op.kind != OpKind::kTexture) {
      const Footprint footprint(instr, forms);
      const bool load = instr.op.kind == OpKind::kLoad;
      if (!load) {
        std::erase_if(held,
                      [&](const HeldWord& old) { return old.footprint.may_overlap(footprint); });
      }
      if (can_reuse(instr)) {
        const auto same = std::ranges::find(held, footprint, &HeldWord::footprint);
        if (same == held.end()) {
          added = {footprint, instr.values[load ? 0 : 1]};
        } else {
          instr = in_place_of(instr, factory.move(instr.values[0], same->value));
        }
      }
    }
    forms.step(instr);
    for (const Value result : instr.results()) {
      std::erase_if(held, [&](const HeldWord& old) { return old.value == result; });
    }
    if (added) held.push_back(*added);
    if (held.size() > kMaxHeldWords) held.erase(held.begin());
  }
}

}  // namespace

void reuse_loads(Routine& routine, InstrFactory& factory) {
  Forms forms(routine, factory);
  for (Block& block : routine.blocks) {
    forms.begin_block();
    reuse_in_block(block.code, forms, factory);
  }
}

}  // namespace warpwise::lower
