#pragma once

#include <cstdint>
#include <string_view>

#include "ptx/syntax/lexer.h"

namespace warpwise::ptx::syntax {

/// The value of a constant expression, typed by the rules of the PTX manual's section 4.5.
struct Constant {
  enum class Kind : uint8_t { kSigned, kUnsigned, kFloat32, kFloat64 };

  Kind kind = Kind::kSigned;
  uint64_t bits = 0;

  bool is_integer() const { return kind == Kind::kSigned || kind == Kind::kUnsigned; }
  double to_double() const;
};

/// Whether the next token names a register or a symbol, and so starts no constant.
bool at_name(const Lexer& lexer);

Constant parse_constant(Lexer& lexer);
uint64_t parse_integer(Lexer& lexer, std::string_view what, uint64_t most = UINT64_MAX);

/// The "+8", "+-8" or "-8" that may follow a name.
uint64_t parse_offset(Lexer& lexer);

}  // namespace warpwise::ptx::syntax
