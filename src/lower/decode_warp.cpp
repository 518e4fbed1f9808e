// Instructions in which threads meet: barriers, shuffles, votes, matches and reductions.
#include "lower/decoders.h"

namespace warpwise::lower {
namespace {

using Kind = ptx::Operand::Kind;
using ptx::Type;

template <typename Enum>
Enum after(Enum first, unsigned steps) {
  return static_cast<Enum>(static_cast<unsigned>(first) + steps);
}

/// `written` is a word, a predicate, or both as "d|p".
void emit_collective(Builder& builder, Collective collective, spec::Pipe pipe,
                     const ptx::Operand& written, Type written_type, std::vector<Value> sources) {
  const ptx::Operand sink;
  const ptx::Operand* value = written_type == Type::kPred ? &sink : &written;
  const ptx::Operand* predicate = written_type == Type::kPred ? &written : &sink;
  if (written.kind == Kind::kPair) {
    value = &written.elements.front();
    predicate = &written.elements.back();
  }
  sources.resize(4, builder.factory.word(0));
  Instr instr = InstrFactory::make(
      OpKind::kCollective,
      {builder.result(*value, Type::kB32), builder.result(*predicate, Type::kPred)}, sources);
  instr.op.mode = static_cast<uint32_t>(collective);
  instr.op.cost.pipe = pipe;
  builder.emit(instr);
}

Value word_operand(Builder& builder, size_t index) {
  return builder.source(builder.operand(index), Type::kB32);
}

/// The forms from before sm_70 have no .sync and no members: they take the lanes that are there.
Value members_operand(Builder& builder, Modifiers& modifiers, size_t index) {
  return modifiers.take("sync") ? word_operand(builder, index)
                                : builder.read_special(Special::kActiveLanes);
}

}  // namespace

void emit_warp_sync(Builder& builder, Value members) {
  emit_collective(builder, Collective::kSync, spec::Pipe::kControl, {}, Type::kB32, {members});
}

void decode_barrier(Builder& builder, Modifiers& modifiers) {
  if (modifiers.take("warp"))
    return emit_warp_sync(builder, members_operand(builder, modifiers, 0));
  if (modifiers.take("cluster")) return decode_cluster_barrier(builder, modifiers);
  modifiers.take("cta");
  const bool aligned = modifiers.take("aligned") || builder.instruction().opcode() == "bar";
  auto barrier = after(Barrier::kSync, modifiers.require_one_of({"sync", "arrive", "red"}));
  const bool reduces = barrier == Barrier::kCount;
  if (reduces) {
    barrier = after(Barrier::kCount, modifiers.require_one_of({"popc", "and", "or"}));
    modifiers.take_type();
  }
  modifiers.require_none_left();
  if (barrier == Barrier::kArrive) builder.expect_operands(2);

  std::vector<Value> results;
  Value predicate = builder.factory.literal(alu::RegisterClass::kPredicate, 0);
  size_t end = builder.instruction().operands.size();
  if (reduces) {
    results = {
        builder.result(builder.operand(0), barrier == Barrier::kCount ? Type::kU32 : Type::kPred)};
    predicate = builder.source(builder.operand(--end), Type::kPred);
  }
  const size_t first = results.size();
  const Value id = word_operand(builder, first);
  const Value threads =
      end > first + 1 ? word_operand(builder, first + 1) : builder.factory.word(0);
  Op& op = builder.emit(InstrFactory::make(OpKind::kBarrier, results, {id, threads, predicate})).op;
  op.mode = static_cast<uint32_t>(barrier);
  op.access.aligned = aligned;
}

void decode_shuffle(Builder& builder, Modifiers& modifiers) {
  const unsigned direction = modifiers.require_one_of({"up", "down", "bfly", "idx"});
  modifiers.require_one_of({"b32"});
  emit_collective(builder, after(Collective::kShuffleUp, direction), spec::Pipe::kLsu,
                  builder.operand(0), Type::kB32,
                  {members_operand(builder, modifiers, 4), word_operand(builder, 1),
                   word_operand(builder, 2), word_operand(builder, 3)});
}

void decode_vote(Builder& builder, Modifiers& modifiers) {
  const Collective vote =
      after(Collective::kVoteAll, modifiers.require_one_of({"all", "any", "uni", "ballot"}));
  modifiers.take_type();
  emit_collective(
      builder, vote, spec::Pipe::kAlu, builder.operand(0),
      vote == Collective::kBallot ? Type::kB32 : Type::kPred,
      {members_operand(builder, modifiers, 2), builder.source(builder.operand(1), Type::kPred)});
}

void decode_match(Builder& builder, Modifiers& modifiers) {
  const Collective match = after(Collective::kMatchAny, modifiers.require_one_of({"any", "all"}));
  const Type type = modifiers.require_one_of({"b32", "b64"}) == 0 ? Type::kB32 : Type::kB64;
  Value low = builder.source(builder.operand(1), type);
  Value high = builder.factory.word(0);
  if (low.is_wide()) {
    const Value whole = low;
    low = builder.routine.new_register(alu::RegisterClass::kWord);
    high = builder.routine.new_register(alu::RegisterClass::kWord);
    builder.emit(builder.factory.alu("unpack.b64.b32", {low, high, whole}));
  }
  emit_collective(builder, match, spec::Pipe::kSfu, builder.operand(0), Type::kB32,
                  {members_operand(builder, modifiers, 2), low, high});
}

void decode_redux(Builder& builder, Modifiers& modifiers) {
  const Type type = modifiers.take_type();
  if (ptx::is_float(type) || ptx::size_of(type) != 4) throw Unsupported{};
  Collective reduction = Collective::kReduceAdd;
  if (const std::optional<unsigned> extreme = modifiers.take_one_of({"min", "max"})) {
    reduction =
        after(ptx::is_signed(type) ? Collective::kReduceMinSigned : Collective::kReduceMinUnsigned,
              *extreme);
  } else if (!modifiers.take("add")) {
    reduction = after(Collective::kReduceAnd, modifiers.require_one_of({"and", "or", "xor"}));
  }
  emit_collective(builder, reduction, spec::Pipe::kSfu, builder.operand(0), Type::kB32,
                  {members_operand(builder, modifiers, 2), word_operand(builder, 1)});
}

void decode_elect(Builder& builder, Modifiers& modifiers) {
  emit_collective(builder, Collective::kElect, spec::Pipe::kAlu, builder.operand(0), Type::kPred,
                  {members_operand(builder, modifiers, 1)});
}

void decode_activemask(Builder& builder, Modifiers& modifiers) {
  modifiers.require_one_of({"b32"});
  const Value lanes = builder.read_special(Special::kActiveLanes);
  builder.move(builder.result(builder.operand(0), Type::kB32), lanes);
}

}  // namespace warpwise::lower
