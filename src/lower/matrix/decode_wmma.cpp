// wmma becomes what ptxas makes of it from sm_80: loads and stores of tiles, and products of them.
#include <algorithm>

#include "lower/address.h"
#include "lower/decoders.h"
#include "lower/matrix/decode_matrix.h"
#include "lower/matrix/matrix_forms.h"

namespace warpwise::lower {
namespace {

/// An input of f16 always has this many registers. Those that its tiles do not need repeat them.
constexpr unsigned kHalfFragmentRegisters = 8;

unsigned written_registers(Element input, unsigned tiles) {
  return input == Element::kF16 ? kHalfFragmentRegisters : tiles;
}

/// A tile's first element. Four lanes share each `line`: a row of A, C or D, or a column of B.
struct TileCorner {
  unsigned line = 0;
  unsigned along = 0;
};

/// How a warp's registers cover one matrix.
struct Fragment {
  Element element;
  bool is_sum;
  std::vector<TileCorner> tiles{};  // In the order of the registers.
  unsigned lines = 0;
  unsigned length = 0;

  unsigned lane_elements() const { return is_sum ? 2 : tile_depth(element) / 4; }
  unsigned lane_bytes() const { return lane_elements() * bits_of(element) / 8; }
  unsigned tile_registers() const { return is_sum && element != Element::kF16 ? 2 : 1; }
  unsigned registers() const { return static_cast<unsigned>(tiles.size()) * tile_registers(); }
};

Fragment fragment_of(const Product& shape, char matrix, Element element) {
  Fragment fragment{element, matrix >= 'c'};
  if (!has_fragment(shape, element, fragment.is_sum)) throw Unsupported{};
  fragment.lines = matrix == 'b' ? shape.n : shape.m;
  fragment.length = fragment.is_sum ? shape.n : shape.k;
  const unsigned step = 4 * fragment.lane_elements();
  const unsigned across = fragment.length / step;
  fragment.tiles.resize(size_t{fragment.lines} / kTileLines * across);
  for (unsigned down = 0; down < fragment.lines / kTileLines; ++down) {
    for (unsigned at = 0; at < across; ++at) {
      const unsigned index =
          matrix == 'b' ? down * across + at : shape.tile_index(down, at, across);
      fragment.tiles[index] = {down * kTileLines, at * step};
    }
  }
  return fragment;
}

/// Moves a fragment between registers and a matrix in memory.
class FragmentAccess {
 public:
  /// `direct` is whether the fragment's lines are contiguous in memory.
  FragmentAccess(Builder& builder, const Fragment& fragment, bool direct, Address address,
                 Value stride)
      : builder_(builder),
        fragment_(fragment),
        direct_(direct),
        address_(address),
        bits_(bits_of(fragment.element)),
        lane_(builder.read_special(Special::kLane)),
        pitch_(bits_ >= 8 ? compute("mul.lo.s32", stride, bits_ / 8)
                          : compute("shr.u32", stride, lowest_bit(8 / bits_))) {}

  void load(const std::vector<Value>& registers) {
    if (address_.access.space == ptx::Space::kShared && !fragment_.is_sum && bits_ <= 32 &&
        (direct_ || bits_ == 16)) {
      return load_by_rows(registers);
    }
    transfer(OpKind::kLoad, registers);
  }

  void transfer(OpKind kind, const std::vector<Value>& registers) {
    const Value group = compute("shr.u32", lane_, 2);
    const Value member = compute("and.b32", lane_, 3);
    const bool by_lines = direct_ || bits_ == 16;
    const Value base = by_lines
                           ? locate(group, compute("mul.lo.s32", member, fragment_.lane_bytes()))
                           : locate(compute("mul.lo.s32", member, fragment_.lane_elements()),
                                    compute("mul.lo.s32", group, bits_ / 8));
    auto next = registers.begin();
    for (const TileCorner& tile : fragment_.tiles) {
      const std::vector<Value> data(next, next + fragment_.tile_registers());
      next += fragment_.tile_registers();
      if (direct_) {
        access(kind, base, tile.line, tile.along, data);
      } else if (by_lines) {
        transfer_transposed(kind, base, tile, data[0]);
      } else if (bits_ == 8) {
        gather_bytes(base, tile, data[0]);
      } else {
        for (unsigned index = 0; index < data.size(); ++index) {
          access(kind, base, tile.along + index, tile.line, {data[index]});
        }
      }
    }
  }

 private:
  Value compute(std::string_view mnemonic, Value value, uint32_t number) {
    return builder_.compute(mnemonic, {value, builder_.factory.word(number)});
  }

  Value new_word() { return builder_.routine.new_register(alu::RegisterClass::kWord); }

  Value down_from(Value base, Value rows) {
    return builder_.compute(base.is_wide() ? "mad.wide.u32" : "mad.lo.s32", {rows, pitch_, base});
  }

  Value locate(Value row, Value bytes) {
    const Value base = down_from(address_.base, row);
    return builder_.compute(base.is_wide() ? "add.s64" : "add.s32",
                            {base, builder_.resize(bytes, base.register_class)});
  }

  /// `row` and `column` are as memory has them.
  void access(OpKind kind, Value base, unsigned row, unsigned column, std::vector<Value> data,
              unsigned element_bytes = 4) {
    Access shape = address_.access;
    shape.displacement += static_cast<int32_t>(column * bits_ / 8);
    shape.wide_data = data[0].is_wide();
    shape.element_bytes = static_cast<uint8_t>(shape.wide_data ? 8 : element_bytes);
    shape.elements = static_cast<uint8_t>(data.size());
    if (row != 0) base = down_from(base, builder_.factory.word(row));
    if (kind == OpKind::kStore) data.insert(data.begin(), base);
    builder_
        .emit(kind == OpKind::kLoad ? InstrFactory::make(kind, data, {base})
                                    : InstrFactory::make(kind, {}, data))
        .op.access = shape;
  }

  void transfer_transposed(OpKind kind, Value base, const TileCorner& tile, Value data) {
    const Value stored = new_word();
    if (kind == OpKind::kStore) emit_tile_transpose(builder_, stored, data);
    access(kind, base, tile.along, tile.line, {stored});
    if (kind == OpKind::kLoad) emit_tile_transpose(builder_, data, stored);
  }

  void gather_bytes(Value base, const TileCorner& tile, Value data) {
    Value packed;
    for (unsigned index = 4; index-- > 0;) {
      const Value byte = new_word();
      access(OpKind::kLoad, base, tile.along + index, tile.line, {byte}, 1);
      packed = packed ? builder_.compute("mad.lo.s32", {packed, builder_.factory.word(256), byte})
                      : byte;
    }
    builder_.move(data, packed);
  }

  /// With ldmatrix, for which each eight lanes name the rows of a tile. The tiles of a fragment
  /// are in an order in which each bit of the index has a step of its own.
  void load_by_rows(const std::vector<Value>& registers) {
    const auto row_of = [&](size_t tile) {
      return direct_ ? fragment_.tiles[tile].line : fragment_.tiles[tile].along;
    };
    const auto bytes_of = [&](size_t tile) {
      return (direct_ ? fragment_.tiles[tile].along : fragment_.tiles[tile].line) * bits_ / 8;
    };
    const size_t together = std::min<size_t>(registers.size(), 4);
    Value row = compute("and.b32", lane_, 7);
    Value bytes = builder_.factory.word(0);
    for (unsigned tile = 1; tile < together; tile *= 2) {
      const Value chosen = compute("and.b32", compute("shr.u32", lane_, 3 + lowest_bit(tile)), 1);
      Value& sum = row_of(tile) != 0 ? row : bytes;
      const Value step = builder_.factory.word(std::max(row_of(tile), bytes_of(tile)));
      sum = builder_.compute("mad.lo.s32", {chosen, step, sum});
    }
    const Value base = locate(row, bytes);
    for (size_t first = 0; first < registers.size(); first += together) {
      Access shape = address_.access;
      shape.displacement += static_cast<int32_t>(bytes_of(first));
      const Value start =
          row_of(first) == 0 ? base : down_from(base, builder_.factory.word(row_of(first)));
      emit_tile_access(builder_, direct_ ? MatrixMove::kLoad : MatrixMove::kLoadTransposed, start,
                       shape, {&registers[first], &registers[first] + together});
    }
  }

  Builder& builder_;
  const Fragment& fragment_;
  bool direct_;
  Address address_;
  unsigned bits_;
  Value lane_;
  Value pitch_;  // In bytes.
};

/// Lanes store what others load, so no access may pass the store. It takes no issue slot.
void order_lanes(Builder& builder) {
  emit_warp_sync(builder, builder.factory.word(kAllLanes));
  builder.block().code.back().op.cost.operations = 0;
}

void decode_fragment_access(Builder& builder, Modifiers& modifiers, bool loads) {
  const char matrix = static_cast<char>(loads ? 'a' + modifiers.require_one_of({"a", "b", "c"})
                                              : 'd' + modifiers.require_one_of({"d"}));
  const Product shape = take_matrix_shape(builder, modifiers);
  const std::vector<Element> types = take_elements(builder, modifiers);
  const bool direct = (modifiers.require_one_of({"row", "col"}) == 1) == (matrix == 'b');
  const ptx::Space space = modifiers.take_space();
  modifiers.require_none_left();
  if (types.size() != 1 || (bits_of(types[0]) < 8 && !direct)) throw Unsupported{};
  const Fragment fragment = fragment_of(shape, matrix, types[0]);

  const bool strided = builder.instruction().operands.size() > 2;
  builder.expect_operands(strided ? 3 : 2);
  const Value stride = strided ? builder.source(builder.operand(2), ptx::Type::kU32)
                               : builder.factory.word(direct ? fragment.length : fragment.lines);
  FragmentAccess access(builder, fragment, direct,
                        resolve(builder, address_operand(builder, loads ? 1 : 0), space), stride);
  const ptx::Type type = register_type(fragment.element);
  const unsigned count = fragment.registers();
  if (!loads) {
    order_lanes(builder);
    access.transfer(OpKind::kStore, builder.sources(builder.operand(1), type, count));
    return order_lanes(builder);
  }
  const std::vector<Value> results = builder.results(
      builder.operand(0), type, fragment.is_sum ? count : written_registers(types[0], count));
  access.load({results.begin(), results.begin() + count});
  for (size_t index = count; index < results.size(); ++index) {
    builder.move(results[index], results[index % count]);
  }
}

void decode_fragment_product(Builder& builder, Modifiers& modifiers) {
  Product product = take_matrix_shape(builder, modifiers);
  std::vector<Element> types = take_elements(builder, modifiers);
  if (types.size() == 2) types.insert(types.begin() + 1, 2, Element::kF16);
  if (types.size() != 4) throw Unsupported{};
  product.d = types[0];
  product.a = types[1];
  product.b = types[2];
  product.c = types[3];
  // The loads have already put the tiles in order.
  modifiers.take("row");
  modifiers.take("col");
  take_arithmetic(product, modifiers);
  modifiers.require_none_left();
  require_form("wmma", product);

  builder.expect_operands(4);
  std::vector<Value> sources;
  const auto add = [&](size_t operand, Element element, unsigned written, unsigned used) {
    const std::vector<Value> all =
        builder.sources(builder.operand(operand), register_type(element), written);
    sources.insert(sources.end(), all.begin(), all.begin() + used);
  };
  add(1, product.a, written_registers(product.a, product.a_operands()), product.a_operands());
  add(2, product.b, written_registers(product.b, product.b_operands()), product.b_operands());
  add(3, product.c, product.sum_operands(product.c), product.sum_operands(product.c));
  emit_product(builder, product,
               builder.results(builder.operand(0), register_type(product.d),
                               product.sum_operands(product.d)),
               sources);
}

}  // namespace

void decode_wmma(Builder& builder, Modifiers& modifiers) {
  modifiers.require_one_of({"sync"});
  modifiers.take("aligned");
  if (modifiers.take("mma")) return decode_fragment_product(builder, modifiers);
  decode_fragment_access(builder, modifiers, modifiers.require_one_of({"load", "store"}) == 0);
}

}  // namespace warpwise::lower
