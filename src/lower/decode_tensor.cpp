// Copies through tensor maps, and the instructions that edit a map.
#include <algorithm>
#include <cstddef>

#include "base/error.h"
#include "lower/address.h"
#include "lower/decoders.h"
#include "lower/tensor_map.h"

namespace warpwise::lower {
namespace {

using ptx::Space;
using ptx::Type;

void refuse_other_modes(Builder& builder) {
  for (const std::string_view modifier : builder.instruction().modifiers()) {
    if (modifier.starts_with("im2col::") || modifier.starts_with("tile::")) {
      throw Unsupported{
          text("the .{} mode of tensor copies, in '{}'. It needs compute capability 10.0", modifier,
               builder.instruction().mnemonic)};
    }
  }
}

std::optional<uint32_t> take_reduction(Modifiers& modifiers) {
  for (uint32_t index = 0; index < kTensorReductions.size(); ++index) {
    if (modifiers.take(kTensorReductions[index])) return index;
  }
  return std::nullopt;
}

/// The way to complete tells a load from a store. Returns which it is.
Bulk take_tensor_action(Modifiers& modifiers) {
  if (modifiers.take("prefetch")) {
    modifiers.require_one_of({"L2"});
    return Bulk::kPrefetch;
  }
  modifiers.require_one_of({"shared::cta", "shared::cluster", "shared"});
  if (modifiers.require_one_of({"mbarrier::complete_tx::bytes", "bulk_group"}) == 0) {
    return Bulk::kLoad;
  }
  return modifiers.take("reduce") ? Bulk::kReduce : Bulk::kStore;
}

std::vector<Value> read_coordinates(Builder& builder, const ptx::Operand& tensor, unsigned rank) {
  if (tensor.elements.size() != 1) builder.malformed("it needs a [map, {coordinates}]");
  const ptx::Operand& list = tensor.elements[0];
  if (rank == 1 && list.kind == ptx::Operand::Kind::kVector && list.elements.size() == 1) {
    return {builder.source(list.elements[0], Type::kS32)};
  }
  return builder.sources(list, Type::kS32, rank);
}

Value pack_filter_offsets(Builder& builder, const ptx::Operand& list, unsigned rank) {
  InstrFactory& factory = builder.factory;
  const unsigned bits = pixel_field_bits(rank);
  const std::vector<Value> offsets = builder.sources(list, Type::kU16, rank - 2);
  Value packed = offsets[0];
  for (unsigned index = 1; index < offsets.size(); ++index) {
    packed = builder.compute("bfi.b32", {offsets[index], packed,
                                         factory.word(uint64_t{index} * bits), factory.word(bits)});
  }
  return packed;
}

Instr& emit_tensor_copy(Builder& builder, Bulk action, const std::vector<Value>& sources) {
  Instr& copy = builder.emit(InstrFactory::make(OpKind::kTensorCopy, {}, sources));
  copy.op.mode = static_cast<uint32_t>(action);
  return copy;
}

/// A member of TensorMap, by its name in tensormap.replace.
struct MapField {
  std::string_view name;
  size_t offset;
  uint8_t bytes;
  unsigned count = 0;  // Of an array, which takes an ordinal.
};

constexpr auto kMapFields = std::to_array<MapField>({
    {"global_address", offsetof(TensorMap, address), 8},
    {"rank", offsetof(TensorMap, last_dimension), 4},
    {"box_dim", offsetof(TensorMap, box), 4, kMaxTensorRank},
    {"global_dim", offsetof(TensorMap, last_index), 4, kMaxTensorRank},
    {"global_stride", offsetof(TensorMap, strides), 8, kMaxTensorRank - 1},
    {"element_stride", offsetof(TensorMap, steps), 4, kMaxTensorRank},
    {"elemtype", offsetof(TensorMap, type), 1},
    {"interleave_layout", offsetof(TensorMap, interleave), 1},
    {"swizzle_mode", offsetof(TensorMap, swizzle), 1},
    {"fill_mode", offsetof(TensorMap, fill), 1},
});

void emit_map_access(Builder& builder, Instr instr, Space space, size_t offset, uint8_t bytes) {
  instr.op.access = {.displacement = static_cast<int32_t>(offset),
                     .space = space,
                     .element_bytes = bytes,
                     .wide_data = bytes == 8};
  builder.emit(instr);
}

/// The encoding is our own, so replacing a field is one store.
void decode_map_replace(Builder& builder, Modifiers& modifiers) {
  const auto* field = std::ranges::find_if(
      kMapFields, [&](const MapField& candidate) { return modifiers.take(candidate.name); });
  if (field == kMapFields.end()) throw Unsupported{};
  const Space space = modifiers.take_space();
  if (space != Space::kGeneric && space != Space::kGlobal && space != Space::kShared) {
    throw Unsupported{};
  }
  modifiers.require_one_of({"tile"});
  modifiers.require_one_of({"b1024"});
  modifiers.require_one_of({field->bytes == 8 ? "b64" : "b32"});
  modifiers.require_none_left();
  builder.expect_operands(field->count > 0 ? 3 : 2);

  size_t offset = field->offset;
  if (field->count > 0) {
    const ptx::Operand& ordinal = builder.operand(1);
    if (ordinal.kind != ptx::Operand::Kind::kInteger || ordinal.value >= kMaxTensorRank) {
      builder.malformed(text("its ordinal must be a number below {}", kMaxTensorRank));
    }
    if (ordinal.value >= field->count)
      return;  // ptxas accepts a fifth stride, which nothing reads.
    offset += ordinal.value * field->bytes;
  }
  Value value = builder.source(builder.operand(field->count > 0 ? 2 : 1),
                               field->bytes == 8 ? Type::kB64 : Type::kB32);
  if (field->name == "global_dim") {
    value = builder.compute("sub.s32", {value, builder.factory.word(1)});
  }
  const Value map = flat_address(builder, address_operand(builder, 0), space);
  emit_map_access(builder, InstrFactory::make(OpKind::kStore, {}, {map, value}), space, offset,
                  field->bytes);
}

/// The warp meets, and each lane carries one word from shared to global memory.
void decode_map_publish(Builder& builder, Modifiers& modifiers) {
  for (const std::string_view needed :
       {"global", "shared::cta", "tensormap::generic", "release", "sync", "aligned"}) {
    modifiers.require_one_of({needed});
  }
  const bool block_scope = modifiers.require_one_of({"cta", "cluster", "gpu", "sys"}) == 0;
  modifiers.require_none_left();
  builder.expect_operands(3);
  if (builder.operand(2).value != sizeof(TensorMap)) builder.malformed("its size must be 128");

  const Value lane = builder.read_special(Special::kLane);
  const Value four = builder.factory.word(4);
  const Value to = builder.compute(
      "mad.wide.u32",
      {lane, four, flat_address(builder, address_operand(builder, 0), Space::kGlobal)});
  const Value from = builder.compute(
      "mad.lo.u32",
      {lane, four, flat_address(builder, address_operand(builder, 1), Space::kShared)});
  const Value word = builder.routine.new_register(alu::RegisterClass::kWord);
  emit_warp_sync(builder, builder.factory.word(kAllLanes));
  emit_map_access(builder, InstrFactory::make(OpKind::kLoad, {word}, {from}), Space::kShared, 0, 4);
  emit_map_access(builder, InstrFactory::make(OpKind::kStore, {}, {to, word}), Space::kGlobal, 0,
                  4);
  emit_fence(builder, block_scope ? Fence::kBlock : Fence::kDevice, {.releases = !block_scope});
}

}  // namespace

void decode_tensor_copy(Builder& builder, Modifiers& modifiers) {
  refuse_other_modes(builder);
  const Bulk action = take_tensor_action(modifiers);
  const std::optional<uint32_t> reduction = action == Bulk::kReduce ? take_reduction(modifiers) : 0;
  if (!reduction) throw Unsupported{};
  const unsigned rank = 1 + modifiers.require_one_of({"1d", "2d", "3d", "4d", "5d"});
  modifiers.require_one_of({"global"});
  const bool writes = action == Bulk::kStore || action == Bulk::kReduce;
  const bool im2col =
      !modifiers.take("tile") && modifiers.take(writes ? "im2col_no_offs" : "im2col");
  if (im2col && rank < 3) builder.malformed("im2col mode needs at least three dimensions");
  const unsigned policies = modifiers.take("L2::cache_hint") ? 1 : 0;
  const bool loads = action == Bulk::kLoad;
  const bool multicast = loads && modifiers.take("multicast::cluster");
  modifiers.require_none_left();

  const bool prefetches = action == Bulk::kPrefetch;
  size_t next = loads ? 3 : prefetches ? 1 : 2;
  const ptx::Operand* const offsets = im2col && !writes ? &builder.operand(next++) : nullptr;
  const ptx::Operand* const mask = multicast ? &builder.operand(next++) : nullptr;
  builder.expect_operands(next + policies);
  const ptx::Operand& tensor = address_operand(builder, loads ? 1 : 0);
  const Value none = builder.factory.word(0);
  std::vector<Value> sources = {
      flat_address(builder, tensor, Space::kGeneric),
      prefetches ? none
                 : flat_address(builder, address_operand(builder, loads ? 0 : 1), Space::kShared),
      loads ? bulk_barrier(builder, address_operand(builder, 2), mask) : none};
  for (const Value coordinate : read_coordinates(builder, tensor, rank)) {
    sources.push_back(coordinate);
  }
  if (im2col) {
    const Value packed = offsets != nullptr ? pack_filter_offsets(builder, *offsets, rank) : none;
    sources[kFirstCoordinate] =
        builder.compute("pack.b64.b32", {sources[kFirstCoordinate], packed});
  }
  Op& op = emit_tensor_copy(builder, action, sources).op;
  op.target = *reduction | (im2col ? kIm2colCopy : 0);
  op.access.multicast = multicast;
  op.access.in_cluster = builder.instruction().has("shared::cluster");
}

void decode_prefetch(Builder& builder, Modifiers& modifiers) {
  if (!modifiers.take("tensormap")) return decode_hint(builder, modifiers);
  const Space space = modifiers.take_space();
  modifiers.require_none_left();
  builder.expect_operands(1);
  const Value none = builder.factory.word(0);
  emit_tensor_copy(builder, Bulk::kPrefetch,
                   {flat_address(builder, address_operand(builder, 0), space), none, none});
}

void decode_tensormap(Builder& builder, Modifiers& modifiers) {
  if (modifiers.take("replace")) return decode_map_replace(builder, modifiers);
  modifiers.require_one_of({"cp_fenceproxy"});
  decode_map_publish(builder, modifiers);
}

}  // namespace warpwise::lower
