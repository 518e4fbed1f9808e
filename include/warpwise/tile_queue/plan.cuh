// What the host works out for a launch, and the kernel reads from its parameter.

#pragma once

#include <cstddef>
#include <tuple>
#include <utility>

#include "../quco/interface.h"
#include "kinds.cuh"

namespace warpwise::detail {

/// For code compiled for the virtual architecture compute_`version`.
__host__ __device__ constexpr quco::Transport transport_of(int version) {
  if (version >= 90) return quco::Transport::kTma;
  return version >= 80 ? quco::Transport::kAsyncCopy : quco::Transport::kLoads;
}

__host__ __device__ constexpr int producer_warps(quco::Transport transport) {
  if (transport == quco::Transport::kTma) return 1;
  return transport == quco::Transport::kAsyncCopy ? 2 : 4;
}

#ifdef __CUDA_ARCH__
constexpr quco::Transport kTransport = transport_of(__CUDA_ARCH__ / 10);
#else
constexpr quco::Transport kTransport = quco::Transport::kLoads;
#endif
constexpr int kProducerThreads = producer_warps(kTransport) * kWarpSize;

/// Divides by multiplying. Exact while dividend times divisor is under 2^31, as it is for the
/// elements of a slot and of one of its rows.
struct Divider {
  uint32_t divisor;
  uint32_t inverse;

  __host__ __device__ static Divider by(uint32_t divisor) {
    return {divisor, 0x7fffffffU / divisor + 1};
  }
  WARPWISE_DEVICE_ uint32_t quotient(uint32_t dividend) const {
    return __umulhi(2 * dividend, inverse);
  }
};

struct alignas(64) TensorMap {
  uint64_t opaque[16];
};

/// How a tile's index across its matrix gives the first two coordinates of a tensor copy.
struct Boxes {
  uint32_t count;  // Of the indices that the map serves. 0 without a map.
  uint32_t element_step;
  uint32_t halo_elements;
  uint32_t piece_step;
};

/// One queue. A *window* is the part of its matrix that a slot receives, halo included.
struct Source {
  const char* data;
  uint64_t pitch;  // Both in bytes.
  uint64_t width;
  uint32_t rows;
  bool aligned;   // Every row begins on a chunk, and the gap fits its type.
  bool resident;  // It has a slot for each tile, and only a block's first job fills them.

  uint32_t offset;  // Of slot 0 in shared memory.
  uint32_t slot_bytes;
  uint32_t stride;  // Between the rows of a slot.

  uint32_t window_rows;
  uint32_t window_bytes;  // Of one row.
  Divider row_chunks;
  int32_t gap;  // From the end of one of its rows to the start of the next, in the matrix.
  // How many tiles, and how many jobs, have aligned windows that lie wholly inside the matrix.
  uint32_t inner_tiles;
  uint32_t inner_jobs;
  Boxes boxes;
};

/// A job in the grid of jobs, and one of its tiles.
struct Place {
  uint32_t row;
  uint32_t column;
  uint32_t tile;
};

/// What all queues share. They move in step, so one ring of barriers serves them all.
struct Schedule {
  Place end;
  Place step;     // From one turn of a block to its next.
  uint32_t tile;  // Columns.
  uint32_t last_tile;
  uint32_t slots;
  uint32_t barrier_offset;
};

template <int kCount>
struct TensorMaps {
  TensorMap maps[kCount];
};
template <>
struct TensorMaps<0> {};

/// All that is known of a kernel's queues when it is compiled.
template <bool kDealsTiles_, int kWarps_, class... Kinds>
struct Shape {
  static constexpr bool kDealsTiles = kDealsTiles_;
  static constexpr int kWarps = kWarps_;
  static constexpr int kConsumers = kWarps * kWarpSize;
  static constexpr int kQueues = sizeof...(Kinds);
  static constexpr int kTensors = (0 + ... + int{Kinds::kUsesTensor});
  static constexpr int kColumnBytes = (0 + ... + (Kinds::kSlotLines * Kinds::kElementBytes));
  using Indices = std::index_sequence_for<Kinds...>;

  template <size_t kIndex>
  using Kind = std::tuple_element_t<kIndex, std::tuple<Kinds...>>;

  /// Of the first queue that follows this coordinate, or 0.
  __host__ __device__ static constexpr int lines(Follows coordinate) {
    int found = 0;
    ((found = found == 0 && Kinds::kFollows == coordinate ? Kinds::kLines : found), ...);
    return found;
  }
  static constexpr int kJobRows = lines(Follows::kJobRow);
  static constexpr int kJobColumns = lines(Follows::kJobColumn);

  __host__ __device__ static constexpr int tensors_before(int queue) {
    int index = 0;
    int count = 0;
    ((count += index++ < queue && Kinds::kUsesTensor ? 1 : 0), ...);
    return count;
  }

  static_assert(kWarps >= 1 && kWarps + producer_warps(quco::Transport::kLoads) <= 32,
                "queues need 1 to 28 consumer warps");
  static_assert(kQueues <= int{quco::kMaxQueues}, "a kernel can have at most 12 queues");
  static_assert(kJobRows + kJobColumns > 0, "at least one queue must not be Stationary");
};

template <class Shape>
struct Plan : TensorMaps<Shape::kTensors> {
  Schedule schedule;
  Source sources[Shape::kQueues];
};

/// The place of the job, or of the single tile, that is dealt as number `turn`.
template <class Shape>
__host__ __device__ __forceinline__ Place place_of(uint32_t turn, const Place& end) {
  Place place = {turn, 0, 0};
  if constexpr (Shape::kDealsTiles) {
    if (turn < end.tile) return {0, 0, turn};  // Spares vectors the division.
    place = {turn / end.tile, 0, turn % end.tile};
  }
  if constexpr (Shape::kJobColumns > 0) {
    place = {place.row / end.column, place.row % end.column, place.tile};
  }
  return place;
}

/// Moves on to the block's next turn. There is none once `row` has reached the end's.
template <class Shape>
WARPWISE_DEVICE_ void next_turn(Place& place, const Schedule& schedule) {
  uint32_t carry = 0;
  const auto add = [&](uint32_t& digit, uint32_t step, uint32_t base) {
    digit += step + carry;
    carry = digit >= base ? 1 : 0;
    if (carry != 0) digit -= base;
  };
  if constexpr (Shape::kDealsTiles) {
    add(place.tile, schedule.step.tile, schedule.end.tile);
  } else {
    place.tile = 0;
  }
  if constexpr (Shape::kJobColumns > 0) {
    add(place.column, schedule.step.column, schedule.end.column);
  }
  place.row += schedule.step.row + carry;
}

WARPWISE_DEVICE_ uint32_t columns_at(const Place& place, const Schedule& schedule) {
  return place.tile + 1 == schedule.end.tile ? schedule.last_tile : schedule.tile;
}

/// In bytes from the start of dynamic shared memory.
template <class Kind>
WARPWISE_DEVICE_ uint32_t slot_offset(const Source& source, const Place& place, uint32_t slot) {
  const bool resident = Kind::kFollows == Follows::kNothing && source.resident;
  return source.offset + (resident ? place.tile : slot) * source.slot_bytes;
}

WARPWISE_DEVICE_ char* shared_memory() {
  extern __shared__ __align__(128) char warpwise_queue_memory[];
  return warpwise_queue_memory;
}

WARPWISE_DEVICE_ uint32_t shared_address(uint32_t offset) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(shared_memory())) + offset;
}

}  // namespace warpwise::detail
