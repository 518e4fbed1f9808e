#pragma once

#include <cstdint>

#include "alu/mode.h"

namespace warpwise::alu {

/// Converts one element, in the low bits of `bits`, from the mode's second type to its first, under
/// any modifiers of cvt. An integer result is extended by its sign.
uint64_t convert_any(uint64_t bits, Mode mode);

}  // namespace warpwise::alu
