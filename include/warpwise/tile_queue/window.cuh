// The part of a matrix that goes into a slot.

#pragma once

#include "plan.cuh"

namespace warpwise::detail {

/// Where a unit of a window is: its row, and its offset in bytes along that row.
struct Spot {
  uint32_t row;
  uint32_t byte;
};

struct Chunk {
  const char* from;
  uint32_t to;  // In shared memory.
  Spot at;
};

/// The rows or the bytes of a window that are inside the matrix.
struct Inside {
  uint32_t first;
  uint32_t end;

  /// For a window that begins at `start` and has `size`, in a matrix that has `extent`.
  WARPWISE_DEVICE_ static Inside of(int64_t start, uint32_t size, int64_t extent) {
    const int64_t left = extent - start;
    return {start < 0 ? static_cast<uint32_t>(-start) : 0,
            left < size ? static_cast<uint32_t>(left < 0 ? 0 : left) : size};
  }
  WARPWISE_DEVICE_ bool has(uint32_t index) const { return (index >= first) & (index < end); }
};

template <class Kind>
class Window {
 public:
  static constexpr bool kOneRow = !Kind::kGoesDown && Kind::kSlotLines == 1;

  WARPWISE_DEVICE_ Window(const Source& from, const Schedule& schedule, const Place& place,
                          uint32_t slot)
      : source(from),
        offset(slot_offset<Kind>(from, place, slot)),
        tile_(place.tile),
        job_(Kind::kFollows == Follows::kJobRow      ? place.row
             : Kind::kFollows == Follows::kJobColumn ? place.column
                                                     : 0),
        tile_columns_(schedule.tile),
        columns_(columns_at(place, schedule)) {}

  /// Whether it is aligned and wholly inside the matrix, so that a copy needs no checks.
  WARPWISE_DEVICE_ bool is_inner() const {
    constexpr uint32_t kFirstTile = Kind::kHaloBytes > 0 ? 1 : 0;
    constexpr uint32_t kFirstJob = (Kind::kHaloRows + Kind::kLines - 1) / Kind::kLines;
    return (tile_ - kFirstTile < source.inner_tiles) & (job_ - kFirstJob < source.inner_jobs);
  }

  WARPWISE_DEVICE_ uint32_t rows() const {
    return Kind::kGoesDown ? source.window_rows : Kind::kSlotLines;
  }
  WARPWISE_DEVICE_ uint32_t chunks() const { return rows() * source.row_chunks.divisor; }
  WARPWISE_DEVICE_ uint32_t index_across() const { return Kind::kGoesDown ? job_ : tile_; }

  /// These two are negative where a halo sticks out.
  WARPWISE_DEVICE_ int top() const {
    return static_cast<int>(Kind::kGoesDown ? tile_ * tile_columns_
                                            : job_ * Kind::kLines - Kind::kHaloRows);
  }
  WARPWISE_DEVICE_ int64_t left() const {
    const uint32_t step = (Kind::kGoesDown ? Kind::kLines : tile_columns_) * Kind::kElementBytes;
    return static_cast<int64_t>(uint64_t{index_across()} * step) - Kind::kHaloBytes;
  }
  WARPWISE_DEVICE_ const char* corner() const {
    return source.data + top() * static_cast<int64_t>(source.pitch) + left();
  }

  /// What consumers may read of a short last tile.
  WARPWISE_DEVICE_ uint32_t needed_rows() const {
    return Kind::kGoesDown ? round_up(columns_, kMinTile) : Kind::kSlotLines;
  }
  WARPWISE_DEVICE_ uint32_t needed_bytes() const {
    const uint32_t elements = Kind::kGoesDown ? Kind::kLines : round_up(columns_, kMinTile);
    return elements * Kind::kElementBytes + 2 * Kind::kHaloBytes;
  }
  WARPWISE_DEVICE_ Inside inside_rows() const {
    return Inside::of(top(), needed_rows(), source.rows);
  }
  WARPWISE_DEVICE_ Inside inside_bytes() const {
    return Inside::of(left(), needed_bytes(), static_cast<int64_t>(source.width));
  }

  /// Chunk number `first + further` of an aligned window, counting along the rows. Where `further`
  /// is a constant, it becomes the offset of an instruction.
  WARPWISE_DEVICE_ Chunk chunk(uint32_t first, int further) const {
    const uint32_t row = kOneRow ? 0 : source.row_chunks.quotient(first + further);
    const uint32_t bytes = first * kChunkBytes;
    const int more = further * kChunkBytes;
    return {corner() + bytes + int64_t{static_cast<int>(row)} * source.gap + more,
            offset + bytes + row * Kind::kPadBytes + more,
            {row, bytes + more - row * source.window_bytes}};
  }

  WARPWISE_DEVICE_ const char* from(const Spot& at) const {
    return corner() + (at.row * source.pitch + at.byte);
  }
  WARPWISE_DEVICE_ uint32_t to(const Spot& at) const {
    return offset + at.row * source.stride + at.byte;
  }

  const Source& source;
  const uint32_t offset;  // Of the slot.

 private:
  uint32_t tile_;
  uint32_t job_;
  uint32_t tile_columns_;
  uint32_t columns_;
};

/// Says how much of each chunk of an aligned window is inside the matrix.
class Clip {
 public:
  template <class Kind>
  WARPWISE_DEVICE_ explicit Clip(const Window<Kind>& window)
      : rows_(window.inside_rows()),
        bytes_(window.inside_bytes()),
        chunks_(Window<Kind>::kOneRow ? window.needed_bytes() / kChunkBytes
                                      : window.needed_rows() * window.source.row_chunks.divisor) {}

  /// That consumers may read.
  WARPWISE_DEVICE_ uint32_t chunks() const { return chunks_; }
  WARPWISE_DEVICE_ uint32_t valid_bytes(const Spot& at) const {
    return (rows_.has(at.row) & bytes_.has(at.byte))
               ? min(bytes_.end - at.byte, uint32_t{kChunkBytes})
               : 0;
  }
  /// Where the chunk begins within which the rows end, or kNone.
  WARPWISE_DEVICE_ uint32_t split() const {
    return bytes_.end % kChunkBytes == 0 ? kNone : bytes_.end / kChunkBytes * kChunkBytes;
  }
  WARPWISE_DEVICE_ bool splits(const Spot& at) const { return at.byte == split(); }
  static constexpr uint32_t kNone = UINT32_MAX;

 private:
  Inside rows_;
  Inside bytes_;
  uint32_t chunks_;
};

/// The same for an inner window, at no cost.
class NoClip {
 public:
  template <class Kind>
  WARPWISE_DEVICE_ explicit NoClip(const Window<Kind>& window) : chunks_(window.chunks()) {}

  WARPWISE_DEVICE_ uint32_t chunks() const { return chunks_; }
  WARPWISE_DEVICE_ uint32_t valid_bytes(const Spot& /*at*/) const { return kChunkBytes; }
  WARPWISE_DEVICE_ bool splits(const Spot& /*at*/) const { return false; }

 private:
  uint32_t chunks_;
};

}  // namespace warpwise::detail
