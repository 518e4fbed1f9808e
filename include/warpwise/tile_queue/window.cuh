// The part of a matrix that goes into a slot, and the copies of it that threads share out.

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
  WARPWISE_DEVICE_ bool has(uint32_t index) const { return index >= first && index < end; }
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
    return tile_ - kFirstTile < source.inner_tiles && job_ - kFirstJob < source.inner_jobs;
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

  /// Chunk number `first + further` of an inner window, counting along the rows. Where `further` is
  /// a constant, it becomes the offset of an instruction.
  WARPWISE_DEVICE_ Chunk chunk(uint32_t first, int further) const {
    const uint32_t row = kOneRow ? 0 : source.row_chunks.quotient(first + further);
    return {corner() + first * kChunkBytes + uint64_t{row} * source.gap + further * kChunkBytes,
            offset + first * kChunkBytes + row * Kind::kPadBytes + further * kChunkBytes};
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

template <int kBytes>
using Unit = std::conditional_t<
    kBytes == 16, uint4,
    std::conditional_t<kBytes == 8, uint2,
                       std::conditional_t<kBytes == 4, uint32_t,
                                          std::conditional_t<kBytes == 2, uint16_t, uint8_t>>>>;

template <int kBytes>
WARPWISE_DEVICE_ Unit<kBytes> load_unit(const char* from) {
  return __ldcg(reinterpret_cast<const Unit<kBytes>*>(from));
}

template <int kBytes>
WARPWISE_DEVICE_ void store_unit(uint32_t offset, Unit<kBytes> value) {
  *reinterpret_cast<Unit<kBytes>*>(shared_memory() + offset) = value;
}

/// cp.async moves at least a word.
template <int kBytes>
constexpr bool kCopiesAsynchronously = kTransport != quco::Transport::kLoads&& kBytes >= 4;

/// Reads `valid` bytes, and fills the rest of the unit with zeros.
template <int kBytes>
WARPWISE_DEVICE_ void copy_async(uint32_t offset, const char* from, uint32_t valid) {
  const uint32_t to = shared_address(offset);
  const size_t global = __cvta_generic_to_global(from);
  if constexpr (kBytes == kChunkBytes) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(global), "r"(valid)
                 : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(to), "l"(global),
                 "n"(kBytes), "r"(valid)
                 : "memory");
  }
}

/// Copies each row of a window from `first_byte` on, with zeros for what is outside the matrix.
template <int kUnit, class Kind>
class CheckedCopy {
 public:
  WARPWISE_DEVICE_ CheckedCopy(const Window<Kind>& window, uint32_t first_byte)
      : window_(window),
        first_byte_(first_byte),
        rows_(window.inside_rows()),
        bytes_(window.inside_bytes()),
        row_units_(Divider::by((window.needed_bytes() - first_byte) / kUnit)),
        units_(window.needed_rows() * row_units_.divisor) {}

  WARPWISE_DEVICE_ void run(uint32_t thread) const {
#pragma unroll 1
    for (uint32_t first = thread; first < units_; first += kBatch * kProducerThreads) {
      if constexpr (kCopiesAsynchronously<kUnit>) {
        start_batch(first);
      } else {
        move_batch(first);
      }
    }
  }

 private:
  static constexpr int kBatch = 4;

  WARPWISE_DEVICE_ Spot spot(uint32_t index) const {
    const uint32_t row = Window<Kind>::kOneRow ? 0 : row_units_.quotient(index);
    return {row, first_byte_ + (index - row * row_units_.divisor) * kUnit};
  }

  WARPWISE_DEVICE_ uint32_t valid_bytes(const Spot& at) const {
    if (!rows_.has(at.row) || !bytes_.has(at.byte)) return 0;
    return kUnit == Kind::kElementBytes ? kUnit : min(bytes_.end - at.byte, uint32_t{kUnit});
  }

  WARPWISE_DEVICE_ void start_batch(uint32_t first) const {
#pragma unroll
    for (int unit = 0; unit < kBatch; ++unit) {
      const uint32_t index = first + unit * kProducerThreads;
      const Spot at = spot(index);
      const uint32_t valid = valid_bytes(at);
      const char* from = valid > 0 ? window_.from(at) : window_.source.data;
      if (index < units_) copy_async<kUnit>(window_.to(at), from, valid);
    }
  }

  WARPWISE_DEVICE_ void move_batch(uint32_t first) const {
    Unit<kUnit> values[kBatch] = {};
#pragma unroll
    for (int unit = 0; unit < kBatch; ++unit) {
      const Spot at = spot(first + unit * kProducerThreads);
      if (valid_bytes(at) == kUnit) values[unit] = load_unit<kUnit>(window_.from(at));
    }
#pragma unroll
    for (int unit = 0; unit < kBatch; ++unit) {
      const uint32_t index = first + unit * kProducerThreads;
      const Spot at = spot(index);
      if (index < units_) store_unit<kUnit>(window_.to(at), values[unit]);
      if constexpr (kUnit > Kind::kElementBytes) move_end_of_row(at);
    }
  }

  /// A row can end within a chunk.
  WARPWISE_DEVICE_ void move_end_of_row(const Spot& at) const {
    constexpr int kElement = Kind::kElementBytes;
#pragma unroll 1
    for (uint32_t byte = 0; byte < valid_bytes(at) % kUnit; byte += kElement) {
      store_unit<kElement>(window_.to(at) + byte, load_unit<kElement>(window_.from(at) + byte));
    }
  }

  const Window<Kind>& window_;
  uint32_t first_byte_;
  Inside rows_;
  Inside bytes_;
  Divider row_units_;
  uint32_t units_;
};

/// Copies any window, in the largest units that its alignment allows.
template <class Kind>
WARPWISE_DEVICE_ void copy_checked(const Window<Kind>& window, uint32_t thread,
                                   uint32_t first_byte = 0) {
  if (window.source.aligned) {
    CheckedCopy<kChunkBytes, Kind>(window, first_byte).run(thread);
  } else {
    CheckedCopy<Kind::kElementBytes, Kind>(window, first_byte).run(thread);
  }
}

}  // namespace warpwise::detail
