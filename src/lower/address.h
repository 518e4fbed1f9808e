#pragma once

#include "lower/builder.h"

namespace warpwise::lower {

struct Address {
  Value base;
  Access access;
};

const ptx::Operand& address_operand(Builder& builder, size_t index);

/// The base is wide for a global or generic address. A variable's space replaces the generic one.
Address resolve(Builder& builder, const ptx::Operand& operand, ptx::Space space);

/// An address as one value: a word in the shared space, and else a generic one.
Value flat_address(Builder& builder, const ptx::Operand& operand, ptx::Space space);

/// Where generic addresses reach a private space. 0 for any other.
uint64_t window_of(ptx::Space space);
/// Where they reach .const variables.
Value constant_space(Builder& builder);

/// Hints about eviction and prefetching cannot change a result, and the caches do not follow them.
void drop_cache_hints(Modifiers& modifiers);

}  // namespace warpwise::lower
