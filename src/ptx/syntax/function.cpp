#include "ptx/syntax/function.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "ptx/syntax/declaration.h"
#include "ptx/syntax/expression.h"
#include "ptx/syntax/instruction.h"
#include "ptx/syntax/limits.h"

namespace warpwise::ptx::syntax {
namespace {

struct DirectiveForm {
  std::string_view name;
  size_t most_values;  // If it takes any, it needs one.
};

constexpr auto kFunctionDirectives = std::to_array<DirectiveForm>({
    {"abi_preserve", 1},
    {"abi_preserve_control", 1},
    {"blocksareclusters", 0},
    {"explicitcluster", 0},
    {"maxclusterrank", 1},
    {"maxnctapersm", 1},
    {"maxnreg", 1},
    {"maxntid", 3},
    {"minnctapersm", 1},
    {"noreturn", 0},
    {"reqnctapercluster", 3},
    {"reqntid", 3},
});

uint32_t take_uint32(Lexer& lexer, std::string_view what) {
  return static_cast<uint32_t>(lexer.take_integer(what, UINT32_MAX));
}

std::optional<FunctionDirective> parse_function_directive(Lexer& lexer) {
  for (const DirectiveForm& form : kFunctionDirectives) {
    if (form.name != lexer.directive()) continue;
    lexer.take();
    FunctionDirective directive{.name = std::string(form.name)};
    if (form.most_values == 0) return directive;
    do {
      directive.values.push_back(parse_integer(lexer, "a number", UINT32_MAX));
    } while (directive.values.size() < form.most_values && lexer.accept(","));
    return directive;
  }
  return std::nullopt;
}

SourceLocation parse_location(Lexer& lexer) {
  return {take_uint32(lexer, "a file number"), take_uint32(lexer, "a line number"),
          take_uint32(lexer, "a column number")};
}

Loc parse_loc(Lexer& lexer) {
  Loc loc{.location = parse_location(lexer)};
  while (lexer.accept(",")) {
    if (lexer.accept("inlined_at")) {
      loc.inlined_at = parse_location(lexer);
      continue;
    }
    if (!lexer.accept("function_name")) lexer.fail_expected("function_name or inlined_at");
    loc.function_name =
        lexer.at(".debug_str") ? std::string(lexer.take().text) : lexer.take_name("a label");
    if (lexer.accept("+")) loc.function_name += text("+{}", lexer.take_integer("an offset"));
  }
  return loc;
}

TargetList parse_target_list(Lexer& lexer, std::string name) {
  TargetList list{.name = std::move(name), .calls = lexer.take().text == ".calltargets"};
  do {
    std::string target = lexer.take_name(list.calls ? "a function" : "a label");
    if (lexer.accept("<")) {  // L<3> is L0, L1, L2.
      const uint64_t room = kMaxTargets - std::min<uint64_t>(list.targets.size(), kMaxTargets);
      const Position position = lexer.peek().position;
      const uint64_t count = lexer.take_integer("a count", room);
      constexpr uint64_t kBytesOfAString = 32;
      lexer.expand(count * (kBytesOfAString + target.size()), position);
      for (uint64_t i = 0; i < count; ++i) list.targets.push_back(text("{}{}", target, i));
      lexer.expect(">");
    } else {
      list.targets.push_back(std::move(target));
    }
  } while (lexer.accept(","));
  if (list.targets.empty()) lexer.fail_expected("at least one target");
  lexer.expect(";");
  return list;
}

CallPrototype parse_call_prototype(Lexer& lexer, std::string name) {
  CallPrototype prototype{.name = std::move(name), .results = parse_parameters(lexer)};
  lexer.expect("_");
  prototype.parameters = parse_parameters(lexer);
  while (const auto directive = parse_function_directive(lexer)) {
    prototype.attributes += text("{}.{}", prototype.attributes.empty() ? "" : " ", directive->name);
    if (!directive->values.empty()) prototype.attributes += text(" {}", directive->values[0]);
  }
  lexer.expect(";");
  return prototype;
}

class BodyParser {
 public:
  BodyParser(Lexer& lexer, Function& function, ArrayScopes& arrays)
      : lexer_(lexer), function_(function), body_(function.body), arrays_(arrays) {}

  /// Starts after the opening brace.
  void parse() {
    arrays_.open();
    for (const Variable& result : function_.results) arrays_.declare(result);
    for (const Variable& parameter : function_.parameters) arrays_.declare(parameter);
    while (true) {
      if (lexer_.at(Token::Kind::kWord)) {
        label_or_instruction();
      } else if (lexer_.at(Token::Kind::kDirective)) {
        directive();
      } else if (lexer_.accept("@")) {
        guarded_instruction();
      } else if (lexer_.at("{")) {
        open_scope();
      } else if (lexer_.accept("}")) {
        arrays_.close();
        if (depth_-- == 0) return;
        body_.emplace_back(CloseScope{});
      } else if (!lexer_.accept(";")) {
        lexer_.fail_expected(text("a statement or the '}}' that ends {}", function_.name));
      }
    }
  }

 private:
  void open_scope() {
    const Position position = lexer_.take().position;
    if (++depth_ > kMaxNesting) {
      lexer_.fail_at(position, text("braces are nested more than {} deep", kMaxNesting));
    }
    arrays_.open();
    body_.emplace_back(OpenScope{});
  }

  void label_or_instruction() {
    const Token word = lexer_.take();
    if (!lexer_.accept(":")) {
      body_.emplace_back(parse_instruction(lexer_, word, arrays_));
    } else if (lexer_.at(".branchtargets") || lexer_.at(".calltargets")) {
      body_.emplace_back(parse_target_list(lexer_, std::string(word.text)));
    } else if (lexer_.accept(".callprototype")) {
      body_.emplace_back(parse_call_prototype(lexer_, std::string(word.text)));
    } else {
      body_.emplace_back(Label{std::string(word.text), word.position});
    }
  }

  void guarded_instruction() {
    Operand guard = parse_guard(lexer_);
    if (!lexer_.at(Token::Kind::kWord)) lexer_.fail_expected("an instruction");
    Instruction instruction = parse_instruction(lexer_, lexer_.take(), arrays_);
    instruction.guard = std::move(guard);
    body_.emplace_back(std::move(instruction));
  }

  void directive() {
    if (lexer_.accept(".loc")) {
      body_.emplace_back(parse_loc(lexer_));
    } else if (lexer_.accept(".pragma")) {
      body_.emplace_back(parse_pragma(lexer_));
    } else {
      const Linkage linkage = parse_linkage(lexer_);
      if (!at_variable(lexer_)) lexer_.fail_expected("a declaration, .loc or .pragma");
      for (Variable& variable : parse_variables(lexer_, linkage)) {
        arrays_.declare(variable);
        body_.emplace_back(std::move(variable));
      }
    }
  }

  Lexer& lexer_;
  const Function& function_;
  std::vector<Statement>& body_;
  ArrayScopes& arrays_;
  unsigned depth_ = 0;
};

}  // namespace

Pragma parse_pragma(Lexer& lexer) {
  Pragma pragma;
  do {
    pragma.strings.push_back(lexer.take_string("a string"));
  } while (lexer.accept(","));
  lexer.expect(";");
  return pragma;
}

Function parse_function(Lexer& lexer, Linkage linkage, ArrayScopes& arrays) {
  Function function{.linkage = linkage, .position = lexer.peek().position};
  function.is_kernel = lexer.take().text == ".entry";
  if (lexer.accept(".attribute")) {
    bool managed = false;
    function.attributes = parse_attributes(lexer, managed);
    if (managed) lexer.fail_at(function.position, "only a variable can be .managed");
  }
  if (!function.is_kernel) function.results = parse_parameters(lexer);
  function.name = lexer.take_name("a name for the function");
  function.parameters = parse_parameters(lexer);
  while (true) {
    if (auto directive = parse_function_directive(lexer)) {
      function.directives.push_back(std::move(*directive));
    } else if (lexer.accept(".pragma")) {
      function.pragmas.push_back(parse_pragma(lexer));
    } else {
      break;
    }
  }
  if (lexer.accept(";")) return function;
  if (!lexer.accept("{")) lexer.fail_expected("'{', ';' or a directive such as .maxntid");
  function.has_body = true;
  BodyParser(lexer, function, arrays).parse();
  return function;
}

}  // namespace warpwise::ptx::syntax
