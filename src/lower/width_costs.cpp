#include "lower/width_costs.h"

#include <algorithm>

#include "base/graph.h"
#include "lower/definitions.h"

namespace warpwise::lower {
namespace {

void charge_words(Instr& instr, uint8_t words) {
  alu::Cost& cost = instr.op.cost;
  if (words < cost.operations) cost = {cost.pipe, words, words, 1};
}

/// Whether the lower half of its result depends on no upper half.
bool keeps_halves_apart(const Instr& instr) {
  if (instr.op.results != 1 || !instr.values[0].is_wide()) return false;
  if (instr.is_move() || is_integer(&instr, "mad.wide", 32)) return true;
  constexpr std::array kOpcodes = {"add", "sub", "mul.lo", "mad.lo", "shl", "and", "or", "xor"};
  return std::ranges::any_of(kOpcodes,
                             [&](const char* opcode) { return is_integer(&instr, opcode, 64); });
}

/// Addresses in the local and constant spaces are 64 bits in PTX, and 32 in machine code.
void drop_unread_upper_halves(Routine& routine) {
  std::vector<uint32_t> work;
  Graph made_from(routine.registers.size());
  for (const Block& block : routine.blocks) {
    for (const Instr& instr : block.code) {
      if (is_integer(&instr, "cvt.u32", 64)) continue;
      const bool passes_on = keeps_halves_apart(instr) && instr.values[0].is_register();
      for (const Value source : instr.sources()) {
        if (!source.is_register() || !source.is_wide()) continue;
        (passes_on ? made_from[instr.values[0].index] : work).push_back(source.index);
      }
    }
  }
  std::vector<bool> upper_read(routine.registers.size());
  while (!work.empty()) {
    const uint32_t reg = work.back();
    work.pop_back();
    if (!upper_read[reg]) work.insert(work.end(), made_from[reg].begin(), made_from[reg].end());
    upper_read[reg] = true;
  }
  for (Block& block : routine.blocks) {
    for (Instr& instr : block.code) {
      const Value result = instr.values[0];
      if (instr.op.results != 1 || !result.is_register() || upper_read[result.index]) continue;
      if (keeps_halves_apart(instr)) charge_words(instr, 1);
      if (is_integer(&instr, "cvt.s64", 32)) charge_words(instr, 0);
    }
  }
}

class KnownHalves {
 public:
  KnownHalves(Routine& routine, const InstrFactory& factory)
      : factory_(factory), definitions_(routine) {}

  void run() {
    definitions_.walk([&](Instr& instr) {
      if (instr.op.kind != OpKind::kAlu) return;
      if (instr.values[0].is_wide()) charge_wide(instr);
      if (repeats_extension(instr)) charge_words(instr, 0);
      // Half-precision operations can read either half of a register, for one lane or both.
      const bool doubles = instr.mnemonic == "pack.b32.b16" && instr.values[1] == instr.values[2];
      if (doubles || instr.mnemonic == "unpack.b32.b16") charge_words(instr, 0);
    });
  }

 private:
  uint64_t shift_of(const Instr& shift) const {
    return factory_.literal_of(shift.values[2]).value_or(0);
  }

  bool upper_is_zero(Value value) const {
    const auto is_small = [&](Value each) {
      return factory_.literal_of(each).value_or(~uint64_t{0}) >> 32 == 0;
    };
    const Instr* instr = definitions_.of(value);
    if (instr == nullptr) return is_small(value);
    return instr->mnemonic == "cvt.u64.u32" ||
           (instr->mnemonic == "shr.u64" && shift_of(*instr) >= 32) ||
           (instr->mnemonic == "and.b64" && is_small(instr->values[2]));
  }

  void charge_wide(Instr& instr) const {
    const auto small =
        std::ranges::count_if(instr.sources(), [&](Value each) { return upper_is_zero(each); });
    if (instr.mnemonic == "cvt.u64.u32") charge_words(instr, 0);
    if (has_opcode(&instr, {"and", "or", "xor"})) {
      const uint64_t upper = factory_.literal_of(instr.values[2]).value_or(0) >> 32;
      if (small > 0 || upper == ~uint32_t{0}) charge_words(instr, 1);
    }
    if (has_opcode(&instr, {"shl", "shr"}) && shift_of(instr) >= 32) {
      charge_words(instr, shift_of(instr) == 32 && instr.mnemonic != "shr.s64" ? 0 : 1);
    }
    if (is_integer(&instr, "mul.lo", 64) && small > 0) {
      instr.op.cost = small == 1 ? alu::Cost{spec::Pipe::kImad, 3, 2, 2}
                                 : alu::Cost{spec::Pipe::kImad, 1, 1, 1};
    }
  }

  /// Whether it only extends or masks what a narrow load gave, which can do that itself.
  bool repeats_extension(const Instr& instr) const {
    const auto is_resize = [](const Instr* each) {
      return has_opcode(each, {"cvt"}) && each->mnemonic.size() <= sizeof "cvt.u32.u16" &&
             each->mnemonic.find('f') == std::string_view::npos && !each->values[0].is_wide();
    };
    const bool masks = has_opcode(&instr, {"and"}) && factory_.literal_of(instr.values[2]) == 0xFFU;
    if (!masks && !is_resize(&instr)) return false;
    const Instr* origin = definitions_.of(instr.values[1]);
    if (is_resize(origin)) origin = definitions_.of(origin->values[1]);
    return origin != nullptr && origin->op.kind == OpKind::kLoad &&
           origin->op.access.element_bytes <= (masks ? 1 : 2);
  }

  const InstrFactory& factory_;
  Definitions definitions_;
};

}  // namespace

void charge_needed_words(Routine& routine, const InstrFactory& factory) {
  KnownHalves(routine, factory).run();
  drop_unread_upper_halves(routine);
}

}  // namespace warpwise::lower
