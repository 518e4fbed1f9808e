#include "ptx/syntax/instruction.h"

#include <utility>

#include "base/error.h"
#include "ptx/syntax/expression.h"

namespace warpwise::ptx::syntax {
namespace {

using Kind = Operand::Kind;

Operand operand_of(Constant constant) {
  Kind kind = Kind::kInteger;
  if (constant.kind == Constant::Kind::kFloat32) kind = Kind::kFloat32;
  if (constant.kind == Constant::Kind::kFloat64) kind = Kind::kFloat64;
  return {.kind = kind, .value = constant.bits};
}

class OperandParser {
 public:
  OperandParser(Lexer& lexer, std::string_view opcode, const ArrayScopes& arrays)
      : lexer_(lexer), opcode_(opcode), arrays_(arrays) {}

  Operand parse() {
    if (lexer_.accept("[")) return address();
    if (opcode_ == "call" && lexer_.accept("(")) return group(Kind::kList, ")");
    Operand first = vector_or_scalar();
    if (!lexer_.accept("|")) return first;
    Operand pair{.kind = Kind::kPair};
    pair.elements.push_back(std::move(first));
    pair.elements.push_back(scalar());
    return pair;
  }

 private:
  Operand vector_or_scalar() { return lexer_.accept("{") ? group(Kind::kVector, "}") : scalar(); }

  Operand group(Kind kind, std::string_view close) {
    Operand result{.kind = kind};
    if (kind == Kind::kList && lexer_.accept(close)) return result;
    do {
      result.elements.push_back(scalar());
    } while (lexer_.accept(","));
    if (!lexer_.accept(close)) lexer_.fail_expected(text("',' or '{}'", close));
    return result;
  }

  Operand address() {
    Operand result{.kind = Kind::kAddress};
    if (at_name(lexer_)) {
      result = name();
      result.kind = Kind::kAddress;
    } else {
      result.value = parse_integer(lexer_, "an address");
    }
    while (lexer_.accept(",")) result.elements.push_back(vector_or_scalar());
    lexer_.expect("]");
    lexer_.accept(".unified");  // It only confirms what the variable's declaration says.
    return result;
  }

  Operand scalar() {
    if (lexer_.accept("_")) return {.kind = Kind::kSink};
    if (at_name(lexer_)) return name();
    if ((lexer_.at("!") || (lexer_.at("-") && opcode_ == "vmad")) && name_follows()) {
      const bool minus = lexer_.take().text == "-";
      Operand result = name();
      result.minus = minus;
      result.negated = !minus;
      return result;
    }
    return operand_of(parse_constant(lexer_));
  }

  bool name_follows() const {
    Lexer ahead = lexer_;
    ahead.take();
    return at_name(ahead);
  }

  Operand name() {
    const Token token = lexer_.take();
    Operand result{.kind = Kind::kName, .name = std::string(token.text)};
    if (lexer_.accept("[")) {
      // table[3] is an address for mov and cvta to take, and a place in memory for the others.
      const uint64_t stride = arrays_.element_size(result.name);
      if (stride == 0) lexer_.fail_at(token.position, text("'{}' is not an array", result.name));
      if (opcode_ != "mov" && opcode_ != "cvta") result.kind = Kind::kAddress;
      result.value = stride * parse_integer(lexer_, "a constant index");
      lexer_.expect("]");
    }
    result.has_offset = lexer_.at("+");
    result.value += parse_offset(lexer_);
    return result;
  }

  Lexer& lexer_;
  std::string_view opcode_;
  const ArrayScopes& arrays_;
};

}  // namespace

Operand parse_guard(Lexer& lexer) {
  const bool negated = lexer.accept("!");
  return {.kind = Kind::kName, .negated = negated, .name = lexer.take_name("a predicate")};
}

Instruction parse_instruction(Lexer& lexer, const Token& mnemonic, const ArrayScopes& arrays) {
  Instruction instruction{.mnemonic = std::string(mnemonic.text), .position = mnemonic.position};
  // Inline assembly sometimes puts spaces between the modifiers.
  while (lexer.at(Token::Kind::kDirective)) instruction.mnemonic += lexer.take().text;
  if (lexer.accept(";")) return instruction;

  constexpr size_t kUsualOperands = 3;
  instruction.operands.reserve(kUsualOperands);
  OperandParser operands(lexer, instruction.opcode(), arrays);
  do {
    instruction.operands.push_back(operands.parse());
  } while (lexer.accept(","));
  if (!lexer.accept(";")) lexer.fail_expected("',' or ';'");
  return instruction;
}

}  // namespace warpwise::ptx::syntax
