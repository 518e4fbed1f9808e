#include "lower/matrix/matrix_forms.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "alu/mnemonic.h"
#include "base/error.h"

namespace warpwise::lower {
namespace {

constexpr auto kMatrixForms = std::to_array<MatrixForm>({
    {"wmma", "m16n16k16 m8n32k16 m32n8k16", "f16", "f16 f32"},
    {"wmma", "m16n16k16 m8n32k16 m32n8k16", "bf16", "f32"},
    {"wmma", "m16n16k8", "tf32", "f32"},
    {"wmma", "m8n8k4", "f64", "f64"},
    {"wmma", "m16n16k16 m8n32k16 m32n8k16", "s8 u8", "s32"},
    {"wmma", "m8n8k32", "s4 u4", "s32"},
    {"wmma", "m8n8k128", "b1", "s32"},

    {"mma", "m8n8k4 m16n8k8 m16n8k16", "f16", "f16 f32"},
    {"mma", "m16n8k8 m16n8k16", "bf16", "f32"},
    {"mma", "m16n8k4 m16n8k8", "tf32", "f32"},
    {"mma", "m16n8k16 m16n8k32", "e4m3 e5m2", "f16 f32"},
    {"mma", "m8n8k4 m16n8k4 m16n8k8 m16n8k16", "f64", "f64"},
    {"mma", "m8n8k16 m16n8k16 m16n8k32", "s8 u8", "s32"},
    {"mma", "m8n8k32 m16n8k32 m16n8k64", "s4 u4", "s32"},
    {"mma", "m8n8k128 m16n8k128 m16n8k256", "b1", "s32"},

    {"mma.sp", "m16n8k16 m16n8k32", "f16", "f16 f32"},
    {"mma.sp", "m16n8k16 m16n8k32", "bf16", "f32"},
    {"mma.sp", "m16n8k8 m16n8k16", "tf32", "f32"},
    {"mma.sp", "m16n8k64", "e4m3 e5m2", "f32"},
    {"mma.sp", "m16n8k32 m16n8k64", "s8 u8", "s32"},
    {"mma.sp", "m16n8k64 m16n8k128", "s4 u4", "s32"},

    {"wgmma", "m64nNk16", "f16", "f16 f32"},
    {"wgmma", "m64nNk16", "bf16", "f32"},
    {"wgmma", "m64nNk8", "tf32", "f32"},
    {"wgmma", "m64nNk32", "e4m3 e5m2", "f16 f32"},
    {"wgmma", "m64nNk32", "s8 u8", "s32"},
    {"wgmma", "m64nNk256", "b1", "s32"},

    {"wgmma.sp", "m64nNk32", "f16", "f16 f32"},
    {"wgmma.sp", "m64nNk32", "bf16", "f32"},
    {"wgmma.sp", "m64nNk16", "tf32", "f32"},
    {"wgmma.sp", "m64nNk64", "e4m3 e5m2", "f16 f32"},
    {"wgmma.sp", "m64nNk64", "s8 u8", "s32"},
});

/// In the order of Element.
constexpr auto kElementNames = std::to_array<std::string_view>(
    {"f16", "bf16", "tf32", "e4m3", "e5m2", "f32", "f64", "s8", "u8", "s4", "u4", "b1", "s32"});

bool lists(std::string_view list, std::string_view item) {
  while (!list.empty()) {
    if (alu::take_item(list, ' ') == item) return true;
  }
  return false;
}

bool lists(std::string_view list, Element element) {
  return lists(list, kElementNames[static_cast<size_t>(element)]);
}

bool has_shape(const MatrixForm& form, const Product& product) {
  constexpr unsigned kWidest = 256;
  const bool may_be_any = product.n != 0 && product.n % kTileLines == 0 && product.n <= kWidest;
  return lists(form.shapes, text("m{}n{}k{}", product.m, product.n, product.k)) ||
         (may_be_any && lists(form.shapes, text("m{}nNk{}", product.m, product.k)));
}

bool take_dimension(std::string_view& name, char letter, uint16_t& size) {
  if (!name.starts_with(letter)) return false;
  const auto [end, error] = std::from_chars(name.data() + 1, name.data() + name.size(), size);
  name.remove_prefix(static_cast<size_t>(end - name.data()));
  return error == std::errc();
}

/// A machine instruction of a warp does at most 16 rows, 8 columns and two tiles along K.
uint8_t machine_instructions(const Product& product) {
  if (product.by_warpgroup || product.by_quad_pairs()) return 1;
  return static_cast<uint8_t>(divide_up(product.row_tiles() * product.column_tiles(), 2U));
}

}  // namespace

std::span<const MatrixForm> matrix_forms() { return kMatrixForms; }

Product take_matrix_shape(const Builder& builder, Modifiers& modifiers) {
  for (const std::string_view name : builder.instruction().modifiers()) {
    Product product;
    std::string_view rest = name;
    if (take_dimension(rest, 'm', product.m) && take_dimension(rest, 'n', product.n) &&
        take_dimension(rest, 'k', product.k) && rest.empty()) {
      modifiers.take(name);
      return product;
    }
  }
  throw Unsupported{};
}

std::vector<Element> take_elements(const Builder& builder, Modifiers& modifiers) {
  std::vector<Element> elements;
  for (const std::string_view name : builder.instruction().modifiers()) {
    const auto* found = std::ranges::find(kElementNames, name);
    if (found == kElementNames.end()) continue;
    elements.push_back(static_cast<Element>(found - kElementNames.begin()));
    modifiers.take(name);
  }
  return elements;
}

void take_arithmetic(Product& product, Modifiers& modifiers) {
  if (product.a == Element::kB1) {
    product.xors = modifiers.require_one_of({"and", "xor"}) == 1;
    modifiers.require_one_of({"popc"});
  } else if (is_integral(product.a)) {
    product.saturates = modifiers.take("satfinite");
  } else if (product.a == Element::kF64) {
    product.rounding =
        static_cast<alu::Rounding>(modifiers.take_one_of({"rn", "rz", "rm", "rp"}).value_or(0));
  }
}

void require_form(std::string_view opcode, const Product& product) {
  const bool known = std::ranges::any_of(kMatrixForms, [&](const MatrixForm& form) {
    return form.opcode == opcode && lists(form.inputs, product.a) &&
           lists(form.inputs, product.b) && lists(form.sums, product.c) &&
           lists(form.sums, product.d) && has_shape(form, product);
  });
  if (!known) throw Unsupported{};
}

bool has_fragment(const Product& shape, Element element, bool is_sum) {
  return std::ranges::any_of(kMatrixForms, [&](const MatrixForm& form) {
    return form.opcode == "wmma" && lists(is_sum ? form.sums : form.inputs, element) &&
           has_shape(form, shape);
  });
}

ptx::Type register_type(Element element) {
  if (element == Element::kF64) return ptx::Type::kF64;
  return element == Element::kF32 ? ptx::Type::kF32 : ptx::Type::kB32;
}

uint8_t selector_of(Builder& builder, const Product& product, size_t operand) {
  const unsigned lanes = product.stored_depth_tiles() * (bits_of(product.a) <= 8 ? 2 : 1);
  const ptx::Operand& selector = builder.operand(operand);
  if (selector.kind != ptx::Operand::Kind::kInteger || selector.value >= 4 / lanes) {
    builder.malformed(text("its sparsity selector must be a number below {}", 4 / lanes));
  }
  return static_cast<uint8_t>(selector.value);
}

void emit_product(Builder& builder, const Product& product, const std::vector<Value>& results,
                  const std::vector<Value>& sources) {
  constexpr uint8_t kDepth = 6;  // For the scheduler: about 24 cycles.
  Instr instr;
  instr.op.kind = product.by_warpgroup ? OpKind::kGroupProduct : OpKind::kProduct;
  instr.op.results = static_cast<uint8_t>(results.size());
  instr.op.sources = static_cast<uint8_t>(sources.size());
  instr.op.cost = {.pipe = spec::Pipe::kTensor,
                   .operations = machine_instructions(product),
                   .depth = product.by_warpgroup ? uint8_t{0} : kDepth};
  instr.listed = results;
  instr.listed.insert(instr.listed.end(), sources.begin(), sources.end());
  std::vector<Product>& products = builder.context.program.products;
  instr.op.mode = static_cast<uint32_t>(products.size());
  products.push_back(product);
  builder.emit(instr);
}

void emit_tile_access(Builder& builder, MatrixMove move, Value address, Access access,
                      std::vector<Value> tiles) {
  access.element_bytes = 4;
  access.elements = static_cast<uint8_t>(tiles.size());
  if (stores(move)) tiles.insert(tiles.begin(), address);
  Instr instr = stores(move) ? InstrFactory::make(OpKind::kMatrixMove, {}, tiles)
                             : InstrFactory::make(OpKind::kMatrixMove, tiles, {address});
  instr.op.mode = static_cast<uint32_t>(move);
  instr.op.access = access;
  instr.op.cost.pipe = spec::Pipe::kLsu;
  builder.emit(instr);
}

void emit_tile_transpose(Builder& builder, Value to, Value from) {
  Instr instr = InstrFactory::make(OpKind::kMatrixMove, {to}, {from});
  instr.op.mode = static_cast<uint32_t>(MatrixMove::kTranspose);
  instr.op.cost.pipe = spec::Pipe::kLsu;
  builder.emit(instr);
}

}  // namespace warpwise::lower
