#include "passes/fuse.h"

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/error.h"
#include "passes/products.h"

namespace warpwise::passes {
namespace {

using ptx::Instruction;
using ptx::Operand;

/// A sum of two products can absorb only one. ptxas prefers a product with no other use, and then
/// the one on the left; and it fuses a product into all its uses or into none.
std::vector<Product> choose(std::vector<Product> products) {
  const auto rank = [](const Product& product) {
    const ProductUse& first = product.uses.front();
    return std::array<size_t, 3>{product.uses.size() > 1 ? 1U : 0U, first.statement, first.operand};
  };
  std::sort(products.begin(), products.end(),
            [&](const Product& a, const Product& b) { return rank(a) < rank(b); });
  std::vector<Product> chosen;
  std::unordered_set<size_t> taken_sums;
  for (Product& product : products) {
    const auto is_taken = [&](const ProductUse& use) { return taken_sums.contains(use.statement); };
    if (std::any_of(product.uses.begin(), product.uses.end(), is_taken)) continue;
    for (const ProductUse& use : product.uses) taken_sums.insert(use.statement);
    chosen.push_back(std::move(product));
  }
  return chosen;
}

/// A start for register names that none of the function's names has.
std::string unused_prefix(const ptx::Function& function) {
  std::string prefix = "%fuse";
  const auto avoid = [&prefix](const ptx::Variable& variable) {
    while (variable.name.starts_with(prefix)) prefix += 'x';
  };
  for (const ptx::Variable& variable : function.results) avoid(variable);
  for (const ptx::Variable& variable : function.parameters) avoid(variable);
  for (const ptx::Statement& statement : function.body) {
    if (const auto* variable = std::get_if<ptx::Variable>(&statement)) avoid(*variable);
  }
  return prefix;
}

ptx::Type register_type(ptx::Type type) {
  if (size_of(type) == 2) return ptx::Type::kB16;
  return size_of(type) == 4 ? ptx::Type::kB32 : ptx::Type::kB64;
}

class Rewriter {
 public:
  explicit Rewriter(ptx::Function& function)
      : function_(function), prefix_(unused_prefix(function)) {}

  void fuse(const Product& product) {
    const Instruction& mul = instruction_at(product.statement);
    replacements_[product.statement] = {};
    for (const size_t copy : product.copies) replacements_[copy] = {};

    std::array<Operand, 2> factors = {mul.operands[1], mul.operands[2]};
    for (size_t i = 0; i < factors.size(); ++i) {
      const auto is_intact = [i](const ProductUse& use) { return use.factor_intact[i]; };
      if (std::all_of(product.uses.begin(), product.uses.end(), is_intact)) continue;
      const std::string mov = text("mov.{}", name_of(register_type(product.type)));
      factors[i] = compute(mov, factors[i], product.type, product.statement);
    }
    for (const ProductUse& use : product.uses) replace_sum(use, factors, product.type);
  }

  void finish() {
    std::vector<ptx::Statement> body;
    body.reserve(function_.body.size() + temporaries_.size());
    for (const auto& [type, count] : temporaries_) {
      body.emplace_back(ptx::Variable{.name = temporary_prefix(type),
                                      .type = type,
                                      .range = count,
                                      .position = function_.position});
    }
    for (size_t index = 0; index < function_.body.size(); ++index) {
      const auto replacement = replacements_.find(index);
      if (replacement == replacements_.end()) {
        body.push_back(std::move(function_.body[index]));
        continue;
      }
      for (Instruction& instruction : replacement->second)
        body.emplace_back(std::move(instruction));
    }
    function_.body = std::move(body);
  }

 private:
  const Instruction& instruction_at(size_t statement) const {
    return std::get<Instruction>(function_.body[statement]);
  }

  std::string temporary_prefix(ptx::Type type) const {
    return text("{}_{}_", prefix_, name_of(type));
  }

  void replace_sum(const ProductUse& use, std::array<Operand, 2> factors, ptx::Type type) {
    Instruction fma = instruction_at(use.statement);
    const bool subtracts = fma.opcode() == "sub";
    Operand addend = fma.operands[3 - use.operand];
    if (subtracts && use.operand == 1) addend = negative(addend, type, use.statement);
    if (use.negated != (subtracts && use.operand == 2)) {
      Operand& factor = factors[1].name.empty() ? factors[1] : factors[0];
      factor = negative(factor, type, use.statement);
    }
    fma.mnemonic.replace(0, fma.opcode().size(), "fma.rn");
    fma.operands = {fma.operands[0], factors[0], factors[1], addend};
    replacements_[use.statement].push_back(std::move(fma));
  }

  Operand negative(const Operand& value, ptx::Type type, size_t statement) {
    if (value.kind != Operand::Kind::kFloat32 && value.kind != Operand::Kind::kFloat64) {
      return compute(text("neg.{}", name_of(type)), value, type, statement);
    }
    const unsigned sign_bit = value.kind == Operand::Kind::kFloat32 ? 31 : 63;
    return {.kind = value.kind, .value = value.value ^ (uint64_t{1} << sign_bit)};
  }

  /// Adds `mnemonic new, source` to what replaces the statement, and returns the new register.
  Operand compute(const std::string& mnemonic, const Operand& source, ptx::Type type,
                  size_t statement) {
    const ptx::Type bits = register_type(type);
    Operand result{.kind = Operand::Kind::kName,
                   .name = text("{}{}", temporary_prefix(bits), temporaries_[bits]++)};
    replacements_[statement].push_back({.mnemonic = mnemonic,
                                        .operands = {result, source},
                                        .position = instruction_at(statement).position});
    return result;
  }

  ptx::Function& function_;
  std::string prefix_;
  std::map<ptx::Type, uint32_t> temporaries_;
  std::unordered_map<size_t, std::vector<Instruction>> replacements_;
};

}  // namespace

void fuse_multiply_add(ptx::Function& function) {
  const std::vector<Product> products = choose(find_products(function));
  if (!products.empty()) {
    Rewriter rewriter(function);
    for (const Product& product : products) rewriter.fuse(product);
    rewriter.finish();
  }
  pin_rounding(function);
}

void pin_function(ptx::Function& function, const ptx::Module& module) {
  module.is_debug() ? pin_rounding(function) : fuse_multiply_add(function);
}

void pin_rounding(ptx::Function& function) {
  for (ptx::Statement& statement : function.body) {
    auto* instruction = std::get_if<Instruction>(&statement);
    if (instruction == nullptr || !has_open_rounding(*instruction)) continue;
    instruction->mnemonic.insert(instruction->opcode().size(), ".rn");
  }
}

}  // namespace warpwise::passes
