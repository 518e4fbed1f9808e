#pragma once

#include <cstdint>

#include "alu/lanewise.h"

namespace warpwise::alu::packed {

/// Element `index` of `word`, extended as the sign of `type` says.
template <unsigned kWidth>
int32_t element(uint32_t word, unsigned index, const ValueType& type) {
  const uint32_t sign = (type.kind == Kind::kSigned ? 1U : 0U) << (kWidth - 1);
  const uint32_t bits = (word >> (kWidth * index)) % (1U << kWidth);
  return static_cast<int32_t>((bits ^ sign) - sign);
}

/// dp4a has bytes in `a`, and dp2a has halves.
template <unsigned kWidth>
uint32_t dot_product(uint32_t a, uint32_t b, uint32_t c, Mode mode) {
  const uint32_t bytes = b >> (mode.has(Mode::kHigh) ? 16 : 0);
  const auto term = [=](unsigned i) {
    return to_stored(element<kWidth>(a, i, mode.type(0)) * element<8>(bytes, i, mode.type(1)));
  };
  if constexpr (kWidth == 8) c += term(2) + term(3);
  return c + term(0) + term(1);
}

}  // namespace warpwise::alu::packed
