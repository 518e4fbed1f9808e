#include "lower/constant_fetches.h"

#include <map>
#include <set>
#include <utility>

#include "lower/definitions.h"

namespace warpwise::lower {
namespace {

using Source = Constant::Source;

/// ptxas keeps about this many fetched constants in registers, or out of a loop.
constexpr unsigned kKeptFetches = 24;

struct Fetch {
  std::pair<Source, uint64_t> what;
  unsigned operations = 1;
  bool kept = true;      // For later instructions.
  bool hoisted = false;  // Out of loops. ptxas would rather repeat a MOV than hold a register.
};

/// An instruction can name one immediate or one word of a constant bank. On sm_90 ptxas names no
/// bank, and fetches eight bytes at a time.
std::vector<Fetch> fetches_of(const Instr& instr, const InstrFactory& factory) {
  const Op& op = instr.op;
  const bool computes = op.kind == OpKind::kAlu && !instr.is_move();
  if (op.cost.operations == 0 || (!computes && op.access.bytes() == 0)) return {};
  const bool names_banks = factory.machine().architecture < 90;
  bool has_room = computes;
  std::vector<Fetch> fetches;
  // These have room for all their immediates.
  const bool takes_any = has_opcode(&instr, {"lop3", "bfe", "bfi", "shf"}) ||
                         (is_integer(&instr, "mad.lo", 32) && factory.literal_of(instr.values[2]));
  // The last source is the likeliest to be named, as the base in IMAD.WIDE is.
  for (unsigned index = op.sources; index-- > 0;) {
    const Value source = instr.sources()[index];
    if (!source.is_constant() || source.register_class == alu::RegisterClass::kPredicate) continue;
    if (op.kind == OpKind::kAtomic && index == 2 && source == instr.sources()[1]) continue;
    const Constant& constant = factory.constants()[source.index];
    if (constant.source == Source::kSharedAddress) continue;  // The prologue pays for the base.
    const unsigned words = source.is_wide() ? 2 : 1;
    if (constant.source == Source::kLiteral) {
      const bool is_offset = !computes && index == 0 && !source.is_wide();
      if (constant.value == 0 || is_offset || takes_any) continue;
      // The immediate of a double is its upper half.
      const bool too_long = !names_banks && op.cost.pipe == spec::Pipe::kFp64 &&
                            static_cast<uint32_t>(constant.value) != 0;
      if (std::exchange(has_room, false) && !too_long) continue;
      fetches.push_back({{constant.source, constant.value}, words, !too_long});
    } else if (!names_banks) {
      const bool in_memory = constant.size != 0;
      fetches.push_back(
          {{constant.source, in_memory ? constant.value / 8 : constant.value}, 1, true, true});
    } else if (!std::exchange(has_room, false)) {
      fetches.push_back({{constant.source, constant.value}, words});
    }
  }
  return fetches;
}

}  // namespace

void charge_constant_fetches(Routine& routine, const ControlFlow& flow,
                             const InstrFactory& factory) {
  std::map<uint32_t, std::set<std::pair<Source, uint64_t>>> wanted_by_loop;
  for (uint32_t index = 0; index < routine.blocks.size(); ++index) {
    if (flow.loop[index] == kNoBlock) continue;
    for (const Instr& instr : routine.blocks[index].code) {
      for (const Fetch& fetch : fetches_of(instr, factory)) {
        if (fetch.hoisted) wanted_by_loop[flow.loop[index]].insert(fetch.what);
      }
    }
  }

  std::map<std::pair<Source, uint64_t>, unsigned> kept_until;
  unsigned fetched = 0;
  for (uint32_t index = 0; index < routine.blocks.size(); ++index) {
    const uint32_t loop = flow.loop[index];
    const bool hoists = loop != kNoBlock && wanted_by_loop[loop].size() <= kKeptFetches;
    if (loop == index) kept_until.clear();
    for (Instr& instr : routine.blocks[index].code) {
      for (const Fetch& fetch : fetches_of(instr, factory)) {
        unsigned& until = kept_until[fetch.what];
        if (fetch.hoisted && hoists) until = fetched + kKeptFetches;
        if (fetch.kept && fetched < until) continue;
        charge_ahead(instr, fetch.operations);
        until = ++fetched + kKeptFetches;
      }
    }
  }
}

}  // namespace warpwise::lower
