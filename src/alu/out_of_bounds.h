#pragma once

#include <cstdint>

namespace warpwise::alu {

/// Each 16 bits of what a tensor copy writes for an element outside its tensor, which fma.oob looks
/// for. It is a NaN in every floating-point type. It is not documented, and is what Blackwell GPUs
/// write.
constexpr uint16_t kOutOfBoundsNan = 0x7FF7;

}  // namespace warpwise::alu
