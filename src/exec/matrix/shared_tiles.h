#pragma once

#include "exec/context.h"
#include "exec/matrix/tile.h"

namespace warpwise::exec {

/// ldmatrix, stmatrix or movmatrix. It leaves its footprint in the context.
void move_tiles(const lower::Op& op, Warp& warp, Context& context);

/// A matrix of wgmma in shared memory, as its descriptor lays it out.
class SharedMatrix {
 public:
  SharedMatrix(uint64_t descriptor, bool transposed, const Warp& warp, const Grid& grid);

  /// `line` counts tiles along M or N.
  Tile tile(unsigned line, unsigned depth) const;

 private:
  const Warp& warp_;
  const Grid& grid_;
  bool transposed_;
  uint32_t start_;
  uint32_t leading_bytes_;
  uint32_t stride_bytes_;
  uint32_t base_offset_;
  uint32_t span_log_;  // Of the rows of 16 bytes that the swizzle exchanges.
};

}  // namespace warpwise::exec
