#pragma once

#include <cstdint>
#include <optional>

#include "ptx/ast.h"

namespace warpwise::passes::analysis {

/// What an instruction does through its address. Of a copy's two, this is the global one.
struct MemoryUse {
  uint32_t operand = 0;
  ptx::Space space = ptx::Space::kGeneric;
  uint32_t bytes = 0;  // For one lane. A nominal 16 for a bulk copy or a matrix.
  bool writes = false;
  bool plain = false;   // An ld or an st.
  bool strong = false;  // A load that must see the stores of other threads.
  bool opaque = false;  // The operand is a handle or a tensor map, and the data lies elsewhere.
};

/// An unknown instruction that has an address is taken to write there.
std::optional<MemoryUse> memory_use_of(const ptx::Instruction& instruction);

/// The last type that the mnemonic names, as `s32` for "cvt.u64.s32". kB32 if it names none.
ptx::Type type_of(const ptx::Instruction& instruction);

/// 4 for "ld.v4.f32", and 1 without such a modifier.
uint32_t vector_width_of(const ptx::Instruction& instruction);

}  // namespace warpwise::passes::analysis
