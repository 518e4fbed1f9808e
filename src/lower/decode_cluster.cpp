// The addresses and the barrier of a thread-block cluster.
#include "lower/decoders.h"

namespace warpwise::lower {
namespace {

using alu::RegisterClass;
using ptx::Space;
using ptx::Type;

/// Of an address that is generic or .shared::cluster. Either has the rank in the same byte.
Type take_address_type(Modifiers& modifiers) {
  modifiers.take("shared::cluster");
  const Type type = modifiers.require_one_of({"u32", "u64"}) == 0 ? Type::kU32 : Type::kU64;
  modifiers.require_none_left();
  return type;
}

}  // namespace

void decode_mapa(Builder& builder, Modifiers& modifiers) {
  const Type type = take_address_type(modifiers);
  builder.expect_operands(3);
  InstrFactory& factory = builder.factory;
  const Value from = builder.source(builder.operand(1), type);
  const Value rank = builder.source(builder.operand(2), Type::kU32);
  const Value to = builder.result(builder.operand(0), type);
  constexpr uint32_t kRankIntoTopByte = 0x4210;
  const Value low = builder.compute("prmt.b32", {builder.resize(from, RegisterClass::kWord), rank,
                                                 factory.word(kRankIntoTopByte)});
  if (type == Type::kU32) return builder.move(to, low);
  const Value unused = builder.routine.new_register(RegisterClass::kWord);
  const Value high = builder.routine.new_register(RegisterClass::kWord);
  builder.emit(factory.alu("unpack.b64.b32", {unused, high, from}));
  builder.emit(factory.alu("pack.b64.b32", {to, low, high}));
}

void decode_getctarank(Builder& builder, Modifiers& modifiers) {
  const Type type = take_address_type(modifiers);
  builder.expect_operands(2);
  const Value low = builder.resize(builder.source(builder.operand(1), type), RegisterClass::kWord);
  builder.emit(builder.factory.alu("shr.u32", {builder.result(builder.operand(0), Type::kU32), low,
                                               builder.factory.word(kRankShift)}));
}

void decode_cluster_barrier(Builder& builder, Modifiers& modifiers) {
  const auto action = static_cast<ClusterBarrier>(modifiers.require_one_of({"arrive", "wait"}));
  const bool arrives = action == ClusterBarrier::kArrive;
  const bool relaxed = arrives && modifiers.take("relaxed");
  if (!relaxed) modifiers.take(arrives ? "release" : "acquire");
  modifiers.take("aligned");
  modifiers.require_none_left();
  builder.expect_operands(0);
  builder.context.program.has_cluster_barrier = true;
  if (arrives && !relaxed) emit_fence(builder, Fence::kCluster, {.releases = true});
  builder.emit(InstrFactory::make(OpKind::kClusterBarrier)).op.mode = static_cast<uint32_t>(action);
  if (!arrives) emit_fence(builder, Fence::kCluster, {.acquires = true});
}

Value bulk_barrier(Builder& builder, const ptx::Operand& barrier, const ptx::Operand* mask) {
  const Value address = flat_address(builder, barrier, Space::kShared);
  if (mask == nullptr) return address;
  return builder.compute("pack.b64.b32", {address, builder.source(*mask, Type::kB16)});
}

// One thread's messages to a block arrive in order, so the report can travel behind the data.
void emit_completion(Builder& builder, const ptx::Operand& barrier, Space space, uint32_t bytes) {
  const Address address = resolve(builder, barrier, space);
  Op& op = builder
               .emit(InstrFactory::make(OpKind::kMbarrier, {},
                                        {address.base, builder.factory.word(bytes)}))
               .op;
  op.mode = static_cast<uint32_t>(Mbarrier::kComplete);
  op.access = address.access;
  op.access.element_bytes = sizeof(uint64_t);
  op.cost.operations = 0;
}

}  // namespace warpwise::lower
