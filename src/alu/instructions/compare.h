#pragma once

#include <cstdint>
#include <type_traits>

#include "alu/float_math.h"

namespace warpwise::alu::compare {

/// Whether the mode's comparison operator is true of `a` and `b`.
template <typename T>
bool holds(T a, T b, Mode mode) {
  const Stored<T> wanted = mode.variant();
  Stored<T> found = wanted & (std::is_floating_point_v<T> ? kUnordered : kGreater);
  if constexpr (std::is_floating_point_v<T>) found = a > b ? wanted & kGreater : found;
  found = a < b ? wanted & kLess : found;
  found = a == b ? wanted & kEqual : found;
  return found != 0;
}

inline bool holds_flushed(float a, float b, Mode mode) {
  return holds(flush(a, mode), flush(b, mode), mode);
}

}  // namespace warpwise::alu::compare
