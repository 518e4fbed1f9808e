#include "ptx/syntax/declaration.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/error.h"
#include "ptx/syntax/expression.h"
#include "ptx/syntax/initializer.h"
#include "ptx/syntax/limits.h"

namespace warpwise::ptx::syntax {
namespace {

/// In a declaration, .shared::cta is .shared.
std::optional<Space> space_ahead(const Lexer& lexer) {
  const std::string_view name = lexer.directive();
  return space_named(name.substr(0, name.find("::")));
}

uint32_t parse_alignment(Lexer& lexer) {
  if (lexer.at(Token::Kind::kInteger) && !std::has_single_bit(lexer.peek().value)) {
    lexer.fail_expected("an alignment that is a power of two");
  }
  return static_cast<uint32_t>(lexer.take_integer("an alignment", kMaxAlignment));
}

/// An alignment after .ptr is that of the memory pointed to, not of the parameter.
std::string parse_pointer(Lexer& lexer) {
  std::string attributes = ".ptr";
  if (space_ahead(lexer)) attributes += text(" {}", lexer.take().text);
  if (lexer.accept(".align")) attributes += text(" .align {}", parse_alignment(lexer));
  return attributes;
}

/// Everything before the name. PTX fixes the order only loosely.
Variable parse_specifiers(Lexer& lexer) {
  Variable variable;
  std::optional<Space> space;
  std::optional<Type> type;
  while (lexer.at(Token::Kind::kDirective)) {
    if (!space && space_ahead(lexer)) {
      space = space_ahead(lexer);
      lexer.take();
    } else if (!type && type_named(lexer.directive())) {
      type = type_named(lexer.directive());
      lexer.take();
    } else if (lexer.at(".v2") || lexer.at(".v4") || lexer.at(".v8")) {
      variable.vector_width = static_cast<uint32_t>(lexer.take().text.back() - '0');
    } else if (lexer.accept(".align")) {
      variable.declared_alignment = parse_alignment(lexer);
    } else if (lexer.accept(".attribute")) {
      variable.attributes = parse_attributes(lexer, variable.managed);
    } else if (lexer.accept(".ptr")) {
      variable.attributes = parse_pointer(lexer);
    } else {
      break;
    }
  }
  if (!space) lexer.fail_expected("a state space, such as .param");
  if (!type) lexer.fail_expected("a type, such as .b32");
  variable.space = *space;
  variable.type = *type;
  return variable;
}

void parse_dimensions(Lexer& lexer, Variable& variable) {
  uint64_t bytes = variable.element_size();
  while (lexer.accept("[")) {
    const uint64_t extent = lexer.at("]") ? 0 : parse_integer(lexer, "a size", kMaxVariableBytes);
    const char* problem = nullptr;
    if (extent == 0 && !variable.dimensions.empty())
      problem = "lacks the size of an inner dimension";
    if (extent > kMaxVariableBytes / bytes) problem = "is larger than the limit of 1 TiB";
    if (variable.dimensions.size() == kMaxDimensions) problem = "has more than 32 dimensions";
    if (problem != nullptr)
      lexer.fail_at(variable.position, text("'{}' {}", variable.name, problem));
    lexer.expect("]");
    bytes *= std::max<uint64_t>(extent, 1);
    variable.dimensions.push_back(extent);
  }
}

Variable parse_declarator(Lexer& lexer, Variable variable) {
  variable.position = lexer.peek().position;
  variable.name = lexer.take_name("a name for the variable");
  if (lexer.accept("<")) {
    variable.range = static_cast<uint32_t>(lexer.take_integer("a count", kMaxRegisterRange));
    lexer.expect(">");
  }
  parse_dimensions(lexer, variable);
  return variable;
}

}  // namespace

Linkage parse_linkage(Lexer& lexer) {
  const std::optional<Linkage> linkage = linkage_named(lexer.directive());
  if (linkage) lexer.take();
  return linkage.value_or(Linkage::kInternal);
}

bool at_variable(const Lexer& lexer) { return space_ahead(lexer) || lexer.at(".align"); }

std::vector<Variable> parse_variables(Lexer& lexer, Linkage linkage) {
  Variable common = parse_specifiers(lexer);
  common.linkage = linkage;
  std::vector<Variable> variables;
  do {
    if (!variables.empty()) lexer.expand(common.attributes.size(), lexer.peek().position);
    variables.push_back(parse_declarator(lexer, common));
    if (lexer.accept("=")) parse_initializer(lexer, variables.back());
  } while (lexer.accept(","));
  lexer.expect(";");
  return variables;
}

std::vector<Variable> parse_parameters(Lexer& lexer) {
  std::vector<Variable> parameters;
  if (!lexer.accept("(") || lexer.accept(")")) return parameters;
  do {
    parameters.push_back(parse_declarator(lexer, parse_specifiers(lexer)));
  } while (lexer.accept(","));
  if (!lexer.accept(")")) lexer.fail_expected("',' or ')'");
  return parameters;
}

std::string parse_attributes(Lexer& lexer, bool& managed) {
  std::string rest;
  lexer.expect("(");
  do {
    if (lexer.accept(".managed")) {
      managed = true;
      continue;
    }
    if (!lexer.accept(".unified")) lexer.fail_expected(".managed or .unified");
    lexer.expect("(");
    const uint64_t high = lexer.take_integer("the upper half of an identifier");
    lexer.expect(",");
    const uint64_t low = lexer.take_integer("the lower half of an identifier");
    lexer.expect(")");
    rest = text(".attribute(.unified({}, {}))", high, low);
  } while (lexer.accept(","));
  lexer.expect(")");
  return rest;
}

}  // namespace warpwise::ptx::syntax
