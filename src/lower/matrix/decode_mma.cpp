// The matrix instructions whose registers have a documented layout.
#include "base/error.h"
#include "lower/address.h"
#include "lower/matrix/decode_matrix.h"
#include "lower/matrix/matrix_forms.h"

namespace warpwise::lower {
namespace {

void take_sync_aligned(Modifiers& modifiers) {
  modifiers.require_one_of({"sync"});
  modifiers.require_one_of({"aligned"});
}

void add_fragment(Builder& builder, size_t operand, Element element, unsigned count,
                  std::vector<Value>& sources) {
  const std::vector<Value> more =
      builder.sources(builder.operand(operand), register_type(element), count);
  sources.insert(sources.end(), more.begin(), more.end());
}

std::vector<Value> sum_results(Builder& builder, const Product& product) {
  return builder.results(builder.operand(0), register_type(product.d),
                         product.sum_operands(product.d));
}

void take_layouts(const Builder& builder, Product& product, Modifiers& modifiers) {
  std::vector<std::string_view> layouts = builder.instruction().modifiers();
  std::erase_if(layouts, [](std::string_view name) { return name != "row" && name != "col"; });
  if (layouts.size() != 2) throw Unsupported{};
  product.a_transposed = layouts[0] == "col";
  product.b_transposed = layouts[1] == "row";
  if ((product.a_transposed || product.b_transposed) && !product.by_quad_pairs()) {
    throw Unsupported{};
  }
  modifiers.take("row");
  modifiers.take("col");
}

/// Whether an operand that must be `no` or `yes` is the second.
bool choice_at(Builder& builder, size_t index, int64_t no, int64_t yes) {
  const ptx::Operand& operand = builder.operand(index);
  const auto value = static_cast<int32_t>(operand.value);
  if (operand.kind != ptx::Operand::Kind::kInteger || (value != no && value != yes)) {
    builder.malformed(text("operand {} must be {} or {}", index + 1, no, yes));
  }
  return value == yes;
}

Product take_group_product(const Builder& builder, Modifiers& modifiers) {
  Product product = take_matrix_shape(builder, modifiers);
  const std::vector<Element> types = take_elements(builder, modifiers);
  if (types.size() != 3) throw Unsupported{};
  product.c = product.d = types[0];
  product.a = types[1];
  product.b = types[2];
  product.sparse = modifiers.take("sp");
  product.by_warpgroup = true;
  take_arithmetic(product, modifiers);
  modifiers.require_none_left();
  require_form(product.sparse ? "wgmma.sp" : "wgmma", product);
  product.m /= kWarpgroupWarps;
  return product;
}

void decode_group_product(Builder& builder, Modifiers& modifiers) {
  Product product = take_group_product(builder, modifiers);
  product.a_in_shared = builder.operand(1).kind != ptx::Operand::Kind::kVector &&
                        (builder.operand(1).kind == ptx::Operand::Kind::kInteger ||
                         builder.is_wide_register(builder.operand(1)));
  std::vector<Value> sources;
  if (product.a_in_shared) {
    sources.push_back(builder.source(builder.operand(1), ptx::Type::kB64));
  } else {
    add_fragment(builder, 1, product.a, product.a_operands(), sources);
  }
  sources.push_back(builder.source(builder.operand(2), ptx::Type::kB64));
  add_fragment(builder, 0, product.c, product.sum_operands(product.c), sources);
  size_t next = 3;
  if (product.sparse) {
    sources.push_back(builder.source(builder.operand(next++), ptx::Type::kB32));
    product.selector = selector_of(builder, product, next++);
  }
  sources.push_back(builder.source(builder.operand(next++), ptx::Type::kPred));
  if (!is_integral(product.a)) {
    product.negates = choice_at(builder, next, 1, -1) != choice_at(builder, next + 1, 1, -1);
    next += 2;
  }
  if (bits_of(product.a) == 16) {
    if (product.a_in_shared) product.a_transposed = choice_at(builder, next++, 0, 1);
    product.b_transposed = choice_at(builder, next++, 0, 1);
  }
  builder.expect_operands(next);
  emit_product(builder, product, sum_results(builder, product), sources);
}

}  // namespace

void decode_mma(Builder& builder, Modifiers& modifiers) {
  take_sync_aligned(modifiers);
  Product product = take_matrix_shape(builder, modifiers);
  const std::vector<Element> types = take_elements(builder, modifiers);
  if (types.size() != 4) throw Unsupported{};
  product.d = types[0];
  product.a = types[1];
  product.b = types[2];
  product.c = types[3];
  product.sparse = modifiers.take_one_of({"sp", "sp::ordered_metadata"}).has_value();
  take_layouts(builder, product, modifiers);
  take_arithmetic(product, modifiers);
  modifiers.require_none_left();
  require_form(product.sparse ? "mma.sp" : "mma", product);

  builder.expect_operands(product.sparse ? 6 : 4);
  std::vector<Value> sources;
  add_fragment(builder, 1, product.a, product.a_operands(), sources);
  add_fragment(builder, 2, product.b, product.b_operands(), sources);
  add_fragment(builder, 3, product.c, product.sum_operands(product.c), sources);
  if (product.sparse) {
    sources.push_back(builder.source(builder.operand(4), ptx::Type::kB32));
    product.selector = selector_of(builder, product, 5);
  }
  emit_product(builder, product, sum_results(builder, product), sources);
}

void decode_wgmma(Builder& builder, Modifiers& modifiers) {
  take_sync_aligned(modifiers);
  if (modifiers.take("mma_async")) return decode_group_product(builder, modifiers);
  // A product reads its registers as it issues, so the fence has nothing to order.
  const bool fences = modifiers.take("fence");
  const bool waits = !fences && modifiers.require_one_of({"commit_group", "wait_group"}) == 1;
  modifiers.require_none_left();
  builder.expect_operands(waits ? 1 : 0);
  Instr instr = InstrFactory::make(fences ? OpKind::kHint : OpKind::kCopyGroup);
  instr.op.cost.pipe = spec::Pipe::kControl;
  instr.op.mode =
      static_cast<uint32_t>(waits ? CopyGroup::kProductWait : CopyGroup::kProductCommit);
  if (waits) {
    const ptx::Operand& pending = builder.operand(0);
    if (pending.kind != ptx::Operand::Kind::kInteger) builder.malformed("it needs a number");
    instr.op.target = static_cast<uint32_t>(pending.value);
  }
  builder.emit(instr);
}

void decode_tile_access(Builder& builder, Modifiers& modifiers) {
  take_sync_aligned(modifiers);
  modifiers.require_one_of({"m8n8"});
  modifiers.require_one_of({"b16"});
  const unsigned count = 1U << modifiers.require_one_of({"x1", "x2", "x4"});
  const bool transposes = modifiers.take("trans");
  const bool shared = modifiers.take_one_of({"shared", "shared::cta"}).has_value();
  modifiers.require_none_left();
  builder.expect_operands(2);

  const bool loads = builder.instruction().opcode() == "ldmatrix";
  const Address address = resolve(builder, address_operand(builder, loads ? 1 : 0),
                                  shared ? ptx::Space::kShared : ptx::Space::kGeneric);
  if (address.access.space != ptx::Space::kShared && address.access.space != ptx::Space::kGeneric) {
    builder.malformed("its address must be in shared memory");
  }
  if (loads) {
    return emit_tile_access(builder, transposes ? MatrixMove::kLoadTransposed : MatrixMove::kLoad,
                            address.base, address.access,
                            builder.results(builder.operand(0), ptx::Type::kB32, count));
  }
  emit_tile_access(builder, transposes ? MatrixMove::kStoreTransposed : MatrixMove::kStore,
                   address.base, address.access,
                   builder.sources(builder.operand(1), ptx::Type::kB32, count));
}

void decode_movmatrix(Builder& builder, Modifiers& modifiers) {
  take_sync_aligned(modifiers);
  for (const std::string_view needed : {"m8n8", "trans", "b16"}) modifiers.require_one_of({needed});
  modifiers.require_none_left();
  builder.expect_operands(2);
  const Value from = builder.source(builder.operand(1), ptx::Type::kB32);
  emit_tile_transpose(builder, builder.result(builder.operand(0), ptx::Type::kB32), from);
}

}  // namespace warpwise::lower
