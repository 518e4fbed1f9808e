#include "exec/printf_format.h"

#include <algorithm>
#include <bit>
#include <cstdio>
#include <string_view>

#include "base/bits.h"

namespace warpwise::exec {
namespace {

/// A wild width must not become gigabytes of spaces.
constexpr int kMaxWidth = 1 << 16;

class Formatter {
 public:
  Formatter(std::string_view format, uint64_t arguments, const ByteReader& read)
      : rest_(format), next_(arguments), read_(read) {}

  Formatted run() && {
    while (!rest_.empty()) {
      const size_t plain = std::min(rest_.find('%'), rest_.size());
      result_.output += rest_.substr(0, plain);
      rest_.remove_prefix(plain);
      if (!rest_.empty()) convert();
    }
    return std::move(result_);
  }

 private:
  std::string_view take_any(std::string_view characters) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_not_of(characters));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool take(char character) {
    if (!rest_.starts_with(character)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  uint64_t argument(unsigned bytes) {
    next_ = round_up(next_, bytes);
    uint64_t value = 0;
    for (unsigned byte = 0; byte < bytes; ++byte) {
      value |= std::to_integer<uint64_t>(read_(next_++)) << (8 * byte);
    }
    ++result_.arguments;
    return value;
  }

  int number() {
    if (take('*')) return std::clamp(static_cast<int>(argument(4)), -kMaxWidth, kMaxWidth);
    int value = 0;
    for (const char digit : take_any("0123456789")) {
      value = std::min(value * 10 + (digit - '0'), kMaxWidth);
    }
    return value;
  }

  /// The host's printf does the conversion itself, as it does for a real GPU.
  template <typename T>
  void append(const std::string& conversion, T value) {
    const auto print = [&](char* to, size_t room) {
      return static_cast<size_t>(
          std::max(0, std::snprintf(to, room, conversion.c_str(), width_, precision_, value)));
    };
    const size_t start = result_.output.size();
    const size_t length = print(nullptr, 0);
    result_.output.resize(start + length);
    print(&result_.output[start], length + 1);
  }

  void convert() {
    const std::string_view whole = rest_;
    take('%');
    std::string conversion = "%";
    conversion += take_any("-+ #0'");
    conversion += "*.*";
    width_ = number();
    precision_ = take('.') ? number() : -1;
    const std::string_view size = take_any("hlLjzt");
    const bool wide = size.find_first_of("lLjzt") != std::string_view::npos;
    const char letter = rest_.empty() ? '\0' : rest_[0];
    take(letter);

    const auto is_one_of = [&](std::string_view letters) {
      return letters.find(letter) != std::string_view::npos;
    };
    if (letter == '%') {
      result_.output += '%';
    } else if (is_one_of("diouxX") && wide) {
      append(conversion + "ll" + letter, static_cast<long long>(argument(8)));
    } else if (is_one_of("diouxX")) {
      append(conversion.append(size.substr(0, 2)) + letter, static_cast<int>(argument(4)));
    } else if (letter == 'c') {
      append(conversion + letter, static_cast<int>(argument(4)));
    } else if (is_one_of("fFeEgGaA")) {
      append(conversion + letter, std::bit_cast<double>(argument(8)));
    } else if (letter == 'p') {
      append(conversion + letter, std::bit_cast<const void*>(argument(8)));
    } else if (letter == 's') {
      append(conversion + letter, string_argument().c_str());
    } else {
      result_.output += whole.substr(0, whole.size() - rest_.size());
    }
  }

  std::string string_argument() {
    const uint64_t address = argument(8);
    if (address == 0) return "(null)";
    // With a precision, the characters need no null after them.
    return precision_ < 0 ? read_string(address, read_)
                          : read_string(address, read_, static_cast<size_t>(precision_));
  }

  std::string_view rest_;
  uint64_t next_;
  const ByteReader& read_;
  int width_ = 0;
  int precision_ = -1;
  Formatted result_;
};

}  // namespace

std::string read_string(uint64_t address, const ByteReader& read, size_t limit) {
  std::string characters;
  while (characters.size() < limit) {
    const auto character = static_cast<char>(read(address++));
    if (character == '\0') break;
    characters += character;
  }
  return characters;
}

Formatted format_printf(uint64_t format, uint64_t arguments, const ByteReader& read) {
  const std::string pattern = read_string(format, read);
  return Formatter(pattern, arguments, read).run();
}

}  // namespace warpwise::exec
