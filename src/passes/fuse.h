#pragma once

#include "ptx/ast.h"

namespace warpwise::passes {

/// Makes the choice that PTX leaves to ptxas: a floating-point mul and an add or sub of its result,
/// neither with a rounding modifier, become one fma.rn. The others get .rn, so that no later pass,
/// mode or assembler can change the bits. A sub becomes a neg and an fma; the neg costs nothing on
/// a GPU, where it is a modifier of the operand.
void fuse_multiply_add(ptx::Function& function);

/// Only the second half: ptxas fuses nothing in a debug build (Module::is_debug).
void pin_rounding(ptx::Function& function);

}  // namespace warpwise::passes
