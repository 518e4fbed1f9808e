#pragma once

#include <cstdint>

#include "lower/instr_factory.h"

namespace warpwise::lower {

/// Keeps values of a kernel in its frame until it needs `words` fewer registers at its fullest.
/// Each is stored where it is written, and loaded where it is read.
void spill(Routine& kernel, InstrFactory& factory, uint32_t words);

}  // namespace warpwise::lower
