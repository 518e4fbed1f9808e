// The consumers' loops over jobs and tiles, which wait for each slot and release it.

#pragma once

#include "ring.cuh"
#include "tile.cuh"

namespace warpwise {

/// Combines the values of a whole warp, and gives every lane the result.
template <class T, class Combine>
WARPWISE_DEVICE_ T warp_reduce(T value, Combine combine) {
#pragma unroll
  for (int distance = detail::kWarpSize / 2; distance > 0; distance /= 2) {
    value = combine(value, __shfl_xor_sync(0xffffffff, value, distance));
  }
  return value;
}

template <class T>
WARPWISE_DEVICE_ T warp_sum(T value) {
  return warp_reduce(value, [](T a, T b) { return a + b; });
}

namespace detail {

/// Where a consumer warp is in the sequence of tiles that its block is given.
template <class Shape>
class Cursor {
 public:
  WARPWISE_DEVICE_ explicit Cursor(const Plan<Shape>& plan)
      : plan_(plan),
        schedule_(plan.schedule),
        ring_(plan.schedule),
        place_(place_of<Shape>(blockIdx.x, plan.schedule.end)) {}

  WARPWISE_DEVICE_ const Place& place() const { return place_; }
  WARPWISE_DEVICE_ bool has_turn() const { return place_.row < schedule_.end.row; }
  WARPWISE_DEVICE_ bool has_tile() const {
    return Shape::kDealsTiles ? has_turn() : place_.tile < schedule_.end.tile;
  }

  WARPWISE_DEVICE_ Tile<Shape> tile() {
    if (!holds_slot_) ring_.wait_until_full();
    holds_slot_ = true;
    return {plan_, place_, ring_.slot()};
  }

  WARPWISE_DEVICE_ void next_tile() {
    tile();  // Even a tile that is skipped must arrive before its slot is filled again.
    ring_.release();
    ring_.advance();
    holds_slot_ = false;
    if constexpr (Shape::kDealsTiles) {
      next_turn<Shape>(place_, schedule_);
    } else {
      ++place_.tile;
    }
  }

  WARPWISE_DEVICE_ void skip_tiles() {
#pragma unroll 1
    while (has_tile()) next_tile();
  }

  WARPWISE_DEVICE_ void next_job() {
    skip_tiles();
    next_turn<Shape>(place_, schedule_);
  }

  WARPWISE_DEVICE_ void skip_all() {
    if constexpr (Shape::kDealsTiles) {
      skip_tiles();
    } else {
#pragma unroll 1
      while (has_turn()) next_job();
    }
  }

 private:
  const Plan<Shape>& plan_;
  Schedule schedule_;  // A copy: the compiler would read the parameter again after each barrier.
  Ring<Shape::kWarps> ring_;
  Place place_;
  bool holds_slot_ = false;
};

/// A warp that leaves the loop early releases the remaining tiles, so that the others can go on.
template <class Shape>
class TileIterator {
 public:
  WARPWISE_DEVICE_ explicit TileIterator(Cursor<Shape>& cursor) : cursor_(cursor) {}
  TileIterator(const TileIterator&) = delete;
  WARPWISE_DEVICE_ ~TileIterator() { cursor_.skip_tiles(); }

  WARPWISE_DEVICE_ bool operator!=(End) const { return cursor_.has_tile(); }
  WARPWISE_DEVICE_ Tile<Shape> operator*() const { return cursor_.tile(); }
  WARPWISE_DEVICE_ void operator++() { cursor_.next_tile(); }

 private:
  Cursor<Shape>& cursor_;
};

}  // namespace detail

/// A range of tiles, which can be gone through once.
template <class Shape>
class Job {
 public:
  WARPWISE_DEVICE_ explicit Job(detail::Cursor<Shape>& cursor) : cursor_(cursor) {}

  /// Its first row in the first queue that is Streaming, a Stencil or a LeftPanel.
  WARPWISE_DEVICE_ unsigned row() const { return cursor_.place().row * Shape::kJobRows; }
  /// Its first column of a matrix product.
  WARPWISE_DEVICE_ unsigned column() const { return cursor_.place().column * Shape::kJobColumns; }

  WARPWISE_DEVICE_ auto begin() const { return detail::TileIterator<Shape>(cursor_); }
  WARPWISE_DEVICE_ detail::End end() const { return {}; }

 private:
  detail::Cursor<Shape>& cursor_;
};

namespace detail {

template <class Shape>
class JobIterator {
 public:
  WARPWISE_DEVICE_ explicit JobIterator(Cursor<Shape>& cursor) : cursor_(cursor) {}
  JobIterator(const JobIterator&) = delete;
  WARPWISE_DEVICE_ ~JobIterator() { cursor_.skip_all(); }

  WARPWISE_DEVICE_ bool operator!=(End) const { return cursor_.has_turn(); }
  WARPWISE_DEVICE_ Job<Shape> operator*() const { return Job<Shape>(cursor_); }
  WARPWISE_DEVICE_ void operator++() { cursor_.next_job(); }

 private:
  Cursor<Shape>& cursor_;
};

}  // namespace detail

/// A range of the block's jobs, or of its tiles for TileQueues. It can be gone through once.
template <class Shape>
class Consumer {
 public:
  WARPWISE_DEVICE_ explicit Consumer(const detail::Plan<Shape>& plan) : cursor_(plan) {}
  Consumer(const Consumer&) = delete;
  WARPWISE_DEVICE_ ~Consumer() { cursor_.skip_all(); }

  WARPWISE_DEVICE_ auto begin() {
    if constexpr (Shape::kDealsTiles) {
      return detail::TileIterator<Shape>(cursor_);
    } else {
      return detail::JobIterator<Shape>(cursor_);
    }
  }
  WARPWISE_DEVICE_ detail::End end() const { return {}; }

  /// Consumers are the block's first threads, so threadIdx.x numbers them.
  WARPWISE_DEVICE_ int warp() const { return static_cast<int>(threadIdx.x / detail::kWarpSize); }
  WARPWISE_DEVICE_ int lane() const { return static_cast<int>(threadIdx.x % detail::kWarpSize); }

  /// __syncthreads() for the consumers.
  WARPWISE_DEVICE_ void sync() const {
    __syncwarp();
    asm volatile("bar.sync %0, %1;" ::"n"(detail::kConsumerBarrier), "n"(Shape::kConsumers)
                 : "memory");
  }

  /// Combines the values of all consumers in a fixed order, and gives each the result.
  template <class T, class Combine>
  WARPWISE_DEVICE_ T reduce(T value, Combine combine) const {
    __shared__ T of_warp[Shape::kWarps];
    value = warp_reduce(value, combine);
    if (lane() == 0) of_warp[warp()] = value;
    sync();
    value = of_warp[0];
#pragma unroll
    for (int other = 1; other < Shape::kWarps; ++other) value = combine(value, of_warp[other]);
    sync();  // The next call writes the same array.
    return value;
  }

  template <class T>
  WARPWISE_DEVICE_ T sum(T value) const {
    return reduce(value, [](T a, T b) { return a + b; });
  }

 private:
  detail::Cursor<Shape> cursor_;
};

}  // namespace warpwise
