#include "ptx/syntax/expression.h"

#include <array>
#include <bit>
#include <compare>

#include "base/bits.h"
#include "base/error.h"
#include "ptx/syntax/limits.h"

namespace warpwise::ptx::syntax {
namespace {

constexpr std::string_view kWarpSizeName = "WARP_SZ";

struct BinaryOperator {
  std::string_view spelling;
  int precedence;
};

constexpr int kEquality = 6;
constexpr int kOrdering = 7;
constexpr auto kBinaryOperators = std::to_array<BinaryOperator>({
    {"||", 1},
    {"&&", 2},
    {"|", 3},
    {"^", 4},
    {"&", 5},
    {"==", kEquality},
    {"!=", kEquality},
    {"<", kOrdering},
    {">", kOrdering},
    {"<=", kOrdering},
    {">=", kOrdering},
    {"<<", 8},
    {">>", 8},
    {"+", 9},
    {"-", 9},
    {"*", 10},
    {"/", 10},
    {"%", 10},
});

/// 0 if the token is no binary operator.
int precedence_of(const Token& token) {
  if (token.text == "," || token.text == ";" || token.text == "]") return 0;
  for (const BinaryOperator& candidate : kBinaryOperators) {
    if (candidate.spelling == token.text) return candidate.precedence;
  }
  return 0;
}

Constant truth(bool value) { return {Constant::Kind::kSigned, value ? 1U : 0U}; }
Constant real(double value) { return {Constant::Kind::kFloat64, std::bit_cast<uint64_t>(value)}; }
int64_t as_signed(Constant value) { return static_cast<int64_t>(value.bits); }

/// The usual arithmetic conversions.
Constant::Kind common_kind(Constant a, Constant b) {
  if (!a.is_integer() || !b.is_integer()) return Constant::Kind::kFloat64;
  return a.kind == Constant::Kind::kUnsigned ? a.kind : b.kind;
}

bool compare(std::string_view op, Constant a, Constant b) {
  std::partial_ordering order = a.bits <=> b.bits;
  if (common_kind(a, b) == Constant::Kind::kSigned) order = as_signed(a) <=> as_signed(b);
  if (common_kind(a, b) == Constant::Kind::kFloat64) order = a.to_double() <=> b.to_double();
  if (op == "!=") return !std::is_eq(order);
  return (op[0] == '<' && std::is_lt(order)) || (op[0] == '>' && std::is_gt(order)) ||
         (op.back() == '=' && std::is_eq(order));
}

Constant negate(Constant value) {
  if (value.is_integer()) return {value.kind, 0 - value.bits};
  return {value.kind,
          value.bits ^ (uint64_t{1} << (value.kind == Constant::Kind::kFloat32 ? 31 : 63))};
}

/// `b` is not zero if `op` divides.
Constant integer_arithmetic(std::string_view op, Constant a, Constant b) {
  const Constant::Kind kind = common_kind(a, b);
  const uint64_t shift = b.bits % 64;
  if (op == "||") return truth(a.bits != 0 || b.bits != 0);
  if (op == "&&") return truth(a.bits != 0 && b.bits != 0);
  switch (op[0]) {
    case '+': return {kind, a.bits + b.bits};
    case '-': return {kind, a.bits - b.bits};
    case '*': return {kind, a.bits * b.bits};
    case '|': return {kind, a.bits | b.bits};
    case '^': return {kind, a.bits ^ b.bits};
    case '&': return {kind, a.bits & b.bits};
    case '%': return {Constant::Kind::kUnsigned, a.bits % b.bits};
    case '<': return {a.kind, a.bits << shift};
    case '>':
      if (a.kind == Constant::Kind::kUnsigned) return {a.kind, a.bits >> shift};
      return {a.kind, static_cast<uint64_t>(as_signed(a) >> shift)};
    default:
      if (kind == Constant::Kind::kUnsigned) return {kind, a.bits / b.bits};
      if (as_signed(b) == -1) return negate(a);  // The host traps on INT64_MIN / -1.
      return {kind, static_cast<uint64_t>(as_signed(a) / as_signed(b))};
  }
}

class Evaluator {
 public:
  explicit Evaluator(Lexer& lexer) : lexer_(lexer) {}

  Constant conditional(unsigned depth) {
    const Constant condition = binary(1, depth);
    if (!lexer_.at("?")) return condition;
    require_integer(lexer_.take(), condition);
    const Constant if_true = conditional(depth + 1);
    lexer_.expect(":");
    const Constant if_false = conditional(depth + 1);
    const Constant chosen = condition.bits != 0 ? if_true : if_false;
    const Constant::Kind kind = common_kind(if_true, if_false);
    return kind == Constant::Kind::kFloat64 ? real(chosen.to_double())
                                            : Constant{kind, chosen.bits};
  }

 private:
  Constant binary(int least_precedence, unsigned depth) {
    Constant left = unary(depth);
    while (true) {
      const int precedence = precedence_of(lexer_.peek());
      if (precedence < least_precedence) return left;
      const Token op = lexer_.take();
      const Constant right = binary(precedence + 1, depth + 1);
      left = precedence == kEquality || precedence == kOrdering
                 ? truth(compare(op.text, left, right))
                 : arithmetic(op, left, right);
    }
  }

  Constant arithmetic(const Token& op, Constant a, Constant b) const {
    if (common_kind(a, b) == Constant::Kind::kFloat64) {
      if (op.text == "+") return real(a.to_double() + b.to_double());
      if (op.text == "-") return real(a.to_double() - b.to_double());
      if (op.text == "*") return real(a.to_double() * b.to_double());
      if (op.text == "/") return real(a.to_double() / b.to_double());
    }
    require_integer(op, a);
    require_integer(op, b);
    if ((op.text == "/" || op.text == "%") && b.bits == 0) {
      lexer_.fail_at(op.position, "division by zero in a constant expression");
    }
    return integer_arithmetic(op.text, a, b);
  }

  Constant unary(unsigned depth) {
    if (depth > kMaxNesting) {
      lexer_.fail_at(lexer_.peek().position,
                     text("the expression is nested more than {} deep", kMaxNesting));
    }
    if (!lexer_.at(Token::Kind::kSymbol)) return literal();
    if (lexer_.accept("+")) return unary(depth + 1);
    if (lexer_.accept("-")) return negate(unary(depth + 1));
    if (lexer_.accept("(")) return parenthesised(depth + 1);
    if (!lexer_.at("!") && !lexer_.at("~")) return literal();
    const Token op = lexer_.take();
    const Constant value = unary(depth + 1);
    require_integer(op, value);
    return op.text == "!" ? truth(value.bits == 0)
                          : Constant{Constant::Kind::kUnsigned, ~value.bits};
  }

  Constant parenthesised(unsigned depth) {
    if (lexer_.at(".s64") || lexer_.at(".u64")) {
      const Token cast = lexer_.take();
      lexer_.expect(")");
      const Constant value = unary(depth);
      require_integer(cast, value);
      return {cast.text == ".s64" ? Constant::Kind::kSigned : Constant::Kind::kUnsigned,
              value.bits};
    }
    const Constant value = conditional(depth);
    lexer_.expect(")");
    return value;
  }

  Constant literal() {
    if (lexer_.at(Token::Kind::kInteger)) {
      const Token token = lexer_.take();
      const bool is_unsigned = token.text.ends_with('U') || token.value > INT64_MAX;
      return {is_unsigned ? Constant::Kind::kUnsigned : Constant::Kind::kSigned, token.value};
    }
    if (lexer_.at(Token::Kind::kFloat32)) return {Constant::Kind::kFloat32, lexer_.take().value};
    if (lexer_.at(Token::Kind::kFloat64)) return {Constant::Kind::kFloat64, lexer_.take().value};
    if (lexer_.accept(kWarpSizeName)) return {Constant::Kind::kSigned, kWarpSize};
    lexer_.fail_expected("a value");
  }

  void require_integer(const Token& op, Constant value) const {
    if (value.is_integer()) return;
    lexer_.fail_at(op.position, text("'{}' needs an integer, not a floating-point value", op.text));
  }

  Lexer& lexer_;
};

}  // namespace

double Constant::to_double() const {
  switch (kind) {
    case Constant::Kind::kSigned: return static_cast<double>(static_cast<int64_t>(bits));
    case Constant::Kind::kUnsigned: return static_cast<double>(bits);
    case Constant::Kind::kFloat32: return std::bit_cast<float>(static_cast<uint32_t>(bits));
    default: return std::bit_cast<double>(bits);
  }
}

bool at_name(const Lexer& lexer) {
  return lexer.at(Token::Kind::kWord) && !lexer.at(kWarpSizeName);
}

Constant parse_constant(Lexer& lexer) { return Evaluator(lexer).conditional(0); }

uint64_t parse_integer(Lexer& lexer, std::string_view what, uint64_t most) {
  if (at_name(lexer)) lexer.fail_expected(what);
  const Position position = lexer.peek().position;
  const Constant value = parse_constant(lexer);
  if (!value.is_integer()) {
    lexer.fail_at(position, text("expected {}, found a floating-point value", what));
  }
  if (value.bits > most) {
    lexer.fail_at(position,
                  text("expected {} from 0 to {}, found {}", what, most, as_signed(value)));
  }
  return value.bits;
}

uint64_t parse_offset(Lexer& lexer) {
  return lexer.accept("+") || lexer.at("-") ? parse_integer(lexer, "a constant offset") : 0;
}

}  // namespace warpwise::ptx::syntax
