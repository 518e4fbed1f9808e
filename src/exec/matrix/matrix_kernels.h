#pragma once

#include <span>

#include "alu/simd_target.h"
#include "exec/matrix/block_sum.h"
#include "exec/matrix/tile.h"

namespace warpwise::exec {

/// The most tiles that a product has in each direction.
constexpr size_t kMaxRowTiles = 8;
constexpr size_t kMaxColumnTiles = 32;
constexpr size_t kMaxDepthTiles = 4;

/// The dense inputs of a product, and the sums to add it to.
struct TileProduct {
  const lower::Product& product;
  SumRules rules;
  size_t rows;  // In tiles, like the next two.
  size_t columns;
  size_t depth;
  Tile* a;  // By row, then depth.
  Tile* b;  // By column, then depth.
  /// By row, then column. Each tile is two registers of f32 or s32: its even and its odd columns.
  Tile* sums;
};

/// Every target gives the same bits.
struct MatrixKernels {
  void (*multiply)(const TileProduct& job);
  /// Makes a tile of the eight rows at these offsets. Transposing takes it as 8 by 8 of 16 bits.
  void (*load_rows)(const std::byte* base, const uint32_t* offsets, bool transposes, uint32_t* to);
  /// Between a register of f16 pairs, and two of f32. Packing takes values that fit exactly.
  void (*unpack_halves)(const uint32_t* halves, Tile* singles);
  void (*pack_halves)(const Tile* singles, uint32_t* halves);
  /// Adds one register of sums to another, rounding to the nearest.
  void (*add_sums)(const Tile& more, bool to_half, Tile& sums);
  /// One tile of f64 on to two registers of sums, rounding to nearest.
  void (*multiply_doubles)(const double* a, const double* b, double* sums);
};

const MatrixKernels& matrix_kernels(alu::SimdTarget target);

}  // namespace warpwise::exec
