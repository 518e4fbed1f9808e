#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "ptx/ast.h"

namespace warpwise::passes {

/// Whether this is a floating-point add, sub or mul whose rounding is left to the assembler.
bool has_open_rounding(const ptx::Instruction& instruction);

/// An add or sub that reads a product. Statements are indices into the function's body.
struct ProductUse {
  size_t statement = 0;
  size_t operand = 1;                   // 1 or 2.
  bool negated = false;                 // By neg instructions on the way.
  std::array<bool, 2> factor_intact{};  // Whether its name still gives the value that mul read.
};

/// A mul that can go if each of its uses becomes an fma.
struct Product {
  size_t statement = 0;
  ptx::Type type = ptx::Type::kF32;
  bool flushes = false;        // .ftz
  std::vector<size_t> copies;  // The mov and neg instructions that pass it on, and go with it.
  std::vector<ProductUse> uses;
};

/// The products that are read only by adds and subs in their own basic block, in linear time.
std::vector<Product> find_products(const ptx::Function& function);

}  // namespace warpwise::passes
