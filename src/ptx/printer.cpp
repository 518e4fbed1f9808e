#include "ptx/printer.h"

#include <algorithm>

#include "base/error.h"
#include "ptx/syntax/initializer.h"
#include "ptx/syntax/literal.h"

namespace warpwise::ptx {
namespace {

template <typename Item, typename Print>
std::string joined(const std::vector<Item>& items, Print print_item,
                   std::string_view separator = ", ") {
  std::string out;
  for (const Item& item : items) {
    if (&item != items.data()) out += separator;
    out += print_item(item);
  }
  return out;
}

std::string joined(const std::vector<std::string>& names) {
  return joined(names, [](const std::string& name) { return name; });
}

std::string joined(const std::vector<Operand>& operands) {
  return joined(operands, [](const Operand& operand) { return print(operand); });
}

/// Older PTX is raised to what its printed form needs: version 2.3 for `.address_size`, and sm_20
/// for the roundings that the parser has spelt out.
std::string heading(const Module& module) {
  const auto [major, minor] =
      std::max<std::pair<uint32_t, uint32_t>>({module.version_major, module.version_minor}, {2, 3});
  std::vector<std::string> targets = module.targets;
  std::erase(targets, "map_f64_to_f32");  // Only for sm_12 and older.
  for (std::string& target : targets) {
    if (std::string_view(target).substr(0, target.size() - 1).ends_with("_1")) target = "sm_20";
  }
  return text(".version {}.{}\n.target {}\n.address_size {}\n\n", major, minor, joined(targets),
              module.address_size);
}

std::string number(uint64_t bits) { return std::to_string(static_cast<int64_t>(bits)); }
std::string float32(uint64_t bits) { return text("0f{:08X}", bits); }
std::string float64(uint64_t bits) { return text("0d{:016X}", bits); }

/// ptxas wants "+-8", not "-8".
std::string offset_suffix(uint64_t offset) {
  return offset == 0 ? "" : text("+{}", number(offset));
}

std::string offset_suffix(const Operand& operand) {
  return operand.has_offset && operand.value == 0 ? "+0" : offset_suffix(operand.value);
}

std::string linkage_prefix(Linkage linkage) {
  return linkage == Linkage::kInternal ? "" : text(".{} ", name_of(linkage));
}

/// Puts the braces back around a flat Initializer.
class InitializerPrinter {
 public:
  InitializerPrinter(const Variable& variable, const Initializer& initializer, std::string& out)
      : initializer_(initializer),
        type_(variable.type),
        extents_(syntax::brace_extents(variable)),
        out_(out) {}

  void print(size_t level = 0) {
    if (level == extents_.size()) {
      out_ += scalar();
      offset_ += size_of(type_);
      return;
    }
    out_ += '{';
    for (uint64_t i = 0; i < extents_[level] && offset_ < initializer_.bytes.size(); ++i) {
      if (i != 0) out_ += ", ";
      print(level + 1);
    }
    out_ += '}';
  }

 private:
  std::string scalar() {
    const std::vector<Relocation>& relocations = initializer_.relocations;
    if (next_relocation_ < relocations.size() && relocations[next_relocation_].offset == offset_) {
      return address(relocations[next_relocation_++]);
    }
    uint64_t bits = 0;
    const size_t end = std::min(offset_ + size_of(type_), initializer_.bytes.size());
    for (size_t i = end; i > offset_; --i) bits = bits << 8 | initializer_.bytes[i - 1];
    if (type_ == Type::kF32) return float32(bits);
    return type_ == Type::kF64 ? float64(bits) : number(bits);
  }

  static std::string address(const Relocation& relocation) {
    std::string out =
        relocation.generic ? text("generic({})", relocation.symbol) : relocation.symbol;
    out += offset_suffix(static_cast<uint64_t>(relocation.addend));
    return relocation.size == 1 ? text("0x{:X}({})", uint64_t{0xFF} << relocation.shift, out) : out;
  }

  const Initializer& initializer_;
  Type type_;
  std::vector<uint64_t> extents_;
  std::string& out_;
  size_t offset_ = 0;
  size_t next_relocation_ = 0;
};

std::string declaration(const Variable& variable) {
  // PTX 1.4 is the last with this space, and `heading` gives a later version.
  if (variable.space == Space::kTex) {
    return text("{}.global .texref {}", linkage_prefix(variable.linkage), variable.name);
  }
  std::string out = text("{}.{}", linkage_prefix(variable.linkage), name_of(variable.space));
  const bool is_pointer = variable.attributes.starts_with(".ptr");
  if (variable.managed) out += " .attribute(.managed)";
  if (!variable.attributes.empty() && !is_pointer) out += text(" {}", variable.attributes);
  if (variable.declared_alignment != 0) out += text(" .align {}", variable.declared_alignment);
  if (variable.vector_width > 1) out += text(" .v{}", variable.vector_width);
  out += text(" .{}", name_of(variable.type));
  if (is_pointer) out += text(" {}", variable.attributes);
  out += text(" {}", variable.name);
  if (variable.range) out += text("<{}>", *variable.range);
  for (const uint64_t extent : variable.dimensions)
    out += extent == 0 ? "[]" : text("[{}]", extent);
  if (!variable.properties.empty()) out += text(" = {{{}}}", variable.properties);
  if (variable.initializer) {
    out += " = ";
    InitializerPrinter(variable, *variable.initializer, out).print();
  }
  return out;
}

std::string result_list(const std::vector<Variable>& results) {
  return results.empty() ? "" : text("({}) ", joined(results, declaration));
}

std::string location(const SourceLocation& place) {
  return text("{} {} {}", place.file, place.line, place.column);
}

// One line for each kind of statement.

std::string line(const Instruction& instruction) { return print(instruction) + ';'; }
std::string line(const Variable& variable) { return declaration(variable) + ';'; }
std::string line(const Label& label) { return label.name + ':'; }
std::string line(OpenScope /*scope*/) { return "{"; }
std::string line(CloseScope /*scope*/) { return "}"; }

std::string line(const Loc& loc) {
  std::string out = text(".loc {}", location(loc.location));
  if (!loc.function_name.empty()) out += text(", function_name {}", loc.function_name);
  if (loc.inlined_at) out += text(", inlined_at {}", location(*loc.inlined_at));
  return out;
}

std::string line(const Pragma& pragma) {
  return text(".pragma {};", joined(pragma.strings, syntax::quote));
}

std::string line(const TargetList& list) {
  return text("{}: .{}targets {};", list.name, list.calls ? "call" : "branch",
              joined(list.targets));
}

std::string line(const CallPrototype& prototype) {
  return text("{}: .callprototype {}_ ({}){}{};", prototype.name, result_list(prototype.results),
              joined(prototype.parameters, declaration), prototype.attributes.empty() ? "" : " ",
              prototype.attributes);
}

void print_body(const std::vector<Statement>& body, std::string& out) {
  size_t depth = 1;
  for (const Statement& statement : body) {
    if (std::holds_alternative<CloseScope>(statement)) --depth;
    if (!std::holds_alternative<Label>(statement)) out.append(depth, '\t');
    out += std::visit([](const auto& kind) { return line(kind); }, statement);
    out += '\n';
    if (std::holds_alternative<OpenScope>(statement)) ++depth;
  }
}

void print_function(const Function& function, std::string& out) {
  out += text("\n{}.{} ", linkage_prefix(function.linkage), function.is_kernel ? "entry" : "func");
  if (!function.attributes.empty()) out += function.attributes + ' ';
  out += text("{}{}(", result_list(function.results), function.name);
  if (!function.parameters.empty()) {
    out += text("\n\t{}\n", joined(function.parameters, declaration, ",\n\t"));
  }
  out += ')';
  for (const FunctionDirective& directive : function.directives) {
    out += text("\n.{}", directive.name);
    if (!directive.values.empty()) out += text(" {}", joined(directive.values, number));
  }
  for (const Pragma& pragma : function.pragmas) out += text("\n{}", line(pragma));
  if (!function.has_body) {
    out += ";\n";
    return;
  }
  out += "\n{\n";
  print_body(function.body, out);
  out += "}\n";
}

/// A name must be declared before its use, so functions and variables keep their order.
void print_declarations(const Module& module, std::string& out) {
  size_t printed = 0;
  const auto print_functions = [&](size_t end) {
    while (printed < std::min(end, module.functions.size())) {
      print_function(module.functions[printed++], out);
    }
  };
  std::vector<const Variable*> variables;
  variables.reserve(module.variables.size());
  for (const Variable& variable : module.variables) variables.push_back(&variable);
  std::stable_sort(variables.begin(), variables.end(), [](const Variable* a, const Variable* b) {
    return a->functions_before < b->functions_before;
  });
  for (const Variable* variable : variables) {
    print_functions(variable->functions_before);
    out += line(*variable) + '\n';
  }
  print_functions(module.functions.size());
}

}  // namespace

std::string print(const Operand& operand) {
  using Kind = Operand::Kind;
  switch (operand.kind) {
    case Kind::kName:
      return text("{}{}{}{}", operand.negated ? "!" : "", operand.minus ? "-" : "", operand.name,
                  offset_suffix(operand));
    case Kind::kInteger: return number(operand.value);
    case Kind::kFloat32: return float32(operand.value);
    case Kind::kFloat64: return float64(operand.value);
    case Kind::kAddress:
      return text("[{}{}{}{}]", operand.name,
                  operand.name.empty() ? number(operand.value) : offset_suffix(operand),
                  operand.elements.empty() ? "" : ", ", joined(operand.elements));
    case Kind::kVector: return text("{{{}}}", joined(operand.elements));
    case Kind::kList: return text("({})", joined(operand.elements));
    case Kind::kPair: return text("{}|{}", print(operand.elements[0]), print(operand.elements[1]));
    default: return "_";
  }
}

std::string print(const Instruction& instruction) {
  std::string out = instruction.guard ? text("@{} ", print(*instruction.guard)) : "";
  out += instruction.mnemonic;
  if (!instruction.operands.empty()) out += text(" {}", joined(instruction.operands));
  return out;
}

std::string print(const Module& module) {
  std::string out = heading(module);
  for (const Pragma& pragma : module.pragmas) out += line(pragma) + '\n';
  print_declarations(module, out);
  for (const auto& [name, function] : module.aliases)
    out += text(".alias {}, {};\n", name, function);
  for (const auto& [index, path] : module.files) {
    out += text(".file {} {}", index, syntax::quote(path));
    if (const auto stamp = module.file_stamps.find(index); stamp != module.file_stamps.end()) {
      out += text(", {}, {}", stamp->second.time, stamp->second.size);
    }
    out += '\n';
  }
  for (const Section& section : module.sections) {
    out += text(".section {}\n{{{}}}\n", section.name, section.text);
  }
  return out;
}

}  // namespace warpwise::ptx
