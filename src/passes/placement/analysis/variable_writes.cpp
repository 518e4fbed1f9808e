#include "passes/placement/analysis/variable_writes.h"

#include <algorithm>
#include <string_view>
#include <unordered_set>

#include "passes/placement/analysis/memory_use.h"

namespace warpwise::passes::analysis {
namespace {

/// The names in one function that may hold something made from a variable's address.
class AddressHolders {
 public:
  explicit AddressHolders(std::string_view variable) : names_{variable} {}

  bool are_only_read_through(const ptx::Function& function) {
    for (size_t known = 0; known != names_.size();) {
      known = names_.size();
      for (const ptx::Statement& statement : function.body) {
        const auto* instruction = std::get_if<ptx::Instruction>(&statement);
        if (instruction != nullptr && !follow(*instruction)) return false;
      }
    }
    return std::ranges::none_of(function.results, [&](const ptx::Variable& result) {
      return names_.contains(result.name);
    });
  }

 private:
  static std::string_view stem_of(std::string_view name) { return name.substr(0, name.find('.')); }

  bool is_in(const std::vector<ptx::Operand>& operands) const {
    return std::ranges::any_of(operands, [&](const ptx::Operand& operand) {
      return names_.contains(stem_of(operand.name)) || is_in(operand.elements);
    });
  }

  void add(const ptx::Operand& operand) {
    if (!operand.name.empty()) names_.insert(stem_of(operand.name));
    for (const ptx::Operand& element : operand.elements) add(element);
  }

  /// False if it writes through the address, or lets it out of the function.
  bool follow(const ptx::Instruction& instruction) {
    if (!is_in(instruction.operands) || instruction.opcode() == "setp") return true;
    if (const std::optional<MemoryUse> use = memory_use_of(instruction)) return !use->writes;
    add(instruction.operands.front());
    return instruction.opcode() != "call";
  }

  std::unordered_set<std::string_view> names_;
};

}  // namespace

bool module_may_write(const ptx::Module& module, const ptx::Variable& variable) {
  if (variable.space == ptx::Space::kConst) return false;
  // nvcc's names for literals, whose addresses go to vprintf and __assertfail.
  if (variable.name.starts_with("$str") || variable.name.starts_with("__unnamed_")) return false;
  if (variable.linkage == ptx::Linkage::kExtern || variable.managed) return true;
  for (const ptx::Variable& holder : module.variables) {
    if (!holder.initializer) continue;
    for (const ptx::Relocation& relocation : holder.initializer->relocations) {
      if (relocation.symbol == variable.name) return true;
    }
  }
  return std::ranges::any_of(module.functions, [&](const ptx::Function& function) {
    return !AddressHolders(variable.name).are_only_read_through(function);
  });
}

}  // namespace warpwise::passes::analysis
