#include "lower/definitions.h"

#include <algorithm>

#include "lower/liveness.h"

namespace warpwise::lower {

Tally::Tally(const Routine& routine)
    : writes(routine.registers.size()), reads(routine.registers.size()) {
  for (const Block& block : routine.blocks) {
    for (const Instr& instr : block.code) {
      instr.for_each_use([&](Value use) {
        if (use.is_register()) ++reads[use.index];
      });
      for (const Value result : instr.results()) {
        if (result.is_register()) writes[result.index] += instr.guard ? 2 : 1;
      }
    }
  }
}

std::vector<bool> steady_registers(const Routine& routine, const Tally& tally) {
  std::vector<bool> steady(routine.registers.size());
  for (size_t reg = 0; reg < steady.size(); ++reg) steady[reg] = tally.writes[reg] == 1;
  remove_live_on_entry(routine, steady);
  return steady;
}

Definitions::Definitions(Routine& routine)
    : routine_(routine),
      tally_(routine),
      steady_(steady_registers(routine, tally_)),
      last_(routine.registers.size()) {}

void Definitions::record(Instr& instr) {
  for (const Value result : instr.results()) {
    if (result.is_register()) last_[result.index] = {&instr, now_};
  }
  ++now_;
}

Instr* Definitions::of(Value value) const {
  if (!value.is_register()) return nullptr;
  const auto [instr, time] = last_[value.index];
  if (instr == nullptr || instr->guard || instr->op.results != 1) return nullptr;
  const bool here = time >= block_start_;
  const auto intact = [&, written = time](Value source) {
    if (source.is_constant()) return true;
    if (!source.is_register()) return false;
    return here ? version(source) < written : steady(source);
  };
  return (here || steady(value)) && std::ranges::all_of(instr->sources(), intact) ? instr : nullptr;
}

Instr* Definitions::nearby(Value value) const {
  return value.is_register() && version(value) >= block_start_ ? of(value) : nullptr;
}

void replace(Instr& instr, Instr with) {
  with.guard = instr.guard;
  with.op.guard_flip = instr.op.guard_flip;
  with.origin = instr.origin;
  instr = with;
}

bool is_integer(const Instr* instr, std::string_view opcode, unsigned bits) {
  if (instr == nullptr || !instr->mnemonic.starts_with(opcode)) return false;
  const std::string_view type = instr->mnemonic.substr(opcode.size());
  return type.size() == 4 && type[0] == '.' && type[1] != 'f' &&
         type.ends_with(bits == 64 ? "64" : "32");
}

bool has_opcode(const Instr* instr, std::initializer_list<std::string_view> opcodes) {
  return instr != nullptr &&
         std::ranges::count(opcodes, instr->mnemonic.substr(0, instr->mnemonic.find('.'))) > 0;
}

void charge_ahead(Instr& instr, unsigned operations) {
  instr.op.cost.operations += operations;
  instr.op.cost.ahead += operations;
}

}  // namespace warpwise::lower
