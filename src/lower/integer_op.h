#pragma once

#include <cstdint>

#include "lower/instr_factory.h"

namespace warpwise::lower {

/// What a 32-bit or 64-bit integer instruction does, for the analyses that follow addresses.
struct IntegerOp {
  enum class Kind : uint8_t {
    kOther,
    kCopy,  // Cut to the width of the result.
    kAdd,
    kSubtract,
    kMultiply,  // Plus the third source, if there is one.
    kShiftLeft,
    kShiftRight,
    kAnd,
    kOr,
    kXor,
    kSelect,
  };

  Kind kind = Kind::kOther;
  bool is_signed = false;
  bool widens = false;  // It extends its first two sources to 64 bits first.
};

IntegerOp integer_op(const Instr& instr);

inline uint64_t mask_of(Value value) { return value.is_wide() ? ~uint64_t{0} : 0xFFFF'FFFF; }

/// `bits` as a signed number of the width of `like`.
inline int64_t as_signed(uint64_t bits, Value like) {
  return like.is_wide() ? static_cast<int64_t>(bits) : static_cast<int32_t>(bits);
}

}  // namespace warpwise::lower
