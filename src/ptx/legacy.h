#pragma once

#include "ptx/ast.h"

namespace warpwise::ptx {

/// Whether the module's version of PTX implies modifiers. What is printed of such a module may
/// need a later version or target than it states.
bool has_legacy_defaults(const Module& module);

/// Adds the modifiers that the module's version of PTX implies, and later ones require.
void spell_out_legacy_defaults(Module& module);

}  // namespace warpwise::ptx
