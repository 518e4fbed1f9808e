#include "lower/fuse_operations.h"

#include "lower/definitions.h"

namespace warpwise::lower {
namespace {

/// IMAD.WIDE, the usual way to index an array, and IMAD or LEA.
void fuse_multiply_add(Instr& add, const Definitions& definitions, InstrFactory& factory) {
  const bool wide = is_integer(&add, "add", 64);
  if (!wide && !(factory.machine().optimised && is_integer(&add, "add", 32))) return;
  for (const unsigned side : {2U, 1U}) {
    const Instr* product = definitions.of(add.values[side]);
    if (product == nullptr) continue;
    Value factor = product->values[2];
    std::string_view fused = "mad.lo.s32";
    if (wide) {
      if (!is_integer(product, "mul.wide", 32)) continue;
      fused = product->mnemonic == "mul.wide.s32" ? "mad.wide.s32" : "mad.wide.u32";
    } else if (is_integer(product, "shl", 32) && factory.literal_of(factor).value_or(32) < 32) {
      factor = factory.word(uint64_t{1} << factory.literal_of(factor).value_or(0));
    } else if (!is_integer(product, "mul.lo", 32) || definitions.reads(add.values[side]) > 1) {
      continue;
    }
    return replace(
        add, factory.alu(fused, {add.values[0], product->values[1], factor, add.values[3 - side]}));
  }
}

void fuse_negations(Instr& instr, const Definitions& definitions) {
  const auto strip_negation = [&](Value& predicate) {
    const Instr* negation = definitions.of(predicate);
    if (negation == nullptr || negation->mnemonic != "not.pred") return false;
    predicate = negation->values[1];
    return true;
  };
  if (strip_negation(instr.guard)) instr.op.guard_flip = ~instr.op.guard_flip;
  if (instr.mnemonic.starts_with("selp.") && strip_negation(instr.values[3])) {
    std::swap(instr.values[1], instr.values[2]);
  }
}

/// NVVM writes a negation as an exclusive or with true, and a copy as one with false.
void simplify_exclusive_or(Instr& instr, InstrFactory& factory) {
  if (instr.mnemonic != "xor.pred") return;
  if (const std::optional<uint64_t> bits = factory.literal_of(instr.values[2])) {
    replace(instr,
            factory.alu(*bits != 0 ? "not.pred" : "mov.pred", {instr.values[0], instr.values[1]}));
  }
}

/// Inline PTX can return a wait's predicate only as a number, which its caller then compares.
void recover_wait_predicate(Instr& instr, const Definitions& definitions, InstrFactory& factory) {
  const bool equal = instr.mnemonic.starts_with("setp.eq.");
  if ((!equal && !instr.mnemonic.starts_with("setp.ne.")) || instr.op.results != 1 ||
      instr.op.sources != 2 || factory.literal_of(instr.values[2]) != 0U) {
    return;
  }
  const Instr* select = definitions.of(instr.values[1]);
  if (!has_opcode(select, {"selp"}) || factory.literal_of(select->values[1]) != 1U ||
      factory.literal_of(select->values[2]) != 0U) {
    return;
  }
  const Instr* wait = definitions.of(select->values[3]);
  if (wait == nullptr || wait->op.kind != OpKind::kMbarrier) return;
  replace(instr, factory.alu(equal ? "not.pred" : "mov.pred", {instr.values[0], wait->values[0]}));
}

}  // namespace

void fuse_operations(Routine& routine, InstrFactory& factory) {
  Definitions definitions(routine);
  definitions.walk([&](Instr& instr) {
    simplify_exclusive_or(instr, factory);
    if (factory.machine().optimised) recover_wait_predicate(instr, definitions, factory);
    fuse_negations(instr, definitions);
    fuse_multiply_add(instr, definitions, factory);
  });
}

}  // namespace warpwise::lower
