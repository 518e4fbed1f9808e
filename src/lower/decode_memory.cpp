// Loads, stores, atomics and fences.
#include "alu/vector_atomic.h"
#include "base/error.h"
#include "lower/decoders.h"

namespace warpwise::lower {
namespace {

using ptx::Space;
using ptx::Type;

constexpr unsigned kMaxAccessBytes = 16;

/// The memory model's modifiers.
struct Ordering {
  bool strong = false;
  bool acquires = false;
  bool releases = false;
  bool block_scope = false;
  bool is_volatile = false;

  explicit Ordering(Modifiers& modifiers) {
    modifiers.take("weak");
    modifiers.take("mmio");
    const bool both = modifiers.take("acq_rel");
    acquires = modifiers.take("acquire") || both;
    releases = modifiers.take("release") || both;
    is_volatile = modifiers.take("volatile");
    strong = modifiers.take("relaxed") || is_volatile || acquires || releases;
    block_scope = modifiers.take_one_of({"cta", "cluster", "gpu", "sys"}) == 0U;
  }
};

/// What an access moves. A .b128 is two 64-bit elements.
struct Shape {
  unsigned count;
  Type type;

  explicit Shape(Modifiers& modifiers)
      : count(modifiers.take_vector_width()), type(modifiers.take_type()) {
    if (type == Type::kB128) {
      type = Type::kB64;
      count *= 2;
    }
    if (type == Type::kPred) throw Unsupported{};
  }

  unsigned element_bytes() const { return ptx::size_of(type); }

  /// Eight narrow elements are more than an operation has operands, so they move as words.
  bool moves_as_words() const { return count == 8 && element_bytes() < 4; }

  Shape as_words() const {
    Shape words = *this;
    words.count = count * element_bytes() / 4;
    words.type = Type::kB32;
    return words;
  }
};

std::vector<Value> join_into_words(Builder& builder, const Shape& shape,
                                   const std::vector<Value>& elements) {
  const uint64_t bits = uint64_t{8} * shape.element_bytes();
  std::vector<Value> words(shape.as_words().count, builder.factory.word(0));
  for (unsigned index = 0; index < shape.count; ++index) {
    Value& word = words[index * bits / 32];
    word =
        builder.compute("bfi.b32", {elements[index], word, builder.factory.word(index * bits % 32),
                                    builder.factory.word(bits)});
  }
  return words;
}

void split_words(Builder& builder, const Shape& shape, const std::vector<Value>& words,
                 const std::vector<Value>& elements) {
  const uint64_t bits = uint64_t{8} * shape.element_bytes();
  const bool is_signed = ptx::is_signed(shape.type);
  for (unsigned index = 0; index < shape.count; ++index) {
    const Value element =
        builder.compute(is_signed ? "bfe.s32" : "bfe.u32",
                        {words[index * bits / 32], builder.factory.word(index * bits % 32),
                         builder.factory.word(bits)});
    builder.move(elements[index],
                 builder.resize(element, elements[index].register_class, is_signed));
  }
}

/// Emits an access between the fences that its ordering needs.
void emit_access(Builder& builder, Instr instr, const Ordering& ordering) {
  Access& access = instr.op.access;
  if (access.bytes() > kMaxAccessBytes) throw Unsupported{};
  access.strong = access.strong || ordering.strong;
  access.skips_l1 = access.skips_l1 || (access.strong && !ordering.block_scope);
  access.is_volatile = ordering.is_volatile;
  const bool near = ordering.block_scope || access.space == Space::kShared;
  if (ordering.releases) {
    emit_fence(builder, near ? Fence::kBlock : Fence::kDevice, {.releases = !ordering.block_scope});
  }
  builder.emit(instr);
  if (ordering.acquires) {
    emit_fence(builder, near ? Fence::kBlock : Fence::kAcquire,
               {.acquires = !ordering.block_scope});
  }
}

Instr make_access(OpKind kind, const Address& address, const Shape& shape,
                  const std::vector<Value>& data) {
  if (data.size() >= kMaxOperands) throw Unsupported{};
  std::vector<Value> sources = {address.base};
  if (kind == OpKind::kStore) sources.insert(sources.end(), data.begin(), data.end());
  Instr instr =
      InstrFactory::make(kind, kind == OpKind::kLoad ? data : std::vector<Value>{}, sources);
  instr.op.access = address.access;
  instr.op.access.element_bytes = static_cast<uint8_t>(shape.element_bytes());
  instr.op.access.elements = static_cast<uint8_t>(shape.count);
  instr.op.access.wide_data = data[0].is_wide();
  instr.op.access.sign_extend = ptx::is_signed(shape.type);
  return instr;
}

/// A kernel's parameter is a constant of the launch, as it is an operand in machine code.
Value parameter_constant(Builder& builder, uint64_t offset, const Shape& shape, Value to) {
  const uint32_t total = builder.context.program.parameter_bytes;
  if (offset > total || offset + shape.element_bytes() > round_up(total, kMaxAccessBytes)) {
    builder.malformed("it reads past the kernel's parameters");
  }
  return builder.factory.constant({Constant::Source::kParameter, to.register_class,
                                   static_cast<uint8_t>(shape.element_bytes()),
                                   ptx::is_signed(shape.type), offset});
}

/// Returns false if the parameter is in memory.
bool load_parameter(Builder& builder, const ptx::Operand& operand, const Shape& shape,
                    const std::vector<Value>& to) {
  if (operand.name.empty()) return false;
  const Symbol symbol = builder.symbol(operand.name);
  const bool words = symbol.kind == Symbol::Kind::kWords;
  if (!words && symbol.space != Space::kParam) return false;
  for (unsigned index = 0; index < shape.count; ++index) {
    const uint64_t offset =
        symbol.address + operand.value + uint64_t{index} * shape.element_bytes();
    const Value value = words ? read_words(builder, symbol, offset, shape.type)
                              : parameter_constant(builder, offset, shape, to[index]);
    builder.move(to[index],
                 builder.resize(value, to[index].register_class, ptx::is_signed(shape.type)));
  }
  return true;
}

/// These can be reduced across the warp first. `simplify` decides whether the address allows it.
bool ptxas_combines(std::string_view operation, Type type) {
  const bool ordered =
      operation == "cas" || operation == "exch" || operation == "inc" || operation == "dec";
  return !ordered && !ptx::is_float(type);
}

/// Shared memory has 32-bit integer atomics, and 64-bit exchanges.
bool loops_in_shared(std::string_view operation, Type type) {
  const bool exchanges = operation == "cas" || operation == "exch";
  return ptx::is_float(type) || (ptx::size_of(type) == 8 && !exchanges);
}

void require_writable(Builder& builder, const Address& address) {
  if (address.access.space == Space::kConst || address.access.space == Space::kParam) {
    builder.malformed("it writes to read-only memory");
  }
}

/// st.async and red.async. Their forms with no mbarrier are for later GPUs.
bool take_completion(Modifiers& modifiers) {
  if (!modifiers.take("async")) return false;
  modifiers.require_one_of({"mbarrier::complete_tx::bytes"});
  return true;
}

/// Joins neighbours, two into each value of the next size, up to 64 bits.
std::vector<Value> pack_elements(Builder& builder, std::vector<Value> values, unsigned bytes) {
  for (; bytes < 8 && values.size() > 1; bytes *= 2) {
    for (size_t index = 0; index < values.size() / 2; ++index) {
      values[index] = builder.compute(bytes == 2 ? "pack.b32.b16" : "pack.b64.b32",
                                      {values[2 * index], values[2 * index + 1]});
    }
    values.resize(values.size() / 2);
  }
  return values;
}

std::vector<Value> unpack_elements(Builder& builder, std::vector<Value> values, size_t count) {
  while (values.size() < count) {
    std::vector<Value> halves;
    for (const Value whole : values) {
      const Value low = builder.routine.new_register(alu::RegisterClass::kWord);
      const Value high = builder.routine.new_register(alu::RegisterClass::kWord);
      builder.emit(builder.factory.alu(whole.is_wide() ? "unpack.b64.b32" : "unpack.b32.b16",
                                       {low, high, whole}));
      halves.insert(halves.end(), {low, high});
    }
    values = std::move(halves);
  }
  return values;
}

/// Sets the rules of an atomic, and says how the hardware performs it. `last` is its last source.
void choose_rules(Builder& builder, Op& op, std::string_view operation, const Shape& shape,
                  Value last) {
  const Type type = shape.type;
  Access& access = op.access;
  access.floating = ptx::is_float(type);
  access.loops_in_shared = loops_in_shared(operation, type);
  if (shape.count > 1 && access.floating) {
    op.global_rule = op.shared_rule =
        alu::vector_atomic_rule(operation, type, access.element_bytes);
  } else if (shape.count == 1 || operation == "cas" || operation == "exch") {
    op.global_rule = alu::atomic_rule(operation, type, Space::kGlobal);
    op.shared_rule = alu::atomic_rule(operation, type, Space::kShared);
  }
  if (op.global_rule == nullptr) throw Unsupported{};
  // An increment that never wraps early is an addition.
  const bool adds_one = operation == "inc" && builder.factory.literal_of(last) == ~0U;
  access.combines = adds_one || ptxas_combines(operation, type);
  access.counts_lanes = operation == "add" && access.space == Space::kShared &&
                        !access.in_cluster && !access.loops_in_shared;
}

}  // namespace

void decode_load(Builder& builder, Modifiers& modifiers) {
  const Ordering ordering(modifiers);
  const Space space = modifiers.take_space();
  const Shape shape(modifiers);
  const bool uncached = modifiers.take("cv");
  const bool skips_l1 = modifiers.take("cg") || uncached;
  modifiers.take_one_of({"ca", "cs", "lu"});
  const bool read_only = modifiers.take("nc");
  drop_cache_hints(modifiers);
  modifiers.require_none_left();

  const Type held = builder.is_wide_register(builder.operand(0)) ? Type::kB64 : shape.type;
  const std::vector<Value> to = builder.results(builder.operand(0), held, shape.count);
  const ptx::Operand& operand = address_operand(builder, 1);
  if (space == Space::kParam && load_parameter(builder, operand, shape, to)) return;

  const Shape moved = shape.moves_as_words() ? shape.as_words() : shape;
  std::vector<Value> data = to;
  if (shape.moves_as_words()) {
    data.resize(moved.count);
    for (Value& word : data) word = builder.routine.new_register(alu::RegisterClass::kWord);
  }
  Instr load = make_access(OpKind::kLoad, resolve(builder, operand, space), moved, data);
  load.op.access.strong = uncached;
  load.op.access.skips_l1 = skips_l1;
  load.op.access.read_only = read_only;
  emit_access(builder, load, ordering);
  if (shape.moves_as_words()) split_words(builder, shape, data, to);
}

void decode_store(Builder& builder, Modifiers& modifiers) {
  const Ordering ordering(modifiers);
  const Space space = modifiers.take_space();
  const Shape shape(modifiers);
  const bool completes = take_completion(modifiers);
  modifiers.take_one_of({"wb", "cg", "cs", "wt"});
  drop_cache_hints(modifiers);
  modifiers.require_none_left();

  const ptx::Operand& operand = address_operand(builder, 0);
  const std::vector<Value> from = builder.sources(builder.operand(1), shape.type, shape.count);
  if (space == Space::kParam && !operand.name.empty()) {
    if (const Symbol symbol = builder.symbol(operand.name); symbol.kind == Symbol::Kind::kWords) {
      for (unsigned index = 0; index < shape.count; ++index) {
        const uint64_t offset = operand.value + uint64_t{index} * shape.element_bytes();
        write_words(builder, symbol, offset, shape.type, from[index]);
      }
      return;
    }
  }
  const Address address = resolve(builder, operand, space);
  require_writable(builder, address);
  emit_access(builder,
              shape.moves_as_words() ? make_access(OpKind::kStore, address, shape.as_words(),
                                                   join_into_words(builder, shape, from))
                                     : make_access(OpKind::kStore, address, shape, from),
              ordering);
  if (completes) {
    emit_completion(builder, address_operand(builder, 2), space,
                    shape.count * shape.element_bytes());
  }
}

void decode_atomic(Builder& builder, Modifiers& modifiers) {
  const std::initializer_list<std::string_view> operations = {"cas", "exch", "add", "inc", "dec",
                                                              "min", "max",  "and", "or",  "xor"};
  const Ordering ordering(modifiers);
  const Space space = modifiers.take_space();
  const std::string_view operation = operations.begin()[modifiers.require_one_of(operations)];
  const Shape shape(modifiers);
  const bool completes = builder.instruction().opcode() == "red" && take_completion(modifiers);
  modifiers.take("noftz");
  drop_cache_hints(modifiers);
  modifiers.require_none_left();

  const unsigned bytes = shape.count * shape.element_bytes();
  const bool plain_halves = shape.type == Type::kB64 && builder.instruction().has("b128");
  if (bytes > kMaxAccessBytes || (shape.count > 1 && !plain_halves && !ptx::is_float(shape.type))) {
    throw Unsupported{};
  }

  const size_t first = builder.instruction().opcode() == "atom" ? 1 : 0;
  const Address address = resolve(builder, address_operand(builder, first), space);
  require_writable(builder, address);
  const auto data_at = [&](size_t index) {
    return pack_elements(builder, builder.sources(builder.operand(index), shape.type, shape.count),
                         shape.element_bytes());
  };
  std::vector<Value> sources = data_at(first + 1);
  std::vector<Value> old(sources.size());
  for (Value& value : old) value = builder.routine.new_register(sources[0].register_class);
  if (operation == "cas") {
    for (const Value value : data_at(first + 2)) sources.push_back(value);
  } else if (sources.size() == 1) {
    sources.push_back(sources[0]);
  }
  sources.insert(sources.begin(), address.base);

  // `simplify` drops a single result that nothing reads.
  const bool returns = first == 1 && builder.operand(0).kind != ptx::Operand::Kind::kSink;
  Instr atomic = InstrFactory::make(
      OpKind::kAtomic, returns || old.size() == 1 ? old : std::vector<Value>{}, sources);
  atomic.op.access = address.access;
  atomic.op.access.elements = static_cast<uint8_t>(old.size());
  atomic.op.access.element_bytes = static_cast<uint8_t>(bytes / old.size());
  atomic.op.access.wide_data = old[0].is_wide();
  atomic.op.access.strong = true;
  choose_rules(builder, atomic.op, operation, shape, sources.back());
  emit_access(builder, atomic, ordering);
  if (completes) emit_completion(builder, address_operand(builder, 2), space, bytes);
  if (!returns) return;
  old = unpack_elements(builder, old, shape.count);
  const std::vector<Value> to = builder.results(builder.operand(0), shape.type, shape.count);
  for (unsigned index = 0; index < shape.count; ++index) builder.move(to[index], old[index]);
}

void emit_fence(Builder& builder, Fence fence, const Access& orders) {
  Op& op = builder.emit(InstrFactory::make(OpKind::kFence)).op;
  op.mode = static_cast<uint32_t>(fence);
  op.access = orders;
  if (fence == Fence::kCluster) op.cost.operations = 0;
}

void decode_fence(Builder& builder, Modifiers& modifiers) {
  modifiers.take_one_of({"sc", "acq_rel"});
  const Access orders{.releases = !modifiers.take("acquire"),
                      .acquires = !modifiers.take("release")};
  if (modifiers.take("mbarrier_init")) return decode_hint(builder, modifiers);
  const bool only_shared =
      modifiers
          .take_one_of({"shared::cta", "shared::cluster", "sync_restrict::shared::cta",
                        "sync_restrict::shared::cluster"})
          .has_value();
  if (modifiers.take("proxy")) {
    if (modifiers.take("alias")) return emit_fence(builder, Fence::kDevice, orders);
    modifiers.require_one_of({"async", "async::generic", "tensormap::generic"});
    // For global memory alone, it takes an H100 no time.
    if (modifiers.take("global")) return decode_hint(builder, modifiers);
    const bool far = modifiers.take_one_of({"cta", "cluster", "gpu", "sys"}).value_or(0) != 0;
    return emit_fence(builder, only_shared ? Fence::kSharedProxy : Fence::kProxy,
                      far && !only_shared ? orders : Access{});
  }
  const unsigned scope = modifiers.require_one_of({"cta", "cluster", "gpu", "gl", "sys"});
  if (scope == 0 || only_shared) return emit_fence(builder, Fence::kBlock, {});
  emit_fence(builder, Fence::kDevice, orders);
}

// Advice to the caches or the profiler. griddepcontrol is here too: a grid starts only when those
// that it depends on have ended.
void decode_hint(Builder& builder, Modifiers& modifiers) {
  modifiers.take_all();
  builder.emit(InstrFactory::make(OpKind::kHint));
}

void decode_createpolicy(Builder& builder, Modifiers& modifiers) {
  modifiers.take_all();
  builder.move(builder.result(builder.operand(0), Type::kB64), builder.factory.wide(0));
}

}  // namespace warpwise::lower
