#include "spec/formula.h"

#include <charconv>
#include <utility>

#include "base/error.h"

namespace warpwise::spec {
namespace {

struct Infix {
  std::string_view spelling;
  Operator op;
  int precedence;
};

// A spelling comes before the shorter ones that it starts with.
constexpr auto kInfixes = std::to_array<Infix>({
    {"||", Operator::kOr, 1},
    {"&&", Operator::kAnd, 2},
    {"|", Operator::kBitOr, 3},
    {"^", Operator::kBitXor, 4},
    {"&", Operator::kBitAnd, 5},
    {"==", Operator::kEqual, 6},
    {"!=", Operator::kUnequal, 6},
    {"<<", Operator::kShiftLeft, 8},
    {">>", Operator::kShiftRight, 8},
    {"<=", Operator::kAtMost, 7},
    {">=", Operator::kAtLeast, 7},
    {"<", Operator::kLess, 7},
    {">", Operator::kGreater, 7},
    {"+", Operator::kAdd, 9},
    {"-", Operator::kSubtract, 9},
    {"*", Operator::kMultiply, 10},
    {"/", Operator::kDivide, 10},
    {"%", Operator::kRemainder, 10},
});

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_word_character(char c) {
  return is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

bool is_name_character(char c) { return is_word_character(c) || c == '.'; }

}  // namespace

bool is_identifier(std::string_view word) {
  return !word.empty() && !is_digit(word[0]) && std::ranges::all_of(word, is_word_character);
}

/// Precedence climbing. Each method returns the number of the term that it read.
class Formula::Parser {
 public:
  explicit Parser(Formula& formula) : formula_(formula), rest_(formula.source_) {}

  void read() {
    conditional();
    if (skip_blanks() != formula_.source_.size()) refuse_next("an operator");
  }

 private:
  /// Returns the offset of what follows them.
  size_t skip_blanks() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    return formula_.source_.size() - rest_.size();
  }

  bool take(std::string_view spelling) {
    skip_blanks();
    if (!rest_.starts_with(spelling)) return false;
    rest_.remove_prefix(spelling.size());
    return true;
  }

  void expect(std::string_view spelling) {
    if (!take(spelling)) refuse_next(text("'{}'", spelling));
  }

  std::string_view next_word() const {
    return {rest_.begin(), std::ranges::find_if_not(rest_, is_name_character)};
  }

  [[noreturn]] void refuse_next(std::string_view expected) {
    const size_t at = skip_blanks();
    if (rest_.empty()) formula_.refuse(at, text("expected {}, but the expression ends", expected));
    if (static_cast<uint8_t>(rest_[0]) > '~') {
      formula_.refuse(at, text("expected {}, not a character outside ASCII", expected));
    }
    const std::string_view found = rest_.substr(0, std::max<size_t>(next_word().size(), 1));
    formula_.refuse(at, text("expected {}, not {:?}", expected, found));
  }

  uint8_t add(Term term) {
    if (formula_.terms_.size() == kMaxTerms) {
      formula_.refuse(term.offset, text("more than {} numbers, names and operators", kMaxTerms));
    }
    formula_.terms_.push_back(std::move(term));
    return static_cast<uint8_t>(formula_.terms_.size() - 1);
  }

  uint8_t add(size_t at, Operator op, uint8_t a, uint8_t b, uint8_t c) {
    return add({.kind = Term::Kind::kOperation, .offset = at, .op = op, .operands = {a, b, c}});
  }

  uint8_t add(size_t at, Operator op, uint8_t a, uint8_t b) { return add(at, op, a, b, b); }

  uint8_t nested(uint8_t (Parser::*part)()) {
    if (++nesting_ > kMaxNesting) {
      formula_.refuse(skip_blanks(), text("nested more than {} deep", kMaxNesting));
    }
    const uint8_t term = (this->*part)();
    --nesting_;
    return term;
  }

  uint8_t conditional() {
    const uint8_t condition = binary(1);
    const size_t at = skip_blanks();
    if (!take("?")) return condition;
    const uint8_t if_true = nested(&Parser::conditional);
    expect(":");
    return add(at, Operator::kSelect, condition, if_true, nested(&Parser::conditional));
  }

  uint8_t binary(int least_precedence) {
    uint8_t left = unary();
    while (true) {
      const size_t at = skip_blanks();
      const auto* infix = std::ranges::find_if(
          kInfixes, [&](const Infix& one) { return rest_.starts_with(one.spelling); });
      if (infix == kInfixes.end() || infix->precedence < least_precedence) return left;
      take(infix->spelling);
      left = add(at, infix->op, left, binary(infix->precedence + 1));
    }
  }

  uint8_t unary() {
    const size_t at = skip_blanks();
    const auto prefix = [&](double left, Operator op) {
      const uint8_t constant = add({.offset = at, .number = left});
      return add(at, op, constant, nested(&Parser::unary));
    };
    if (take("+")) return nested(&Parser::unary);
    if (take("-")) return prefix(0, Operator::kSubtract);
    if (take("!")) return prefix(0, Operator::kEqual);
    if (take("~")) return prefix(-1, Operator::kBitXor);
    if (take("(")) {
      const uint8_t inner = nested(&Parser::conditional);
      expect(")");
      return inner;
    }
    const std::string_view word = next_word();
    if (word.empty()) refuse_next("a number, a name or '('");
    if (is_digit(word[0]) || word[0] == '.') return number(at, word);
    take(word);
    if (take("(")) return call(at, word);
    if (word == "true" || word == "false") {
      return add({.offset = at, .number = word == "true" ? 1.0 : 0.0});
    }
    return add({.kind = Term::Kind::kName, .offset = at, .name = std::string(word)});
  }

  uint8_t number(size_t at, std::string_view word) {
    const bool hex = word.size() > 2 && (word.starts_with("0x") || word.starts_with("0X"));
    double value = 0;
    const auto [end, error] =
        std::from_chars(rest_.data() + (hex ? 2 : 0), rest_.data() + rest_.size(), value,
                        hex ? std::chars_format::hex : std::chars_format::general);
    rest_.remove_prefix(static_cast<size_t>(end - rest_.data()));
    if (error != std::errc() || !std::isfinite(value) || !next_word().empty()) {
      formula_.refuse(at, text("'{}' is not a number such as 128, 0x80, 0.5 or 1e6", word));
    }
    return add({.offset = at, .number = value});
  }

  uint8_t call(size_t at, std::string_view function) {
    if (function != "min" && function != "max" && function != "floor") {
      formula_.refuse(at, text("unknown function '{}'; there are min, max and floor", function));
    }
    uint8_t result = nested(&Parser::conditional);
    if (function == "floor") {
      result = add(at, Operator::kFloor, result, result);
    } else {
      const Operator op = function == "min" ? Operator::kMin : Operator::kMax;
      expect(",");
      do {
        result = add(at, op, result, nested(&Parser::conditional));
      } while (take(","));
    }
    expect(")");
    return result;
  }

  Formula& formula_;
  std::string_view rest_;
  size_t nesting_ = 0;
};

Formula::Formula(std::string source, std::string context)
    : source_(std::move(source)), context_(std::move(context)) {
  if (source_.size() > kMaxLength) {
    fail("{} is longer than the limit of {} characters", context_, kMaxLength);
  }
  Parser(*this).read();
}

void Formula::refuse(size_t offset, std::string_view why) const {
  std::string line = source_;
  std::ranges::replace_if(
      line, [](uint8_t c) { return c < ' ' || c == 0x7F; }, ' ');
  fail("{}, column {}: {}\n  {}\n  {}^", context_, offset + 1, why, line, std::string(offset, ' '));
}

double Formula::value_of(const Term& term, const Lookup& lookup) const {
  if (term.kind == Term::Kind::kNumber) return term.number;
  if (term.kind == Term::Kind::kName) return lookup(term);
  if (term.op >= Operator::kBitOr) refuse(term.offset, "only serialise has operators on bits");
  std::array<double, 3> values{};
  for (size_t i = 0; i < values.size(); ++i) {
    if (i > 0 && term.operands[i] == term.operands[i - 1]) break;
    values[i] = value_of(terms_[term.operands[i]], lookup);
  }
  return operate(term.op, values[0], values[1], values[2]);
}

const std::string& Formula::choice_of(const Term& term, const Lookup& lookup,
                                      const Check& check) const {
  if (term.kind == Term::Kind::kName) {
    check(term);
    return term.name;
  }
  if (term.kind != Term::Kind::kOperation || term.op != Operator::kSelect) {
    refuse(term.offset, "expected a name, or CONDITION ? NAME : NAME");
  }
  const bool condition = value_of(terms_[term.operands[0]], lookup) != 0;
  const std::string& if_true = choice_of(terms_[term.operands[1]], lookup, check);
  const std::string& if_false = choice_of(terms_[term.operands[2]], lookup, check);
  return condition ? if_true : if_false;
}

}  // namespace warpwise::spec
