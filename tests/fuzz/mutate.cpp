#include "fuzz/mutate.h"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <string_view>

namespace warpwise::fuzz {
namespace {

using test::Random;

/// Next to a power of two, or to its negative.
uint64_t edge_number(Random& random) {
  const uint32_t bit =
      random.one_in(2) ? random.below(9) : random.pick<uint32_t>({15, 16, 31, 32, 40, 63});
  const uint64_t number = (uint64_t{1} << bit) + random.below(3) - 1;
  return random.one_in(8) ? 0 - number : number;
}

void change_field(std::string& input, Random& random) {
  const size_t width = std::min(random.pick<size_t>({1, 2, 4, 8}), input.size());
  // Headers are at the start of a file, and ELF's tables at its end.
  const size_t fields = input.size() / width;
  const size_t from_edge = random.below(1 + random.below(1 + random.below(fields)));
  char* const field = &input[(random.one_in(2) ? from_edge : fields - 1 - from_edge) * width];
  uint64_t value = 0;
  std::memcpy(&value, field, width);
  value = random.one_in(2) ? edge_number(random) : value + random.below(17) - 8;
  std::memcpy(field, &value, width);
}

struct Span {
  size_t start;
  size_t size;
};

bool is_in_word(char c) { return std::isalnum(static_cast<uint8_t>(c)) != 0 || c == '_'; }

/// With the '.' or '%' before it, or else one character.
Span any_word(std::string_view input, Random& random) {
  size_t start = random.below(input.size());
  while (start + 1 < input.size() && !is_in_word(input[start])) ++start;
  size_t end = start + 1;
  while (start > 0 && is_in_word(input[start - 1])) --start;
  while (end < input.size() && is_in_word(input[end])) ++end;
  if (start > 0 && (input[start - 1] == '.' || input[start - 1] == '%')) --start;
  return {start, end - start};
}

Span any_line(std::string_view input, Random& random) {
  const size_t at = random.below(input.size());
  const size_t start = input.substr(0, at).rfind('\n') + 1;
  return {start, std::min(input.find('\n', at), input.size() - 1) + 1 - start};
}

/// A modifier, a register, a number or a name.
char sort_of(char first) {
  if (first == '.' || first == '%') return first;
  return std::isdigit(static_cast<uint8_t>(first)) != 0 ? '0' : 'a';
}

void change_word(std::string& input, Random& random) {
  const Span word = any_word(input, random);
  const char sort = sort_of(input[word.start]);
  if (sort == '0' || (sort == '%' && random.one_in(4))) {
    input.replace(word.start, word.size, std::to_string(static_cast<int64_t>(edge_number(random))));
    return;
  }
  Span other = any_word(input, random);
  for (int tries = 0; tries < 8 && sort_of(input[other.start]) != sort; ++tries) {
    other = any_word(input, random);
  }
  // Modifiers also come and go.
  const size_t removed = sort == '.' && random.one_in(4) ? 0 : word.size;
  const size_t added = sort == '.' && random.one_in(4) ? 0 : other.size;
  input.replace(word.start, removed, input.substr(other.start, added));
}

void change_line(std::string& input, Random& random) {
  const Span line = any_line(input, random);
  const std::string copy = input.substr(line.start, line.size);
  const bool removes = !random.one_in(3);
  if (removes) input.erase(line.start, line.size);
  if (input.empty() || (removes && random.one_in(2))) return;
  input.insert(any_line(input, random).start, copy);
}

}  // namespace

void mutate(std::string& input, Random& random) {
  if (input.empty()) return;
  if (input.find('\0') != std::string::npos) return change_field(input, random);
  switch (random.below(12)) {
    case 0: input[random.below(input.size())] = static_cast<char>(random.below(128)); break;
    case 1: {
      const size_t start = random.below(input.size());
      input.erase(start, 1 + random.below(8));
      break;
    }
    case 2:
    case 3:
    case 4: change_line(input, random); break;
    default: change_word(input, random);
  }
}

}  // namespace warpwise::fuzz
