// Textures and surfaces. A surface access is a global one, to an address that its object gives.
#include "lower/decoders.h"
#include "lower/texture_mode.h"

namespace warpwise::lower {
namespace {

using alu::RegisterClass;
using ptx::Type;

constexpr unsigned kComponents = 4;

TextureMode take_geometry(Modifiers& modifiers) {
  switch (modifiers.require_one_of({"1d", "2d", "3d", "a1d", "a2d", "cube", "acube"})) {
    case 0: return {.coordinates = 1};
    case 1: return {.coordinates = 2};
    case 2: return {.coordinates = 3};
    case 3: return {.coordinates = 1, .layered = 1};
    case 4: return {.coordinates = 2, .layered = 1};
    case 5: return {.coordinates = 3, .cubemap = 1};
    default: return {.coordinates = 3, .layered = 1, .cubemap = 1};
  }
}

Value object_in(Builder& builder, const ptx::Operand& place) {
  if (place.kind != ptx::Operand::Kind::kAddress) builder.malformed("it needs [object, ...]");
  const std::optional<Symbol> symbol = builder.scopes.find(place.name);
  if (!symbol || symbol->kind != Symbol::Kind::kRegisters || place.elements.size() > 1) {
    throw Unsupported{"reference to a texture, sampler or surface; use an object"};
  }
  return builder.source({.kind = ptx::Operand::Kind::kName, .name = place.name}, Type::kB64);
}

/// One element of a list in braces, which may have more, or of a vector or scalar register.
Value element_of(Builder& builder, const ptx::Operand& vector, unsigned index, Type type) {
  if (vector.kind == ptx::Operand::Kind::kVector) {
    if (index >= vector.elements.size()) builder.malformed("a vector has too few elements");
    return builder.source(vector.elements[index], type);
  }
  const bool named = vector.kind == ptx::Operand::Kind::kName;
  const std::optional<Symbol> symbol = named ? builder.scopes.find(vector.name) : std::nullopt;
  const unsigned count = symbol && symbol->kind == Symbol::Kind::kRegisters ? symbol->count : 1;
  if (index >= count) builder.malformed("a vector has too few elements");
  return builder.sources(vector, type, count)[index];
}

/// The layer, if there is one, and the coordinates.
std::vector<Value> position_in(Builder& builder, const ptx::Operand& place, TextureMode mode) {
  if (place.elements.empty()) builder.malformed("it has no coordinates");
  std::vector<Value> words;
  for (unsigned index = 0; index < unsigned{mode.layered} + mode.coordinates; ++index) {
    const bool integer = mode.integer_coordinates || index < mode.layered;
    words.push_back(
        element_of(builder, place.elements[0], index, integer ? Type::kS32 : Type::kF32));
  }
  return words;
}

Instr on_object(Builder& builder, OpKind kind, TextureMode mode, const std::vector<Value>& results,
                Value object, const std::vector<Value>& words) {
  mode.paired = results.size() + 1 + words.size() > kMaxOperands;
  std::vector<Value> sources = {object};
  for (size_t index = 0; index < words.size(); index += mode.paired ? 2 : 1) {
    const Value next = words[std::min(index + 1, words.size() - 1)];
    sources.push_back(mode.paired ? builder.compute("pack.b64.b32", {words[index], next})
                                  : words[index]);
  }
  Instr instr = InstrFactory::make(kind, results, sources);
  instr.op.mode = mode.bits();
  return instr;
}

/// Work that a GPU does within another instruction.
Instr within_another(Instr instr) {
  instr.op.cost.operations = 0;
  return instr;
}

Value level_from_gradients(Builder& builder, TextureMode mode, Value object,
                           std::span<const Value> position) {
  std::vector<Value> words;
  if (mode.cubemap) words.assign(position.end() - mode.coordinates, position.end());
  for (const size_t operand : {size_t{2}, size_t{3}}) {
    for (unsigned axis = 0; axis < mode.coordinates; ++axis) {
      words.push_back(element_of(builder, builder.operand(operand), axis, Type::kF32));
    }
  }
  mode.info = static_cast<uint32_t>(TextureInfo::kLevelOfDetail);
  const Value level = builder.routine.new_register(RegisterClass::kWord);
  builder.emit(
      within_another(on_object(builder, OpKind::kTextureInfo, mode, {level}, object, words)));
  return level;
}

Value packed_offsets(Builder& builder, const ptx::Operand& offsets, unsigned axes) {
  InstrFactory& factory = builder.factory;
  Value packed = element_of(builder, offsets, 0, Type::kS32);
  for (unsigned axis = 1; axis < axes; ++axis) {
    packed = builder.compute("bfi.b32", {element_of(builder, offsets, axis, Type::kS32), packed,
                                         factory.word(uint64_t{4} * axis), factory.word(4)});
  }
  return packed;
}

enum class LevelFrom : uint8_t { kBase, kOperand, kGradients };

void emit_fetch(Builder& builder, TextureMode mode, LevelFrom level,
                const std::vector<Value>& results) {
  const Value object = object_in(builder, builder.operand(1));
  std::vector<Value> words = position_in(builder, builder.operand(1), mode);
  if (level == LevelFrom::kOperand) {
    words.push_back(
        builder.source(builder.operand(2), mode.integer_coordinates ? Type::kS32 : Type::kF32));
  } else if (level == LevelFrom::kGradients) {
    if (mode.integer_coordinates) throw Unsupported{};
    words.push_back(level_from_gradients(builder, mode, object, words));
  }
  mode.has_level = level != LevelFrom::kBase;

  const std::vector<ptx::Operand>& operands = builder.instruction().operands;
  size_t next = 2 + static_cast<size_t>(level);
  if (next < operands.size() && operands[next].kind == ptx::Operand::Kind::kVector) {
    if (mode.cubemap) builder.malformed("a cubemap takes no offsets");
    words.push_back(packed_offsets(builder, operands[next++], mode.coordinates));
    mode.has_offsets = 1;
  }
  if (next < operands.size()) throw Unsupported{"depth comparison in a texture fetch"};

  mode.components = (1U << kComponents) - 1;
  Instr fetch = on_object(builder, OpKind::kTexture, mode, results, object, words);
  fetch.op.access.space = ptx::Space::kGlobal;
  fetch.op.access.read_only = true;
  builder.emit(fetch);
}

/// The destination of "d" or "d|p". No texture is sparse, so p says that the texels are resident.
const ptx::Operand& fetch_destination(Builder& builder) {
  const ptx::Operand& both = builder.operand(0);
  if (both.kind != ptx::Operand::Kind::kPair) return both;
  builder.hold_guard();
  builder.move(builder.result(both.elements[1], Type::kPred),
               builder.factory.literal(RegisterClass::kPredicate, 1));
  return both.elements[0];
}

void emit_half_fetch(Builder& builder, TextureMode mode, LevelFrom level, Type type) {
  const unsigned count = type == Type::kF16 ? kComponents : kComponents / 2;
  const std::vector<Value> to = builder.results(fetch_destination(builder), type, count);
  std::vector<Value> singles(kComponents);
  for (Value& single : singles) single = builder.routine.new_register(RegisterClass::kWord);
  emit_fetch(builder, mode, level, singles);
  for (size_t at = 0; at < count; ++at) {
    builder.emit(within_another(
        type == Type::kF16 ? builder.factory.alu("cvt.rn.f16.f32", {to[at], singles[at]})
                           : builder.factory.alu("cvt.rn.f16x2.f32",
                                                 {to[at], singles[2 * at + 1], singles[2 * at]})));
  }
}

/// The last two modifiers, which may be the same: the types of the result and of the coordinates.
std::pair<Type, Type> take_fetch_types(const Builder& builder, Modifiers& modifiers) {
  const std::vector<std::string_view> all = builder.instruction().modifiers();
  const Type result = modifiers.take_type();
  modifiers.take(all.back());
  const std::optional<Type> coordinates = ptx::type_named(all.back());
  if (coordinates != Type::kS32 && coordinates != Type::kF32) throw Unsupported{};
  return {result, *coordinates};
}

/// Guards `access` with whether its address is inside, and gives the other lanes zeros.
void emit_if_inside(Builder& builder, Instr access, Value inside) {
  for (const Value result : access.results()) {
    builder.emit(within_another(
        builder.factory.move(result, builder.factory.literal(result.register_class, 0))));
  }
  Instr& emitted = builder.emit(access);
  emitted.guard = inside;
  emitted.op.guard_flip = 0;
}

Value query_object(Builder& builder, TextureInfo info, bool surface, Value object) {
  const TextureMode mode{.surface = surface, .info = static_cast<uint8_t>(info)};
  // An object that a guard keeps from being used may be anything.
  const Value value = builder.compute("mov.b32", {builder.factory.word(0)});
  builder.block().code.back().op.cost.operations = 0;
  builder.emit(
      on_object(builder, OpKind::kTextureInfo, mode, {value}, object, {builder.factory.word(0)}));
  return value;
}

/// What every instruction on a surface's texels says.
TextureMode take_surface_mode(Modifiers& modifiers) {
  const bool counts_elements = modifiers.require_one_of({"b", "p"}) == 1;
  TextureMode mode = take_geometry(modifiers);
  if (mode.cubemap) throw Unsupported{};
  mode.surface = mode.integer_coordinates = 1;
  mode.counts_elements = counts_elements;
  mode.info = static_cast<uint32_t>(TextureInfo::kSurfaceAddress);
  mode.boundary = modifiers.require_one_of({"trap", "clamp", "zero"}) & 3U;
  return mode;
}

struct SurfacePlace {
  Value object;
  Value address;
  Value proceeds;  // The lanes that pass the guard and are not dropped for being outside.
};

/// It has `proceeds` only if that is `wanted`, or if lanes can be dropped.
SurfacePlace locate_in_surface(Builder& builder, TextureMode mode, const ptx::Operand& operand,
                               uint32_t bytes, bool wanted) {
  SurfacePlace place{object_in(builder, operand),
                     builder.routine.new_register(RegisterClass::kWide)};
  std::vector<Value> found = {place.address};
  if (wanted || static_cast<Boundary>(mode.boundary) == Boundary::kZero) {
    place.proceeds =
        builder.compute("mov.pred", {builder.factory.literal(RegisterClass::kPredicate, 0)});
    found.push_back(place.proceeds);
  }
  Instr locate = on_object(builder, OpKind::kTextureInfo, mode, found, place.object,
                           position_in(builder, operand, mode));
  locate.op.target = bytes;
  builder.emit(within_another(locate));
  return place;
}

/// For one of several accesses, among which the surface's format chooses.
void emit_if_format(Builder& builder, const Instr& access, const SurfacePlace& place,
                    Value attribute, uint32_t wanted) {
  const Value chosen =
      builder.compute("setp.eq.and.u32", {attribute, builder.factory.word(wanted), place.proceeds});
  builder.block().code.back().op.cost.operations = 0;
  emit_if_inside(builder, access, chosen);
}

void emit_formatted_store(Builder& builder, TextureMode mode, unsigned count) {
  const SurfacePlace place = locate_in_surface(builder, mode, builder.operand(0), 0, true);
  std::vector<Value> components = builder.sources(builder.operand(1), Type::kB32, count);
  components.resize(kComponents, builder.factory.word(0));
  std::vector<Value> words(kComponents);
  for (Value& word : words) word = builder.routine.new_register(RegisterClass::kWord);
  mode.info = static_cast<uint32_t>(TextureInfo::kFormatTexel);
  builder.emit(within_another(
      on_object(builder, OpKind::kTextureInfo, mode, words, place.object, components)));

  const Value texel_bytes = query_object(builder, TextureInfo::kTexelBytes, true, place.object);
  for (const unsigned bytes : {1U, 2U, 4U, 8U, 16U}) {
    std::vector<Value> sources = {place.address};
    sources.insert(sources.end(), words.begin(), words.begin() + divide_up(bytes, 4U));
    Instr store = InstrFactory::make(OpKind::kStore, {}, sources);
    store.op.access = {.space = ptx::Space::kGlobal,
                       .element_bytes = static_cast<uint8_t>(std::min(bytes, 4U)),
                       .elements = static_cast<uint8_t>(sources.size() - 1)};
    emit_if_format(builder, store, place, texel_bytes, bytes);
  }
}

Instr surface_reduction(std::string_view operation, Type type, Value address, Value value) {
  Instr atomic = InstrFactory::make(OpKind::kAtomic, {}, {address, value, value});
  atomic.op.global_rule = alu::atomic_rule(operation, type, ptx::Space::kGlobal);
  if (atomic.op.global_rule == nullptr) throw Unsupported{};
  atomic.op.access = {.space = ptx::Space::kGlobal,
                      .element_bytes = static_cast<uint8_t>(ptx::size_of(type)),
                      .wide_data = value.is_wide(),
                      .strong = true,
                      .skips_l1 = true};
  return atomic;
}

}  // namespace

void decode_texture(Builder& builder, Modifiers& modifiers) {
  TextureMode mode = take_geometry(modifiers);
  if (builder.instruction().opcode() == "tld4") {
    mode.gathers = 1;
    mode.channel = modifiers.require_one_of({"r", "g", "b", "a"}) & 3U;
  }
  const auto level =
      static_cast<LevelFrom>(modifiers.take_one_of({"base", "level", "grad"}).value_or(0));
  const unsigned count = modifiers.take_vector_width();
  const auto [type, coordinates] = take_fetch_types(builder, modifiers);
  modifiers.require_none_left();
  mode.integer_coordinates = coordinates == Type::kS32;
  const bool needs_floats = mode.cubemap || mode.gathers;
  if (count != (type == Type::kF16x2 ? 2 : kComponents) || ptx::size_of(type) > 4 ||
      (needs_floats && mode.integer_coordinates)) {
    throw Unsupported{};
  }
  if (type == Type::kF16 || type == Type::kF16x2)
    return emit_half_fetch(builder, mode, level, type);
  emit_fetch(builder, mode, level, builder.results(fetch_destination(builder), type, kComponents));
}

void decode_texture_query(Builder& builder, Modifiers& modifiers) {
  TextureMode mode{.surface = builder.instruction().opcode() == "suq"};
  const bool has_level = modifiers.take("level");
  mode.info = modifiers.require_one_of({"width", "height", "depth", "array_size",
                                        "num_mipmap_levels", "num_samples", "normalized_coords",
                                        "filter_mode", "addr_mode_0", "addr_mode_1", "addr_mode_2",
                                        "memory_layout", "channel_data_type", "channel_order"}) &
              15U;
  modifiers.require_one_of({"b32"});
  modifiers.require_none_left();
  const Value object = object_in(builder, builder.operand(1));
  const Value level =
      has_level ? builder.source(builder.operand(2), Type::kS32) : builder.factory.word(0);
  builder.emit(on_object(builder, OpKind::kTextureInfo, mode,
                         {builder.result(builder.operand(0), Type::kB32)}, object, {level}));
}

void decode_istypep(Builder& builder, Modifiers& modifiers) {
  const unsigned kind = modifiers.require_one_of({"texref", "surfref", "samplerref"});
  modifiers.require_none_left();
  builder.expect_operands(2);
  const Value object = builder.source(builder.operand(1), Type::kB64);
  const Value zero = builder.factory.word(0);
  // CUDA has no objects that are only samplers.
  const Value exists =
      kind == 2 ? zero : query_object(builder, TextureInfo::kExists, kind == 1, object);
  builder.emit(builder.factory.alu(
      "setp.ne.u32", {builder.result(builder.operand(0), Type::kPred), exists, zero}));
}

void decode_surface(Builder& builder, Modifiers& modifiers) {
  const bool loads = builder.instruction().opcode() == "suld";
  const TextureMode mode = take_surface_mode(modifiers);
  const bool skips_l1 = modifiers.take_one_of({"cg", "cv"}).has_value();
  modifiers.take_one_of({"ca", "cs", "wb", "wt"});
  const unsigned count = modifiers.take_vector_width();
  const Type type = modifiers.take_type();
  modifiers.require_none_left();
  const unsigned bytes = count * ptx::size_of(type);
  if (count > kComponents || ptx::size_of(type) > 8 || type == Type::kPred || bytes > 16) {
    throw Unsupported{};
  }
  if (mode.counts_elements) {
    if (loads || ptx::size_of(type) != 4) throw Unsupported{};
    return emit_formatted_store(builder, mode, count);
  }

  const SurfacePlace place =
      locate_in_surface(builder, mode, builder.operand(loads ? 1 : 0), bytes, false);
  std::vector<Value> sources = {place.address};
  std::vector<Value> results;
  if (loads) {
    results = builder.results(builder.operand(0), type, count);
  } else {
    for (const Value datum : builder.sources(builder.operand(1), type, count)) {
      sources.push_back(datum);
    }
  }
  Instr access = InstrFactory::make(loads ? OpKind::kLoad : OpKind::kStore, results, sources);
  access.op.access = {.space = ptx::Space::kGlobal,
                      .element_bytes = static_cast<uint8_t>(ptx::size_of(type)),
                      .elements = static_cast<uint8_t>(count),
                      .wide_data = ptx::size_of(type) == 8,
                      .skips_l1 = skips_l1 && loads};
  if (place.proceeds) return emit_if_inside(builder, access, place.proceeds);
  builder.emit(access);
}

void decode_surface_reduction(Builder& builder, Modifiers& modifiers) {
  const std::initializer_list<std::string_view> operations = {"add", "min", "max", "and", "or"};
  const TextureMode mode = take_surface_mode(modifiers);
  const std::string_view operation = operations.begin()[modifiers.require_one_of(operations)];
  Type type = modifiers.take_type();
  modifiers.require_none_left();
  builder.expect_operands(2);
  if (ptx::is_float(type)) throw Unsupported{};

  const bool untyped = type == Type::kB32 || type == Type::kB64;
  const bool format_has_sign = untyped && (operation == "min" || operation == "max");
  const Value value = builder.source(builder.operand(1), type);
  const SurfacePlace place =
      locate_in_surface(builder, mode, builder.operand(0), ptx::size_of(type), format_has_sign);
  if (untyped && operation != "and" && operation != "or") {
    type = value.is_wide() ? Type::kU64 : Type::kU32;
  }
  const Instr atomic = surface_reduction(operation, type, place.address, value);
  if (format_has_sign) {
    const Value is_signed = query_object(builder, TextureInfo::kIsSigned, true, place.object);
    const Type with_sign = value.is_wide() ? Type::kS64 : Type::kS32;
    emit_if_format(builder, atomic, place, is_signed, 0);
    emit_if_format(builder, surface_reduction(operation, with_sign, place.address, value), place,
                   is_signed, 1);
  } else if (place.proceeds) {
    emit_if_inside(builder, atomic, place.proceeds);
  } else {
    builder.emit(atomic);
  }
}

}  // namespace warpwise::lower
