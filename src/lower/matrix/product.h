#pragma once

#include <cstdint>

#include "alu/float_format.h"

namespace warpwise::lower {

enum class Element : uint8_t {
  kF16,
  kBf16,
  kTf32,
  kE4m3,
  kE5m2,
  kF32,
  kF64,
  kS8,
  kU8,
  kS4,
  kU4,
  kB1,
  kS32,
};

constexpr unsigned bits_of(Element element) {
  switch (element) {
    case Element::kB1: return 1;
    case Element::kS4:
    case Element::kU4: return 4;
    case Element::kE4m3:
    case Element::kE5m2:
    case Element::kS8:
    case Element::kU8: return 8;
    case Element::kF16:
    case Element::kBf16: return 16;
    case Element::kF64: return 64;
    default: return 32;
  }
}

constexpr bool is_integral(Element element) { return element >= Element::kS8; }

/// A register holds a *tile* of a matrix: 8 rows of A, C or D, or 8 columns of B. Four lanes share
/// each, so a tile of A or B has this many elements along K.
constexpr unsigned kTileLines = 8;
constexpr unsigned tile_depth(Element element) {
  return element == Element::kF64 ? 4 : 128 / bits_of(element);
}

constexpr unsigned kWarpgroupWarps = 4;

/// One warp's part of D = A * B + C. Its sources are A, B, C, then the metadata if it is sparse.
/// A descriptor stands for a matrix in shared memory. A wgmma has one more: whether to add C.
struct Product {
  uint16_t m = 0;
  uint16_t n = 0;
  uint16_t k = 0;  // With the zeros of a sparse A.
  Element a = Element::kF16;
  Element b = Element::kF16;
  Element c = Element::kF32;
  Element d = Element::kF32;
  alu::Rounding rounding = alu::Rounding::kNearestEven;  // Of f64.
  uint8_t selector = 0;                                  // The lanes that have the metadata.
  bool sparse = false;
  bool saturates = false;
  bool xors = false;     // Of b1, which otherwise ands.
  bool negates = false;  // The product.
  bool by_warpgroup = false;
  bool a_in_shared = false;
  bool a_transposed = false;  // M or N is contiguous, not K.
  bool b_transposed = false;

  /// mma.m8n8k4 of f16 does four products, each on eight lanes.
  constexpr bool by_quad_pairs() const { return a == Element::kF16 && k == 4; }

  constexpr unsigned row_tiles() const { return m / kTileLines; }
  constexpr unsigned column_tiles() const { return n / kTileLines; }
  constexpr unsigned depth_tiles() const { return k / tile_depth(a); }
  constexpr unsigned stored_depth_tiles() const { return depth_tiles() / (sparse ? 2 : 1); }

  constexpr unsigned a_operands() const {
    if (a_in_shared) return 1;
    return by_quad_pairs() ? 2 : row_tiles() * stored_depth_tiles();
  }
  constexpr unsigned b_operands() const {
    if (by_warpgroup) return 1;
    return by_quad_pairs() ? 2 : column_tiles() * depth_tiles();
  }
  constexpr unsigned sum_operands(Element element) const {
    const unsigned tiles = by_quad_pairs() ? 4 : row_tiles() * column_tiles();
    return element == Element::kF16 ? tiles : 2 * tiles;
  }

  /// Where a tile of A, C or D comes among the registers: by 16 rows, then across, then down.
  constexpr unsigned tile_index(unsigned row, unsigned across, unsigned tiles_across) const {
    return m == kTileLines ? across : (row / 2 * tiles_across + across) * 2 + row % 2;
  }

  /// With the zeros of a sparse A, as NVIDIA counts.
  constexpr uint32_t multiply_adds() const { return (by_quad_pairs() ? 4U : 1U) * m * n * k; }
};

}  // namespace warpwise::lower
