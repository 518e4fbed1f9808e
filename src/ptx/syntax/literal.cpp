#include "ptx/syntax/literal.h"

#include <bit>
#include <charconv>

#include "base/error.h"

namespace warpwise::ptx::syntax {
namespace {

template <typename Value, typename Format>
bool read_whole(std::string_view digits, Value& value, Format format) {
  const char* end = digits.data() + digits.size();
  const auto result = std::from_chars(digits.data(), end, value, format);
  return result.ec == std::errc() && result.ptr == end;
}

/// The letter after a leading zero, in lower case.
char prefix_of(std::string_view spelling) {
  return spelling.size() > 1 && spelling[0] == '0' ? static_cast<char>(spelling[1] | 0x20) : '\0';
}

bool read_integer(std::string_view spelling, uint64_t& value) {
  if (spelling.ends_with('U')) spelling.remove_suffix(1);
  switch (prefix_of(spelling)) {
    case '\0': return read_whole(spelling, value, 10);
    case 'x': return read_whole(spelling.substr(2), value, 16);
    case 'b': return read_whole(spelling.substr(2), value, 2);
    default: return read_whole(spelling, value, 8);
  }
}

bool is_octal(char c) { return c >= '0' && c <= '7'; }

}  // namespace

bool read_number(std::string_view spelling, Token& token) {
  const char prefix = prefix_of(spelling);
  if (prefix == 'f' || prefix == 'd') {
    token.kind = prefix == 'f' ? Token::Kind::kFloat32 : Token::Kind::kFloat64;
    const std::string_view digits = spelling.substr(2);
    return digits.size() == (prefix == 'f' ? 8 : 16) && read_whole(digits, token.value, 16);
  }
  if (prefix == 'x' || spelling.find_first_of(".eE") == std::string_view::npos) {
    token.kind = Token::Kind::kInteger;
    return read_integer(spelling, token.value);
  }
  double real = 0;
  if (!read_whole(spelling, real, std::chars_format::general)) return false;
  token.kind = Token::Kind::kFloat64;
  token.value = std::bit_cast<uint64_t>(real);
  return true;
}

std::string unquote(std::string_view spelling) {
  std::string value;
  std::string_view rest = spelling.substr(1, spelling.size() - 2);
  while (!rest.empty()) {
    uint8_t code = 0;
    if (rest.starts_with("\\\\") || rest.starts_with("\\\"")) {
      value += rest[1];
      rest.remove_prefix(2);
    } else if (rest.size() >= 4 && rest[0] == '\\' && is_octal(rest[1]) &&
               read_whole(rest.substr(1, 3), code, 8)) {
      value += static_cast<char>(code);
      rest.remove_prefix(4);
    } else {  // Any other backslash stands for itself, as in a Windows path.
      value += rest[0];
      rest.remove_prefix(1);
    }
  }
  return value;
}

std::string quote(std::string_view value) {
  std::string spelling = "\"";
  for (const char c : value) {
    const unsigned code = static_cast<uint8_t>(c);
    if (c == '\\') {
      spelling += "\\\\";
    } else if (c == '"' || code < ' ' || code > '~') {  // ptxas takes only ASCII.
      spelling += text("\\{:03o}", code);
    } else {
      spelling += c;
    }
  }
  return spelling + '"';
}

}  // namespace warpwise::ptx::syntax
