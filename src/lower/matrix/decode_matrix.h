#pragma once

#include "lower/builder.h"
#include "lower/modifiers.h"

namespace warpwise::lower {

// decode_mma.cpp
void decode_mma(Builder& builder, Modifiers& modifiers);
void decode_wgmma(Builder& builder, Modifiers& modifiers);
/// ldmatrix and stmatrix.
void decode_tile_access(Builder& builder, Modifiers& modifiers);
void decode_movmatrix(Builder& builder, Modifiers& modifiers);

// decode_wmma.cpp
void decode_wmma(Builder& builder, Modifiers& modifiers);

}  // namespace warpwise::lower
