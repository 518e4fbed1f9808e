#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "lower/tensor_map.h"

namespace warpwise::exec {

using lower::TensorMap;

constexpr unsigned kTensorMapAlignment = 64;

struct ElementType {
  std::string_view name;
  unsigned bytes;
  bool floating;
};

const ElementType& element_type(TensorMap::Type type);

/// The bytes within which 16-byte chunks change places. 16 for no swizzle.
inline unsigned swizzle_span(const TensorMap& map) {
  return 16U << static_cast<unsigned>(map.swizzle);
}

/// Whether 128 bytes of a program's memory can be read as a map at all.
bool is_tensor_map(const TensorMap& map);

/// The first of CUDA's rules that the map breaks, in the terms of the call that encodes it.
std::optional<std::string> broken_rule(const TensorMap& map);

}  // namespace warpwise::exec
