#include "ptx/parser.h"

#include <charconv>
#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "ptx/hoist.h"
#include "ptx/legacy.h"
#include "ptx/syntax/declaration.h"
#include "ptx/syntax/function.h"
#include "ptx/syntax/lexer.h"

namespace warpwise::ptx {
namespace {

using syntax::Token;

class ModuleParser {
 public:
  ModuleParser(std::string_view source, std::string origin)
      : lexer_(source, origin), module_{.origin = std::move(origin)} {}

  Module parse() {
    version();
    if (!lexer_.at(".target")) lexer_.fail_expected("'.target'");
    while (!lexer_.at(Token::Kind::kEnd)) directive();
    return std::move(module_);
  }

 private:
  void version() {
    if (!lexer_.accept(".version")) lexer_.fail_expected("'.version', with which PTX starts");
    const std::string_view number = lexer_.peek().text;
    const char* end = number.data() + number.size();
    const auto major = std::from_chars(number.data(), end, module_.version_major);
    if (major.ec == std::errc() && major.ptr != end && *major.ptr == '.') {
      const auto minor = std::from_chars(major.ptr + 1, end, module_.version_minor);
      if (minor.ec == std::errc() && minor.ptr == end) {
        lexer_.take();
        return;
      }
    }
    lexer_.fail_expected("a version such as 8.5");
  }

  void directive() {
    if (lexer_.accept(".target")) {
      target();
    } else if (lexer_.accept(".address_size")) {
      if (!lexer_.at("32") && !lexer_.at("64")) lexer_.fail_expected("32 or 64");
      module_.address_size = static_cast<uint32_t>(lexer_.take().value);
    } else if (lexer_.accept(".file")) {
      file();
    } else if (lexer_.accept(".section")) {
      section();
    } else if (lexer_.accept(".alias")) {
      alias();
    } else if (lexer_.accept(".pragma")) {
      module_.pragmas.push_back(syntax::parse_pragma(lexer_));
    } else if (!lexer_.accept(";")) {
      declaration();
    }
  }

  /// A later .target may only raise the earlier one, so the last covers the whole module.
  void target() {
    module_.targets.clear();
    do {
      module_.targets.push_back(lexer_.take_name("a target such as sm_90"));
    } while (lexer_.accept(","));
  }

  void file() {
    const auto index = static_cast<uint32_t>(lexer_.take_integer("a file number", UINT32_MAX));
    std::string path = lexer_.take_string("a file name");
    if (lexer_.at(Token::Kind::kString)) {  // LLVM may give the folder first.
      const std::string name = lexer_.take_string("a file name");
      path = name.starts_with('/') || path.empty() ? name : text("{}/{}", path, name);
    }
    module_.files[index] = std::move(path);
    if (!lexer_.accept(",")) return;
    FileStamp& stamp = module_.file_stamps[index];
    stamp.time = lexer_.take_integer("a timestamp");
    if (lexer_.accept(",")) stamp.size = lexer_.take_integer("a file size");
  }

  void section() {
    if (!lexer_.at(Token::Kind::kDirective) && !lexer_.at(Token::Kind::kWord)) {
      lexer_.fail_expected("the name of a section");
    }
    module_.sections.push_back({std::string(lexer_.take().text), lexer_.take_braced_text()});
  }

  void alias() {
    const std::string name = lexer_.take_name("a name for the alias");
    lexer_.expect(",");
    module_.aliases[name] = lexer_.take_name("a function");
    lexer_.expect(";");
  }

  void declaration() {
    const Linkage linkage = syntax::parse_linkage(lexer_);
    if (lexer_.at(".entry") || lexer_.at(".func")) {
      Function function = syntax::parse_function(lexer_, linkage, arrays_);
      if (function.has_body) define(function.name, function.position);
      const auto grow = [&](size_t bytes) { lexer_.expand(bytes, function.position); };
      for (Variable& variable : hoist_module_variables(function, grow)) add(std::move(variable));
      module_.functions.push_back(std::move(function));
      return;
    }
    if (!syntax::at_variable(lexer_)) lexer_.fail_expected("a function, a variable or a directive");
    for (Variable& variable : syntax::parse_variables(lexer_, linkage)) add(std::move(variable));
  }

  void add(Variable variable) {
    if (variable.linkage != Linkage::kExtern) define(variable.name, variable.position);
    variable.functions_before = module_.functions.size();
    arrays_.declare(variable);
    module_.variables.push_back(std::move(variable));
  }

  void define(const std::string& name, Position position) {
    const auto [first, is_new] = definition_lines_.emplace(name, position.line);
    if (is_new) return;
    lexer_.fail_at(position, text("'{}' is already defined at line {}", name, first->second));
  }

  syntax::Lexer lexer_;
  Module module_;
  syntax::ArrayScopes arrays_;
  std::unordered_map<std::string, uint32_t> definition_lines_;
};

}  // namespace

Module parse(std::string_view text, std::string origin) {
  Module module = ModuleParser(text, std::move(origin)).parse();
  spell_out_legacy_defaults(module);
  return module;
}

}  // namespace warpwise::ptx
