#pragma once

#include "ptx/ast.h"

namespace warpwise::passes {

/// Makes the choice that PTX leaves to ptxas: a floating-point mul and an add or sub of its result,
/// neither with a rounding modifier, become one fma.rn. The others get .rn, so that no later pass,
/// mode or assembler can change the bits. A sub becomes a neg and an fma; the neg costs nothing on
/// a GPU, where it is a modifier of the operand.
///
/// Like ptxas, it fuses only within a basic block, and only if every use of the product can be
/// fused. ptxas decides after its own optimisations, so it may choose otherwise where those merge
/// blocks or equal products.
void fuse_multiply_add(ptx::Function& function);

/// Only the second half: ptxas fuses nothing in a debug build (Module::is_debug).
void pin_rounding(ptx::Function& function);

/// Whichever of the two suits the function's module.
void pin_function(ptx::Function& function, const ptx::Module& module);

}  // namespace warpwise::passes
