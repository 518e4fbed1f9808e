#include "ptx/syntax/initializer.h"

#include <bit>
#include <utility>

#include "base/bits.h"
#include "base/error.h"
#include "ptx/syntax/expression.h"
#include "ptx/syntax/limits.h"

namespace warpwise::ptx::syntax {
namespace {

class InitializerParser {
 public:
  InitializerParser(Lexer& lexer, Variable& variable)
      : lexer_(lexer),
        variable_(variable),
        scalar_size_(size_of(variable.type)),
        holds_floats_(variable.type == Type::kF32 || variable.type == Type::kF64),
        extents_(brace_extents(variable)),
        strides_(extents_.size(), scalar_size_) {
    for (size_t level = extents_.size(); level > 1; --level) {
      strides_[level - 2] = strides_[level - 1] * extents_[level - 1];
    }
  }

  Initializer parse() {
    if (extents_.empty()) {
      scalar();
    } else if (extents_[0] != 0) {
      list(0, extents_[0] * strides_[0]);
    } else {
      variable_.dimensions[0] = divide_up(list(0, kMaxVariableBytes), strides_[0]);
    }
    return std::move(result_);
  }

 private:
  /// Reads "{...}" for a part of `capacity` bytes, and returns how many of them its items stand
  /// for. The manual says that a short row is padded with zeros, but ptxas packs the next row
  /// against it, and that is what a GPU sees.
  uint64_t list(size_t level, uint64_t capacity) {
    lexer_.expect("{");
    uint64_t used = 0;
    if (lexer_.accept("}")) return used;
    do {
      uint64_t value = 0;
      while (!holds_floats_ && used < capacity && lexer_.accept_list_integer(value)) {
        append(value);
        used += scalar_size_;
      }
      const bool nested = lexer_.at("{") && level + 1 < extents_.size();
      used += nested ? strides_[level] : scalar_size_;
      if (used > capacity) {
        lexer_.fail_expected(text("no more values, since '{}' is full", variable_.name));
      }
      if (nested) {
        list(level + 1, strides_[level]);
      } else {
        scalar();
      }
    } while (lexer_.accept(","));
    if (!lexer_.accept("}")) lexer_.fail_expected("',' or '}'");
    return used;
  }

  void scalar() {
    const Position position = lexer_.peek().position;
    if (at_name(lexer_)) {
      if (holds_floats_ || (scalar_size_ != 4 && scalar_size_ != 8)) {
        lexer_.fail_at(position, text("a .{} cannot hold an address", name_of(variable_.type)));
      }
      address({.size = static_cast<uint8_t>(scalar_size_)});
      return;
    }
    const Constant value = parse_constant(lexer_);
    if (value.is_integer() && lexer_.accept("(")) {
      masked(value.bits, position);
    } else {
      append(bits_of(value, position));
    }
  }

  /// 0xFF00(x) is the second byte of x.
  void masked(uint64_t mask, Position position) {
    const auto shift = static_cast<uint8_t>(lowest_bit(mask) % 64);
    if (shift % 8 != 0 || mask >> shift != 0xFF) {
      lexer_.fail_at(position, text("the mask 0x{:X} must select one byte, as 0xFF00 does", mask));
    }
    if (at_name(lexer_)) {
      address({.size = 1, .shift = shift});
    } else {
      append((parse_integer(lexer_, "an integer") & mask) >> shift);
    }
    lexer_.expect(")");
  }

  void address(Relocation relocation) {
    relocation.symbol = lexer_.take_name("a variable or a function");
    if (relocation.symbol == "generic" && lexer_.accept("(")) {
      relocation.generic = true;
      relocation.symbol = lexer_.take_name("a variable");
      lexer_.expect(")");
    }
    relocation.addend = static_cast<int64_t>(parse_offset(lexer_));
    relocation.offset = result_.bytes.size();
    append(0);
    result_.relocations.push_back(std::move(relocation));
  }

  uint64_t bits_of(Constant value, Position position) const {
    if (value.is_integer() && !holds_floats_) return value.bits;
    if (variable_.type == Type::kF64 || variable_.type == Type::kB64) {
      return std::bit_cast<uint64_t>(value.to_double());
    }
    if (variable_.type != Type::kF32 && variable_.type != Type::kB32) {
      lexer_.fail_at(position, text("a floating-point value cannot initialise a .{}",
                                    name_of(variable_.type)));
    }
    if (value.kind == Constant::Kind::kFloat32) return value.bits;
    return std::bit_cast<uint32_t>(static_cast<float>(value.to_double()));
  }

  void append(uint64_t value) {
    if (result_.bytes.size() >= kMaxInitializedBytes) {
      lexer_.fail_at(variable_.position, text("the initial values of '{}' pass the limit of {} MiB",
                                              variable_.name, kMaxInitializedBytes >> 20));
    }
    for (unsigned i = 0; i < scalar_size_; ++i, value >>= 8) {
      result_.bytes.push_back(static_cast<uint8_t>(value));
    }
  }

  Lexer& lexer_;
  Variable& variable_;
  unsigned scalar_size_;
  bool holds_floats_;
  std::vector<uint64_t> extents_;
  std::vector<uint64_t> strides_;  // The bytes of one item at each level.
  Initializer result_;
};

}  // namespace

std::vector<uint64_t> brace_extents(const Variable& variable) {
  std::vector<uint64_t> extents = variable.dimensions;
  if (variable.vector_width > 1) extents.push_back(variable.vector_width);
  return extents;
}

void parse_initializer(Lexer& lexer, Variable& variable) {
  if (variable.space != Space::kGlobal && variable.space != Space::kConst) {
    lexer.fail_at(variable.position,
                  text("'{}' is in .{}, but only .global and .const variables have initial values",
                       variable.name, name_of(variable.space)));
  }
  if (variable.type >= Type::kTexRef) {
    variable.properties = lexer.take_braced_text();
  } else {
    variable.initializer = InitializerParser(lexer, variable).parse();
  }
}

}  // namespace warpwise::ptx::syntax
