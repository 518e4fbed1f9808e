#include "ptx/syntax/lexer.h"

#include <array>
#include <utility>

#include "base/error.h"
#include "ptx/syntax/limits.h"
#include "ptx/syntax/literal.h"

namespace warpwise::ptx::syntax {
namespace {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

constexpr auto kNameCharacters = [] {
  std::array<bool, 256> table{};
  for (size_t c = 0; c < table.size(); ++c) {
    table[c] = (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
               c == '_' || c == '$';
  }
  return table;
}();

bool continues_name(char c) { return kNameCharacters[static_cast<uint8_t>(c)]; }

std::string shortened(std::string_view spelling) {
  constexpr size_t kLongest = 60;
  return text("'{}{}'", spelling.substr(0, kLongest), spelling.size() > kLongest ? "..." : "");
}

/// What is wrong with a file that is not plain text, or null.
const char* wrong_format(std::string_view source) {
  if (source.size() > kMaxTextBytes) return "the text is larger than the limit of 2 GiB; split it";
  if (source.starts_with("\177ELF") || source.starts_with("\x50\xED\x55\xBA")) {
    return "this is a compiled binary, not PTX text; nvcc -ptx writes PTX";
  }
  if (source.starts_with("\xFF\xFE") || source.starts_with("\xFE\xFF") ||
      (source.size() > 3 && (source[0] == '\0') != (source[1] == '\0'))) {
    return "the text seems to be UTF-16; save it as UTF-8";
  }
  return nullptr;
}

}  // namespace

Lexer::Lexer(std::string_view source, std::string origin)
    : text_(source), origin_(std::move(origin)) {
  if (const char* problem = wrong_format(text_)) fail_at(here(), problem);
  if (text_.starts_with("\xEF\xBB\xBF")) text_.remove_prefix(3);
  // A fat binary pads its text with zeros, and DOS ends a file with Ctrl-Z.
  while (text_.ends_with('\0') || text_.ends_with('\x1A')) text_.remove_suffix(1);
  advance();
}

void Lexer::expect(std::string_view spelling) {
  if (!accept(spelling)) fail_expected(shortened(spelling));
}

std::string Lexer::take_name(std::string_view what) {
  if (!at(Token::Kind::kWord) || token_.text.find('.') != std::string_view::npos)
    fail_expected(what);
  return std::string(take().text);
}

uint64_t Lexer::take_integer(std::string_view what, uint64_t most) {
  if (!at(Token::Kind::kInteger)) fail_expected(what);
  if (token_.value > most) fail_expected(text("{} of at most {}", what, most));
  return take().value;
}

std::string Lexer::take_string(std::string_view what) {
  if (!at(Token::Kind::kString)) fail_expected(what);
  return unquote(take().text);
}

std::string Lexer::take_braced_text() {
  if (!at("{")) fail_expected("'{'");
  std::string inside;
  while (char_at(next_) != '}') {
    if (next_ == text_.size()) fail_truncated("braces");
    const char c = text_[next_];
    if (c == '/' && skip_comment()) {
      inside += ' ';
      continue;
    }
    if (c != '\r' || char_at(next_ + 1) != '\n') inside += c == '\r' ? '\n' : c;
    step();
  }
  ++next_;
  advance();
  return inside;
}

void Lexer::expand(uint64_t bytes, Position position) {
  expanded_bytes_ += bytes;
  if (expanded_bytes_ <= kMaxExpandedBytes) return;
  fail_at(position, text("ranges and repeated names expand past the limit of {} MiB; shorten them",
                         kMaxExpandedBytes >> 20));
}

void Lexer::fail_at(Position position, std::string_view message) const {
  // The last token may be the start of a good one.
  const bool cut = next_ == text_.size() && !at(Token::Kind::kEnd) && !at(";") && !at("}");
  fail("{}:{}:{}: {}{}", origin_, position.line, position.column, message,
       cut ? " (the text ends here, so it may be truncated)" : "");
}

void Lexer::fail_expected(std::string_view what) const {
  fail_at(token_.position, text("expected {}, found {}", what,
                                at(Token::Kind::kEnd) ? "the end of the text: it is truncated"
                                                      : shortened(token_.text)));
}

void Lexer::fail_truncated(std::string_view inside) const {
  fail("{}:{}:{}: the text ends inside {}: it is truncated", origin_, line_, here().column, inside);
}

void Lexer::fail_character() const {
  const unsigned code = static_cast<uint8_t>(text_[next_]);
  if (code > ' ' && code <= '~') fail_at(here(), text("unexpected character '{}'", text_[next_]));
  fail_at(here(), text("unexpected byte 0x{:02X}; outside comments, PTX is ASCII text", code));
}

void Lexer::advance() {
  skip_blanks();
  const size_t start = next_;
  const char first = char_at(start);
  const char second = char_at(start + 1);
  token_.position = here();
  if (start == text_.size()) {
    token_.kind = Token::Kind::kEnd;
  } else if (is_digit(first) || (first == '.' && is_digit(second) && char_at(start + 2) != 'd')) {
    scan_number();
  } else if (continues_name(first) || (first == '%' && continues_name(second))) {
    scan_word();
  } else if (first == '.' && continues_name(second)) {
    token_.kind = Token::Kind::kDirective;
    ++next_;
    skip_name_characters();
  } else if (first == '"') {
    scan_string();
  } else {
    scan_symbol();
  }
  token_.text = {text_.data() + start, next_ - start};
}

/// Passes one character, counting lines that end in LF, CRLF or CR.
void Lexer::step() {
  const char c = text_[next_++];
  if (c == '\n' || (c == '\r' && char_at(next_) != '\n')) {
    ++line_;
    line_start_ = next_;
  }
}

void Lexer::skip_blanks() {
  while (true) {
    const char c = char_at(next_);
    if (c == ' ' || (c >= '\t' && c <= '\r')) {
      step();
    } else if (c == '#') {
      skip_line_marker();
    } else if (c != '/' || !skip_comment()) {
      return;
    }
  }
}

bool Lexer::skip_comment() {
  if (char_at(next_ + 1) == '/') {
    while (next_ < text_.size() && text_[next_] != '\n' && text_[next_] != '\r') ++next_;
    return true;
  }
  if (char_at(next_ + 1) != '*') return false;
  const size_t close = text_.find("*/", next_ + 2);
  if (close == std::string_view::npos) fail_truncated("the comment that starts here");
  while (next_ < close + 2) step();
  return true;
}

/// The C preprocessor leaves `#line 7 "a.ptx"` or `# 7 "a.ptx"` in its output.
void Lexer::skip_line_marker() {
  const std::string_view rest = text_.substr(next_);
  if (!rest.starts_with("#line") && !(rest.starts_with("# ") && is_digit(char_at(next_ + 2)))) {
    fail_at(here(), "unexpected '#'; put PTX that uses the preprocessor through cpp first");
  }
  next_ += rest.substr(0, rest.find_first_of("\r\n")).size();
}

void Lexer::skip_name_characters() {
  while (true) {
    while (continues_name(char_at(next_))) ++next_;
    if (char_at(next_) != ':' || char_at(next_ + 1) != ':') return;
    next_ += 2;
  }
}

void Lexer::scan_word() {
  token_.kind = Token::Kind::kWord;
  do {
    ++next_;
    skip_name_characters();
  } while (char_at(next_) == '.' && continues_name(char_at(next_ + 1)));
}

void Lexer::scan_number() {
  const size_t start = next_;
  size_t end = start;
  uint64_t value = 0;
  while (is_digit(char_at(end))) value = value * 10 + static_cast<uint64_t>(text_[end++] - '0');

  // Nearly all numbers are decimal integers too short to overflow.
  constexpr size_t kSafeDigits = 18;
  token_.kind = Token::Kind::kInteger;
  token_.value = value;
  next_ = end;
  if (!continues_name(char_at(end)) && char_at(end) != '.' && end - start <= kSafeDigits &&
      (text_[start] != '0' || end - start == 1)) {
    return;
  }

  if (char_at(next_) == '.') ++next_;
  while (is_digit(char_at(next_))) ++next_;
  const char sign = char_at(next_ + 1);
  if ((char_at(next_) | 0x20) == 'e' && (sign == '+' || sign == '-')) next_ += 2;
  while (continues_name(char_at(next_))) ++next_;
  token_.text = text_.substr(start, next_ - start);
  if (!read_number(token_.text, token_)) fail_expected("a well-formed number that fits in 64 bits");
}

void Lexer::scan_string() {
  token_.kind = Token::Kind::kString;
  for (++next_; char_at(next_) != '"'; ++next_) {
    if (next_ == text_.size()) fail_truncated("a string");
    const char c = text_[next_];
    if (c == '\n' || c == '\r') fail_at(token_.position, "this string has no closing quote");
    if (c == '\\' && (char_at(next_ + 1) == '"' || char_at(next_ + 1) == '\\')) ++next_;
  }
  ++next_;
}

void Lexer::scan_symbol() {
  token_.kind = Token::Kind::kSymbol;
  const char first = text_[next_];
  const char second = char_at(next_ + 1);
  switch (first) {
    case '<':
    case '>': next_ += second == first || second == '=' ? 2 : 1; return;
    case '&':
    case '|': next_ += second == first ? 2 : 1; return;
    case '=':
    case '!': next_ += second == '=' ? 2 : 1; return;
    default:
      if (std::string_view(",;[]{}()+-@:*/%~^?.").find(first) == std::string_view::npos) {
        fail_character();
      }
      ++next_;
  }
}

}  // namespace warpwise::ptx::syntax
