#include "passes/placement/editing/checked_access.h"

#include <algorithm>

#include "base/error.h"
#include "passes/placement/editing/probe_log.h"

namespace warpwise::passes::editing {
namespace {

using ptx::Space;

Operand address_of(const ptx::Variable& variable, Space space, const Emitter& out) {
  if (space != Space::kGeneric) return out.wide("mov.u64", {named(variable.name)});
  return out.wide(text("cvta.{}.u64", ptx::name_of(variable.space)), {named(variable.name)});
}

}  // namespace

Operand CheckedAccess::base_of(const Region& region, Space space, const Emitter& out) {
  const bool is_own = region.space() != Space::kGlobal || (region.variable && !has_extent(region));
  return is_own ? address_of(*region.variable, space, out)
                : editor_.parameter(base_word(*region.array));
}

Operand CheckedAccess::offset_in(const Region& region, const Operand& address, Space space,
                                 const Emitter& out) {
  const ptx::Variable* variable = declaration_in(kernel_, address.name);
  Operand value = named(address.name);
  if (variable == nullptr) {
    value = out.wide("mov.b64", {integer(0)});
  } else if (variable->space != Space::kReg) {
    value = address_of(*variable, space, out);
  } else if (register_bytes(value, kernel_.graph) == 4) {
    value = out.wide("cvt.u64.u32", {value});
  }
  Operand offset = out.wide("sub.s64", {value, base_of(region, space, out)});
  if (address.value != 0) {
    offset = out.wide("add.s64", {offset, integer(static_cast<int64_t>(address.value))});
  }
  if (space == Space::kGeneric || space == Space::kGlobal) return offset;
  return out.wide("and.b64", {offset, integer(0xFFFFFFFF)});
}

Operand CheckedAccess::limit_of(const Region& region, uint32_t bytes) {
  const auto [place, is_new] = limits_.try_emplace({region, bytes});
  if (!is_new) return place->second;
  const int64_t overhang = int64_t{std::max(bytes, 1U)} - 1;
  const Emitter out = editor_.entry();
  Operand size;
  if (has_extent(region) || region.variable == nullptr) {
    size = editor_.parameter(bytes_word(*region.array));
  } else if (region.space() == Space::kShared && region.variable->size() == 0) {
    size = out.wide("cvt.u64.u32", {out.read("%dynamic_smem_size")});
  } else {
    size = out.wide("mov.b64", {integer(static_cast<int64_t>(region.variable->size()))});
  }
  return place->second =
             out.wide("max.s64", {out.wide("sub.s64", {size, integer(overhang)}), integer(0)});
}

void CheckedAccess::perform(const ptx::Instruction& access, std::span<const Region> regions,
                            const Emitter& out) {
  const AccessShape shape(access);
  const Space space = space_in(access);
  const Operand& written = address_in(access);
  const bool has_result = &written != access.operands.data();

  // All checks come first, since the result may be the register that holds the address.
  std::vector<ptx::Instruction> accesses;
  for (const Region& region : regions) {
    if (region.array && !has_result) continue;
    const Operand offset = offset_in(region, written, space, out);
    const Operand base = has_extent(region) ? editor_.parameter(base_word(*region.array))
                                            : base_of(region, space, out);
    const Operand address = out.wide("add.s64", {base, offset});
    Operand safe = out.compare("lt", "u64", offset, limit_of(region, shape.bytes()), access.guard);
    if (shape.bytes() > 1) {
      const Operand low = out.word("cvt.u32.u64", {address});
      const Operand rest = out.word("and.b32", {low, integer(shape.bytes() - 1)});
      safe = out.compare("eq", "u32", rest, integer(0), safe);
    }

    ptx::Instruction& checked = accesses.emplace_back(access);
    checked.guard = safe;
    checked.operands[has_result ? 1 : 0] = address_at(address);
    if (!region.array) continue;
    const bool is_global = has_extent(region) || region.space() == Space::kGlobal;
    checked.mnemonic = is_global ? "ld.global.nc" : space == Space::kConst ? "ld.const" : "ld";
    checked.mnemonic += shape.suffix();
    checked.operands.resize(2);
  }
  // An atomic that really runs may read the register of its result.
  const bool is_real_atomic = access.opcode() == "atom" && !regions.empty() && !regions[0].array;
  if (has_result && !is_real_atomic) zero_results(access, out);
  for (ptx::Instruction& checked : accesses) out.add(std::move(checked));
}

void CheckedAccess::zero_results(const ptx::Instruction& instruction, const Emitter& out) const {
  const Operand zero = integer(0);
  if (instruction.operands[0].kind == Kind::kAddress) return;
  for (const Operand& result : scalars_of(instruction.operands[0], kernel_.graph)) {
    const uint32_t bytes = register_bytes(result, kernel_.graph);
    if (bytes == 0) continue;
    if (kernel_.graph.find_variable(result.name)->type == ptx::Type::kPred) {
      out.emit("mov.pred", {result, zero}, instruction.guard);
    } else if (bytes == 1) {
      out.emit("cvt.u8.u32", {result, out.word("mov.b32", {zero})}, instruction.guard);
    } else if (bytes == 16) {
      const Operand half = out.wide("mov.b64", {zero});
      out.emit("mov.b128", {result, vector_of({half, half})}, instruction.guard);
    } else {
      out.emit(text("mov.b{}", bytes * 8), {result, zero}, instruction.guard);
    }
  }
}

}  // namespace warpwise::passes::editing
