#pragma once

#include <array>
#include <cstdint>

#include "alu/lanewise.h"

namespace warpwise::alu::move {

template <typename T>
T mov(T a) {
  return a;
}

template <typename T>
T selp(T a, T b, bool c) {
  return c ? a : b;
}

template <typename Whole, typename Part>
Whole pack2(Part low, Part high) {
  return static_cast<Whole>(static_cast<Stored<Whole>>(high) << (8 * sizeof(Part)) | low);
}

template <typename Whole, typename Part>
std::pair<Part, Part> unpack2(Whole whole) {
  return {static_cast<Part>(whole), static_cast<Part>(whole >> (8 * sizeof(Part)))};
}

}  // namespace warpwise::alu::move
