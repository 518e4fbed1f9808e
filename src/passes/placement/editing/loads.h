#pragma once

#include "passes/placement/editing/emitter.h"
#include "spec/route.h"

// Each of these leaves the same bits in the same registers as `load` does, under the same guard.

namespace warpwise::passes::editing {

/// By any route but kTexture, from an address in that route's space.
void load_by(spec::Route route, const ptx::Instruction& load, const Operand& address,
             const Emitter& out);

/// From a texel that is as wide as the load.
void load_texel(const ptx::Instruction& load, const Operand& texture, const Operand& index,
                const FlowGraph& graph, const Emitter& out);

}  // namespace warpwise::passes::editing
