#include "exec/tensor/box.h"

#include <algorithm>

#include "base/bits.h"

namespace warpwise::exec {
namespace {

constexpr uint32_t kSwizzleChunk = 16;

}  // namespace

TensorBox::TensorBox(const TensorMap& map, const Coordinates& corner, uint32_t offsets)
    : map_(map), corner_(corner), offsets_(offsets), unit_bytes_(element_type(map.type).bytes) {
  const bool interleaved = map.interleave != TensorMap::Interleave::kNone;
  if (interleaved) {
    unit_bytes_ = map.interleave == TensorMap::Interleave::k16Bytes ? 16 : 32;
    inner_step_ = map.steps[0];
  }
  counts_[0] = divide_up(map.box[0], inner_step_);
  if (map.is_im2col()) {
    counts_[1] = map.box[1];
  } else {
    for (unsigned dimension = 1; dimension < map.rank(); ++dimension) {
      counts_[dimension] = divide_up(map.box[dimension], map.steps[dimension]);
    }
  }
  pitch_ = counts_[0] * unit_bytes_;
  if (!interleaved) pitch_ = std::max(pitch_, swizzle_span(map));
}

uint64_t TensorBox::rows() const {
  return uint64_t{counts_[1]} * counts_[2] * counts_[3] * counts_[4];
}

void TensorBox::list_pieces(uint32_t shared, std::vector<BulkPiece>& pieces) const {
  if (map_.is_im2col()) return list_pixels(shared, pieces);
  Counts done{};
  TensorIndex row{};
  std::ranges::copy(corner_, row.begin());
  for (uint64_t left = rows(); left > 0; --left, shared += pitch_) {
    add_row(row_address(row), shared, pieces);
    for (unsigned dimension = 1; dimension < map_.rank(); ++dimension) {
      row[dimension] += map_.steps[dimension];
      if (++done[dimension] < counts_[dimension]) break;
      done[dimension] = 0;
      row[dimension] = corner_[dimension];
    }
  }
}

void TensorBox::list_pixels(uint32_t shared, std::vector<BulkPiece>& pieces) const {
  PixelWalk walk(map_, corner_, offsets_);
  for (uint64_t left = rows(); left > 0; --left, shared += pitch_, walk.advance()) {
    add_row(row_address(walk.pixel()), shared, pieces);
  }
}

/// Of the tensor's column 0, or kFill if the row is outside.
uint64_t TensorBox::row_address(const TensorIndex& row) const {
  uint64_t address = map_.address;
  for (unsigned dimension = 1; dimension < map_.rank(); ++dimension) {
    const int64_t index = row[dimension];
    if (index < 0 || index > map_.last_index[dimension]) return BulkPiece::kFill;
    address += static_cast<uint64_t>(index) * map_.strides[dimension - 1];
  }
  return address;
}

void TensorBox::add_row(uint64_t address, uint32_t shared, std::vector<BulkPiece>& pieces) const {
  const int64_t columns = address == BulkPiece::kFill ? 0 : int64_t{map_.last_index[0]} + 1;
  for (uint32_t done = 0; done < counts_[0];) {
    const int64_t column = corner_[0] + int64_t{done} * inner_step_;
    const bool inside = column >= 0 && column < columns;
    int64_t run = inner_step_ == 1 ? counts_[0] - done : 1;
    if (column < 0) run = std::min(run, -column);
    if (inside) run = std::min(run, columns - column);
    add_swizzled({inside ? address + static_cast<uint64_t>(column) * unit_bytes_ : BulkPiece::kFill,
                  shared + done * unit_bytes_, static_cast<uint32_t>(run) * unit_bytes_},
                 pieces);
    done += static_cast<uint32_t>(run);
  }
}

/// The low bits of an address's 128-byte line flip those of its chunk's number. So the pattern
/// belongs to the shared address, and not to the place in the box.
void TensorBox::add_swizzled(BulkPiece piece, std::vector<BulkPiece>& pieces) const {
  const uint32_t flippable = swizzle_span(map_) - kSwizzleChunk;
  if (flippable == 0) return pieces.push_back(piece);
  while (piece.bytes > 0) {
    const uint32_t bytes = std::min(piece.bytes, kSwizzleChunk - piece.shared % kSwizzleChunk);
    pieces.push_back({piece.address, piece.shared ^ (piece.shared >> 3 & flippable), bytes});
    if (piece.address != BulkPiece::kFill) piece.address += bytes;
    piece.shared += bytes;
    piece.bytes -= bytes;
  }
}

}  // namespace warpwise::exec
