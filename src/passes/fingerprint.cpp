#include "passes/fingerprint.h"

#include <algorithm>
#include <charconv>
#include <unordered_map>
#include <unordered_set>

#include "base/error.h"
#include "passes/fuse.h"
#include "passes/register_names.h"
#include "ptx/marker.h"
#include "ptx/names.h"

namespace warpwise::passes {
namespace {

constexpr std::string_view kDecimalDigits = "0123456789";

/// Replaces each part of a mangled name that begins with `prefix` by `plain`, lengths included.
void replace_name_parts(std::string& name, std::string_view prefix, std::string_view plain) {
  for (size_t at = name.find(prefix); at != std::string::npos; at = name.find(prefix, at + 1)) {
    const size_t digits = at == 0 ? 0 : name.find_last_not_of(kDecimalDigits, at - 1) + 1;
    // The part before may end in digits too, so the length is the longest run of them that fits.
    for (size_t first = digits; first < at; ++first) {
      size_t length = 0;
      std::from_chars(name.data() + first, name.data() + at, length);
      if (name[first] == '0' || length < prefix.size() || length > name.size() - at) continue;
      name.replace(first, at - first + length, plain);
      at = first + plain.size() - 1;
      break;
    }
  }
}

void list_names(const ptx::Operand& operand, std::vector<std::string_view>& names) {
  if (!operand.name.empty()) names.push_back(operand.name);
  for (const ptx::Operand& element : operand.elements) list_names(element, names);
}

/// All that the body refers to, in order and with repeats.
std::vector<std::string_view> names_used_by(const ptx::Function& function) {
  std::vector<std::string_view> names;
  for (const ptx::Statement& statement : function.body) {
    if (const auto* instruction = std::get_if<ptx::Instruction>(&statement)) {
      for (const ptx::Operand& operand : instruction->operands) list_names(operand, names);
    } else if (const auto* list = std::get_if<ptx::TargetList>(&statement)) {
      names.insert(names.end(), list->targets.begin(), list->targets.end());
    }
  }
  return names;
}

/// Hashes a function's statements, with each name of the compiler's own replaced by its order of
/// first use.
class CodeHasher {
 public:
  CodeHasher(const ptx::Module& module, const ptx::Function& function) : module_(module) {
    const std::vector<std::string_view> used = names_used_by(function);
    used_.insert(used.begin(), used.end());
    for (const auto* variables : {&function.results, &function.parameters}) {
      for (const ptx::Variable& variable : *variables) add_storage(variable);
      add(")");
    }
    for (const ptx::Statement& statement : function.body) std::visit(*this, statement);
  }

  uint64_t value() const { return value_; }

  void operator()(const ptx::Instruction& instruction) {
    if (instruction.guard) add_operand(*instruction.guard);
    add(instruction.mnemonic);
    for (const ptx::Operand& operand : instruction.operands) add_operand(operand);
    add(";");
  }

  void operator()(const ptx::Variable& variable) {
    if (variable.space != ptx::Space::kReg) return add_storage(variable);
    names_.declare(variable);
    if (ptx::marker_in(variable)) add(variable.name);
  }

  /// Line information brings labels of its own, which no instruction uses.
  void operator()(const ptx::Label& label) {
    if (!used_.contains(label.name)) return;
    add_name(label.name);
    add(":");
  }

  void operator()(const ptx::TargetList& list) {
    add_name(list.name);
    for (const std::string& target : list.targets) add_name(target);
  }

  void operator()(const ptx::Pragma& pragma) {
    for (const std::string& string : pragma.strings) add(string);
  }

  void operator()(ptx::OpenScope) { names_.open_scope(); }
  void operator()(ptx::CloseScope) { names_.close_scope(); }
  void operator()(const ptx::Loc&) {}
  void operator()(const ptx::CallPrototype&) {}

 private:
  /// FNV-1a, because std::hash may differ between builds.
  void add(std::string_view word) {
    constexpr uint64_t kPrime = 0x100000001B3;
    for (const char byte : word) value_ = (value_ ^ static_cast<uint8_t>(byte)) * kPrime;
    value_ *= kPrime;
  }

  void add_storage(const ptx::Variable& variable) {
    names_.declare(variable);
    add(text("{} {}", name_of(variable.space), variable.size()));
    add_name(variable.name);
  }

  void add_operand(const ptx::Operand& operand) {
    add(text("{} {} {} {} {}", static_cast<int>(operand.kind), operand.negated, operand.minus,
             operand.value, operand.elements.size()));
    if (!operand.name.empty()) add_name(operand.name);
    for (const ptx::Operand& element : operand.elements) add_operand(element);
  }

  void add_name(std::string_view name) {
    const size_t number = names_.number_of(name);
    const auto [known, is_new] = spellings_.try_emplace(number);
    const size_t dot = std::min(name.find('.'), name.size());
    if (is_new) {
      if (!names_.is_local(number)) known->second = given_name(name.substr(0, dot));
      if (known->second.empty()) known->second = text("#{}", spellings_.size());
    }
    add(known->second);
    add(name.substr(dot));
  }

  /// Empty for a label, and for a variable that nvcc numbers through the module, such as $str$2.
  std::string given_name(std::string_view name) const {
    std::string stable = stable_name(name);
    if (name.starts_with('%') || module_.find_function(name) != nullptr) return stable;
    const bool numbered = stable.find('$') != std::string::npos || stable.starts_with("__");
    return module_.find_variable(name) != nullptr && !numbered ? stable : "";
  }

  const ptx::Module& module_;
  RegisterNames names_;
  std::unordered_set<std::string_view> used_;
  std::unordered_map<size_t, std::string> spellings_;
  uint64_t value_ = 0xCBF29CE484222325;
};

}  // namespace

std::string stable_name(std::string_view name) {
  name = name.substr(0, name.rfind("$module"));  // See ptx::renamed_symbol.
  std::string stable(ptx::without_file_id(name));
  replace_name_parts(stable, "_INTERNAL_", "9_INTERNAL");
  replace_name_parts(stable, "_GLOBAL__N_", "12_GLOBAL__N_1");
  return stable;
}

std::string fingerprint(const ptx::Module& module, const ptx::Function& function) {
  ptx::Function fused = function;
  pin_function(fused, module);
  return text("{:016x}", CodeHasher(module, fused).value());
}

std::vector<const ptx::Function*> reached_from(const ptx::Module& module,
                                               const std::vector<const ptx::Function*>& roots) {
  std::vector<const ptx::Function*> reached;
  const auto reach = [&reached](const ptx::Function* function) {
    if (function == nullptr || !function->has_body) return;
    if (std::ranges::find(reached, function) == reached.end()) reached.push_back(function);
  };
  for (const ptx::Function* root : roots) reach(root);
  for (size_t next = 0; next < reached.size();) {
    for (const std::string_view name : names_used_by(*reached[next++])) {
      if (!name.starts_with('%')) reach(module.find_function(name));
    }
  }
  return reached;
}

}  // namespace warpwise::passes
