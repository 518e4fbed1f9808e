#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "exec/async/bulk_copy.h"
#include "exec/tensor/map_rules.h"
#include "exec/tensor/pixel_walk.h"

namespace warpwise::exec {

/// The part of a tensor that one copy moves, and its layout in shared memory.
class TensorBox {
 public:
  /// The map must break no rule, and must outlive the box. With an im2col map, each row is a
  /// pixel, and `offsets` are the instruction's.
  TensorBox(const TensorMap& map, const Coordinates& corner, uint32_t offsets);

  /// What dimension 0 counts: elements or, with an interleave, slices of 16 or 32 bytes.
  uint32_t unit_bytes() const { return unit_bytes_; }
  uint64_t rows() const;
  /// A row that is narrower than its swizzle still takes the whole span.
  uint64_t shared_bytes() const { return rows() * pitch_; }

  /// Appends the box's pieces row by row, for a buffer at the address `shared`.
  void list_pieces(uint32_t shared, std::vector<BulkPiece>& pieces) const;

 private:
  using Counts = std::array<uint32_t, lower::kMaxTensorRank>;

  void list_pixels(uint32_t shared, std::vector<BulkPiece>& pieces) const;
  uint64_t row_address(const TensorIndex& row) const;
  void add_row(uint64_t address, uint32_t shared, std::vector<BulkPiece>& pieces) const;
  void add_swizzled(BulkPiece piece, std::vector<BulkPiece>& pieces) const;

  const TensorMap& map_;
  Coordinates corner_;
  uint32_t offsets_;
  Counts counts_{1, 1, 1, 1, 1};
  uint32_t unit_bytes_;
  uint32_t inner_step_ = 1;
  uint32_t pitch_;
};

}  // namespace warpwise::exec
