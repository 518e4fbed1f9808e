#pragma once

#include "ptx/ast.h"

namespace warpwise::ptx {

/// Adds the modifiers that the module's version of PTX implies, and later ones require.
void spell_out_legacy_defaults(Module& module);

}  // namespace warpwise::ptx
