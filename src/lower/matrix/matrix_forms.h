#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "lower/builder.h"
#include "lower/matrix/product.h"
#include "lower/modifiers.h"

namespace warpwise::lower {

/// The products that one instruction has for one class of inputs. Lists have spaces between items.
struct MatrixForm {
  std::string_view opcode;
  std::string_view shapes;  // "nN" is any multiple of 8 up to 256.
  std::string_view inputs;  // A and B may each be any of them.
  std::string_view sums;    // The same for C and D.
};

std::span<const MatrixForm> matrix_forms();

/// Takes the modifier that names M, N and K. Throws Unsupported without one, like those below.
Product take_matrix_shape(const Builder& builder, Modifiers& modifiers);

/// Takes the types, in the order in which they are written.
std::vector<Element> take_elements(const Builder& builder, Modifiers& modifiers);

/// Takes .satfinite, the operation on bits and the rounding, where the types allow them.
void take_arithmetic(Product& product, Modifiers& modifiers);

/// The shape and the types must be among `opcode`'s forms.
void require_form(std::string_view opcode, const Product& product);

/// Whether wmma has a product of this shape in which an input, or a sum, has this type.
bool has_fragment(const Product& shape, Element element, bool is_sum);

/// The type of the registers that hold such elements.
ptx::Type register_type(Element element);

/// Reads the sparsity selector, which must name lanes that the shape has.
uint8_t selector_of(Builder& builder, const Product& product, size_t operand);

void emit_product(Builder& builder, const Product& product, const std::vector<Value>& results,
                  const std::vector<Value>& sources);

/// ldmatrix or stmatrix of `tiles` at `address`, which has one row for each lane.
void emit_tile_access(Builder& builder, MatrixMove move, Value address, Access access,
                      std::vector<Value> tiles);

void emit_tile_transpose(Builder& builder, Value to, Value from);

}  // namespace warpwise::lower
