#include "passes/products.h"

#include <algorithm>
#include <deque>
#include <initializer_list>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "passes/register_names.h"

namespace warpwise::passes {
namespace {

using ptx::Instruction;
using ptx::Operand;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

std::string_view last_modifier(const Instruction& instruction) {
  return std::string_view(instruction.mnemonic).substr(instruction.mnemonic.rfind('.') + 1);
}

/// The type of an add, sub or mul that could be half of an fma.
std::optional<ptx::Type> fusible_type(const Instruction& instruction) {
  if (instruction.operands.size() != 3 || !has_open_rounding(instruction)) return std::nullopt;
  const std::string_view type = last_modifier(instruction);
  if (type != "f32" && instruction.has("f32")) return std::nullopt;  // Mixed, as in add.f32.f16.
  return ptx::type_named(type);
}

bool is_whole_register(const Operand& operand) {
  return operand.kind == Operand::Kind::kName && operand.name.find('.') == std::string::npos;
}

/// Debug information adds labels that nothing jumps to, and these must not change the result.
std::unordered_set<std::string_view> branch_targets(const ptx::Function& function) {
  std::unordered_set<std::string_view> targets;
  for (const ptx::Statement& statement : function.body) {
    if (const auto* list = std::get_if<ptx::TargetList>(&statement)) {
      targets.insert(list->targets.begin(), list->targets.end());
    }
    const auto* instruction = std::get_if<Instruction>(&statement);
    if (instruction == nullptr || instruction->opcode() != "bra") continue;
    for (const Operand& operand : instruction->operands) targets.insert(operand.name);
  }
  return targets;
}

class ProductFinder {
 public:
  std::vector<Product> find(const ptx::Function& function) {
    const auto targets = branch_targets(function);
    for (size_t index = 0; index < function.body.size(); ++index) {
      const ptx::Statement& statement = function.body[index];
      if (const auto* instruction = std::get_if<Instruction>(&statement)) {
        visit(*instruction, index);
      } else if (const auto* variable = std::get_if<ptx::Variable>(&statement)) {
        names_.declare(*variable);
      } else if (const auto* label = std::get_if<ptx::Label>(&statement)) {
        if (targets.contains(label->name)) end_block();
      } else if (std::holds_alternative<ptx::OpenScope>(statement)) {
        names_.open_scope();
      } else if (std::holds_alternative<ptx::CloseScope>(statement)) {
        names_.close_scope();
      }
    }
    end_block();
    return survivors();
  }

 private:
  struct Candidate;

  struct Register {
    Candidate* holds = nullptr;
    bool negated = false;
    size_t writes = 0;
    size_t written_in_block = 0;  // The last block to write all of it, whatever the guards.
    bool live_in = false;         // Some block may read a value from before its start.
  };

  struct Factor {
    const Operand* operand = nullptr;
    const Register* source = nullptr;  // Null for a constant.
    size_t writes = 0;
  };

  struct Candidate {
    Product product;
    std::array<Factor, 2> factors;
    bool needed = false;  // Something other than a sum may read it.
  };

  Register& register_of(const Operand& operand) {
    const size_t number = names_.number_of(operand.name);
    if (number >= registers_.size()) registers_.resize(number + 1);
    if (!names_.is_local(number)) registers_[number].live_in = true;
    return registers_[number];
  }

  Candidate* held_by(const Operand& operand) {
    return is_whole_register(operand) ? register_of(operand).holds : nullptr;
  }

  void visit(const Instruction& instruction, size_t index) {
    const std::string_view opcode = instruction.opcode();
    if (is_one_of(opcode, {"mov", "neg"}) && pass_on(instruction, index)) return;
    const std::optional<ptx::Type> type = fusible_type(instruction);
    for (size_t i = 1; i < instruction.operands.size(); ++i) {
      if (!type || opcode == "mul" || !use_in_sum(instruction, *type, {index, i})) {
        read(instruction.operands[i]);
      }
    }
    if (!instruction.operands.empty()) visit_first_operand(instruction);
    if (type && opcode == "mul") start_product(instruction, *type, index);
    if (is_one_of(opcode, {"bra", "brx", "ret", "exit", "trap"})) end_block();
  }

  void visit_first_operand(const Instruction& instruction) {
    const Operand& first = instruction.operands[0];
    const bool is_address = first.kind == Operand::Kind::kAddress;
    const bool is_read =
        is_address || is_one_of(instruction.opcode(), {"bar", "barrier", "brx", "call", "nanosleep",
                                                       "stackrestore", "tcgen05", "wgmma"});
    if (is_read) read(first);
    if (!is_address) write(first, !is_read && !instruction.guard);
  }

  void read(const Operand& operand) {
    for (const Operand& element : operand.elements) read(element);
    if (operand.name.empty()) return;
    Register& source = register_of(operand);
    if (source.holds != nullptr) source.holds->needed = true;
    if (source.written_in_block != block_) source.live_in = true;
  }

  void write(const Operand& operand, bool certain) {
    for (const Operand& element : operand.elements) write(element, certain);
    if (operand.name.empty()) return;
    Register& target = register_of(operand);
    if (certain && is_whole_register(operand)) {
      target.written_in_block = block_;
    } else if (target.holds != nullptr) {
      target.holds->needed = true;  // It may show through.
    }
    target.holds = nullptr;
    ++target.writes;
  }

  void hold(const Operand& operand, Candidate& candidate, bool negated) {
    Register& target = register_of(operand);
    target.holds = &candidate;
    target.negated = negated;
    holders_.push_back(&target);
  }

  /// The mul's own write is already counted: if the mul goes, it overwrites no factor.
  void start_product(const Instruction& mul, ptx::Type type, size_t index) {
    if (mul.guard || mul.has("sat") || !is_whole_register(mul.operands[0])) return;
    Candidate& candidate = candidates_.emplace_back(Candidate{{index, type, mul.has("ftz")}});
    for (size_t i = 0; i < 2; ++i) {
      Factor& factor = candidate.factors[i];
      factor.operand = &mul.operands[i + 1];
      if (factor.operand->name.empty()) continue;
      factor.source = &register_of(*factor.operand);
      factor.writes = factor.source->writes;
    }
    hold(mul.operands[0], candidate, false);
  }

  bool pass_on(const Instruction& copy, size_t index) {
    if (copy.guard || copy.operands.size() != 2 || !is_whole_register(copy.operands[0]))
      return false;
    Candidate* candidate = held_by(copy.operands[1]);
    if (candidate == nullptr) return false;
    Product& product = candidate->product;
    const bool is_neg = copy.opcode() == "neg";
    if (is_neg &&
        (last_modifier(copy) != name_of(product.type) || (copy.has("ftz") && !product.flushes))) {
      return false;
    }
    const bool negated = register_of(copy.operands[1]).negated != is_neg;
    write(copy.operands[0], true);
    hold(copy.operands[0], *candidate, negated);
    product.copies.push_back(index);
    return true;
  }

  bool use_in_sum(const Instruction& sum, ptx::Type type, ProductUse use) {
    Candidate* candidate = held_by(sum.operands[use.operand]);
    if (candidate == nullptr || candidate == held_by(sum.operands[3 - use.operand])) return false;
    Product& product = candidate->product;
    if (product.type != type || product.flushes != sum.has("ftz")) return false;
    use.negated = register_of(sum.operands[use.operand]).negated;
    for (size_t i = 0; i < 2; ++i) {
      const Factor& factor = candidate->factors[i];
      use.factor_intact[i] =
          factor.source == nullptr || (factor.source == &register_of(*factor.operand) &&
                                       factor.source->writes == factor.writes);
    }
    product.uses.push_back(use);
    return true;
  }

  void end_block() {
    for (Register* holder : holders_) {
      if (holder->holds != nullptr) left_over_.emplace_back(holder, holder->holds);
      holder->holds = nullptr;
    }
    holders_.clear();
    ++block_;
  }

  std::vector<Product> survivors() {
    for (const auto& [holder, candidate] : left_over_) candidate->needed |= holder->live_in;
    std::vector<Product> products;
    for (Candidate& candidate : candidates_) {
      if (candidate.needed || candidate.product.uses.empty()) continue;
      products.push_back(std::move(candidate.product));
    }
    return products;
  }

  RegisterNames names_;
  std::deque<Register> registers_;  // Deques, because they point to each other.
  std::deque<Candidate> candidates_;
  size_t block_ = 1;
  std::vector<Register*> holders_;                           // Of products, in this block.
  std::vector<std::pair<Register*, Candidate*>> left_over_;  // At the ends of blocks.
};

}  // namespace

bool has_open_rounding(const Instruction& instruction) {
  return is_one_of(instruction.opcode(), {"add", "sub", "mul"}) &&
         is_one_of(last_modifier(instruction),
                   {"f16", "f16x2", "bf16", "bf16x2", "f32", "f32x2", "f64"}) &&
         !instruction.has("rn") && !instruction.has("rz") && !instruction.has("rm") &&
         !instruction.has("rp");
}

std::vector<Product> find_products(const ptx::Function& function) {
  return ProductFinder().find(function);
}

}  // namespace warpwise::passes
