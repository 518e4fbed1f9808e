// Branches, and the ways in which a thread stops.
#include "base/error.h"
#include "lower/decoders.h"

namespace warpwise::lower {
namespace {

uint32_t block_of(Builder& builder, std::string_view label) {
  const Symbol symbol = builder.symbol(label);
  if (symbol.kind != Symbol::Kind::kLabel) builder.malformed(text("'{}' is not a label", label));
  return static_cast<uint32_t>(symbol.address);
}

}  // namespace

void emit_terminator(Builder& builder, const Instr& instr) {
  builder.emit(instr);
  if (!builder.guarded()) builder.switch_to(builder.new_block(), false);
}

void emit_unsupported(Builder& builder, std::string what) {
  std::vector<std::string>& messages = builder.context.program.messages;
  Instr instr = InstrFactory::make(OpKind::kUnsupported);
  instr.op.target = static_cast<uint32_t>(messages.size());
  messages.push_back(std::move(what));
  emit_terminator(builder, instr);
}

void decode_branch(Builder& builder, Modifiers& modifiers) {
  modifiers.take("uni");
  modifiers.require_none_left();
  builder.expect_operands(1);
  const uint32_t target = block_of(builder, builder.operand(0).name);
  builder.emit(InstrFactory::make(OpKind::kBranch)).op.target = target;
  builder.switch_to(builder.new_block(), builder.guarded());
}

void decode_switch(Builder& builder, Modifiers& modifiers) {
  modifiers.require_one_of({"idx"});
  modifiers.take("uni");
  modifiers.require_none_left();
  builder.expect_operands(2);
  const Symbol list = builder.symbol(builder.operand(1).name);
  if (list.kind != Symbol::Kind::kTargets || list.targets->calls) {
    builder.malformed("it needs a .branchtargets list");
  }
  const Value index = builder.source(builder.operand(0), ptx::Type::kU32);
  builder.emit(InstrFactory::make(OpKind::kSwitch, {}, {index}));
  for (const std::string& label : list.targets->targets) {
    builder.block().cases.push_back(block_of(builder, label));
  }
  builder.switch_to(builder.new_block(), builder.guarded());
}

void decode_exit(Builder& builder, Modifiers& modifiers) {
  modifiers.require_none_left();
  emit_terminator(builder, InstrFactory::make(OpKind::kExit));
}

void decode_trap(Builder& builder, Modifiers& modifiers) {
  modifiers.require_none_left();
  emit_terminator(builder, InstrFactory::make(OpKind::kTrap));
}

void decode_sleep(Builder& builder, Modifiers& modifiers) {
  modifiers.require_one_of({"u32"});
  const Value nanoseconds = builder.source(builder.operand(0), ptx::Type::kU32);
  builder.emit(InstrFactory::make(OpKind::kSleep, {}, {nanoseconds}));
}

}  // namespace warpwise::lower
