#include "passes/placement/editing/emitter.h"

#include <utility>

#include "base/error.h"

namespace warpwise::passes::editing {

void Emitter::emit(std::string mnemonic, std::vector<Operand> operands, Guard guard) const {
  add(ptx::Instruction{std::move(mnemonic), std::move(guard), std::move(operands), position_});
}

Operand Emitter::compute(ptx::Type type, std::string mnemonic, std::vector<Operand> sources) const {
  Operand result = new_register(type);
  sources.insert(sources.begin(), result);
  emit(std::move(mnemonic), std::move(sources));
  return result;
}

Operand Emitter::word(std::string mnemonic, std::vector<Operand> sources) const {
  return compute(ptx::Type::kB32, std::move(mnemonic), std::move(sources));
}

Operand Emitter::wide(std::string mnemonic, std::vector<Operand> sources) const {
  return compute(ptx::Type::kB64, std::move(mnemonic), std::move(sources));
}

Operand Emitter::test(std::string mnemonic, std::vector<Operand> sources) const {
  return compute(ptx::Type::kPred, std::move(mnemonic), std::move(sources));
}

Operand Emitter::compare(std::string_view relation, std::string_view type, const Operand& left,
                         const Operand& right, const Guard& also) const {
  if (!also) return test(text("setp.{}.{}", relation, type), {left, right});
  return test(text("setp.{}.and.{}", relation, type), {left, right, *also});
}

Operand Emitter::thread_rank() const {
  const Operand row = word("mad.lo.u32", {read("%tid.z"), read("%ntid.y"), read("%tid.y")});
  return word("mad.lo.u32", {row, read("%ntid.x"), read("%tid.x")});
}

Operand Emitter::thread_count() const {
  const Operand plane = word("mul.lo.u32", {read("%ntid.x"), read("%ntid.y")});
  return word("mul.lo.u32", {plane, read("%ntid.z")});
}

}  // namespace warpwise::passes::editing
