#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ptx/ast.h"

namespace warpwise::ptx::syntax {

struct Token {
  enum class Kind : uint8_t {
    kEnd,
    kWord,       // A name or a mnemonic, with its dots: %tid.x, ld.shared::cta.u32
    kDirective,  // .reg
    kInteger,
    kFloat32,
    kFloat64,
    kString,
    kSymbol,  // Punctuation and operators.
  };

  Kind kind = Kind::kEnd;
  std::string_view text;
  uint64_t value = 0;  // A number's bits.
  Position position;
};

/// The text as tokens, with one of lookahead. Every failure is an Error that gives the position.
class Lexer {
 public:
  Lexer(std::string_view source, std::string origin);

  const Token& peek() const { return token_; }
  bool at(Token::Kind kind) const { return token_.kind == kind; }
  bool at(std::string_view spelling) const { return token_.text == spelling; }
  /// The name of the directive ahead, without its dot; empty if something else is ahead.
  std::string_view directive() const {
    return at(Token::Kind::kDirective) ? token_.text.substr(1) : std::string_view();
  }

  Token take() {
    const Token taken = token_;
    advance();
    return taken;
  }
  bool accept(std::string_view spelling) {
    if (!at(spelling)) return false;
    advance();
    return true;
  }
  void expect(std::string_view spelling);

  // `what` completes "expected ...".
  std::string take_name(std::string_view what);
  uint64_t take_integer(std::string_view what, uint64_t most = UINT64_MAX);
  std::string take_string(std::string_view what);
  /// Takes a pair of braces, and returns the text between them without reading it as tokens.
  std::string take_braced_text();

  /// Takes an integer and the comma that touches it. Large tables consist of nothing else.
  bool accept_list_integer(uint64_t& value) {
    if (!at(Token::Kind::kInteger) || char_at(next_) != ',') return false;
    value = token_.value;
    ++next_;
    advance();
    return true;
  }

  /// Call it before copying a piece of the text, so that a short text cannot fill the memory.
  void expand(uint64_t bytes, Position position);

  [[noreturn]] void fail_at(Position position, std::string_view message) const;
  [[noreturn]] void fail_expected(std::string_view what) const;

 private:
  char char_at(size_t index) const { return index < text_.size() ? text_[index] : '\0'; }
  Position here() const { return {line_, static_cast<uint32_t>(next_ - line_start_ + 1)}; }
  [[noreturn]] void fail_truncated(std::string_view inside) const;
  [[noreturn]] void fail_character() const;

  void advance();
  void step();
  void skip_blanks();
  bool skip_comment();
  void skip_line_marker();
  void skip_name_characters();
  void scan_word();
  void scan_number();
  void scan_string();
  void scan_symbol();

  std::string_view text_;
  std::string origin_;
  size_t next_ = 0;
  size_t line_start_ = 0;
  uint32_t line_ = 1;
  Token token_;
  uint64_t expanded_bytes_ = 0;
};

}  // namespace warpwise::ptx::syntax
