// A tile as consumers see it: a slot of each queue, and loops over their columns.

#pragma once

#include "plan.cuh"

namespace warpwise {

/// Neighbouring elements, which are loaded and stored at once.
template <class T, int kWidth>
struct alignas(sizeof(T) * kWidth < 16 ? sizeof(T) * kWidth : 16) Pack {
  T elements[kWidth];

  WARPWISE_DEVICE_ T& operator[](int index) { return elements[index]; }
  WARPWISE_DEVICE_ const T& operator[](int index) const { return elements[index]; }
};

/// `kWidth` columns from `first`, which is a multiple of that. As an index it gives a Pack, and in
/// arithmetic it is `first`.
template <int kWidth>
struct Span {
  static_assert(kWidth >= 1 && kWidth <= detail::kMinTile && (kWidth & (kWidth - 1)) == 0,
                "the width must be 1, 2, 4, 8 or 16 columns");
  int first;

  WARPWISE_DEVICE_ operator int() const { return first; }
};

/// `sum`, plus the products of the two packs' elements.
template <class A, class B, int kWidth, class Sum>
WARPWISE_DEVICE_ Sum dot(const Pack<A, kWidth>& a, const Pack<B, kWidth>& b, Sum sum) {
#pragma unroll
  for (int index = 0; index < kWidth; ++index) sum += Sum(a[index]) * Sum(b[index]);
  return sum;
}

/// Stores the first `count` elements of a pack at any address; all at once if it can.
template <class T, int kWidth>
WARPWISE_DEVICE_ void store(T* to, const Pack<T, kWidth>& pack, int count = kWidth) {
  using Whole = Pack<T, kWidth>;
  if (count >= kWidth && reinterpret_cast<uintptr_t>(to) % alignof(Whole) == 0) {
    *reinterpret_cast<Whole*>(to) = pack;
    return;
  }
#pragma unroll
  for (int index = 0; index < kWidth; ++index) {
    if (index < count) to[index] = pack[index];
  }
}

/// One queue's part of a tile. It is indexed as its matrix is, from the tile's corner, so a halo
/// has negative indices. A short tile is followed by zeros up to a multiple of 16 columns.
template <class T>
class Slot {
 public:
  WARPWISE_DEVICE_ Slot(const char* corner, int stride) : corner_(corner), stride_(stride) {}

  WARPWISE_DEVICE_ T operator()(int row, int column) const { return *address<T>(row, column); }
  WARPWISE_DEVICE_ T operator[](int column) const { return (*this)(0, column); }

  template <int kWidth>
  WARPWISE_DEVICE_ Pack<T, kWidth> operator()(int row, Span<kWidth> columns) const {
    return *address<Pack<T, kWidth>>(row, columns.first);
  }
  template <int kWidth>
  WARPWISE_DEVICE_ Pack<T, kWidth> operator[](Span<kWidth> columns) const {
    return (*this)(0, columns);
  }

 private:
  template <class Value>
  WARPWISE_DEVICE_ const Value* address(int row, int column) const {
    return reinterpret_cast<const Value*>(corner_ + (row * stride_ + column * int{sizeof(T)}));
  }

  const char* corner_;
  int stride_;
};

/// Valid until its loop goes on. `auto [a, b] = tile` gives its slots, in the order of the queues.
template <class Shape>
class Tile {
 public:
  WARPWISE_DEVICE_ Tile(const detail::Plan<Shape>& plan, const detail::Place& place, uint32_t slot)
      : plan_(plan), place_(place), slot_(slot) {}

  /// Its columns. Only a job's last tile can be short.
  WARPWISE_DEVICE_ int size() const {
    return static_cast<int>(detail::columns_at(place_, plan_.schedule));
  }
  /// How far along the length it begins.
  WARPWISE_DEVICE_ size_t start() const { return size_t{place_.tile} * plan_.schedule.tile; }
  /// Those of its job.
  WARPWISE_DEVICE_ unsigned row() const { return place_.row * Shape::kJobRows; }
  WARPWISE_DEVICE_ unsigned column() const { return place_.column * Shape::kJobColumns; }

  template <size_t kQueue>
  WARPWISE_DEVICE_ auto get() const {
    using Kind = typename Shape::template Kind<kQueue>;
    const detail::Source& source = plan_.sources[kQueue];
    const uint32_t stride = Kind::kGoesDown ? Kind::kLines * Kind::kElementBytes : source.stride;
    const uint32_t corner = detail::slot_offset<Kind>(source, place_, slot_) +
                            Kind::kHaloRows * stride + Kind::kHaloBytes;
    return Slot<typename Kind::Element>(detail::shared_memory() + corner, static_cast<int>(stride));
  }

 private:
  const detail::Plan<Shape>& plan_;
  detail::Place place_;
  uint32_t slot_;
};

namespace detail {

struct End {};

/// The columns of one thread, among `kThreads` that share a tile out. It is its own iterator.
template <int kWidth, int kThreads, int kWarps>
class Columns {
 public:
  WARPWISE_DEVICE_ explicit Columns(int size)
      : column_(static_cast<int>(kThreads == kWarps * kWarpSize ? threadIdx.x
                                                                : threadIdx.x % kThreads) *
                kWidth),
        size_(size) {}

  WARPWISE_DEVICE_ Columns begin() const { return *this; }
  WARPWISE_DEVICE_ End end() const { return {}; }
  WARPWISE_DEVICE_ bool operator!=(End) const { return column_ < size_; }
  WARPWISE_DEVICE_ void operator++() { column_ += kWidth * kThreads; }

  WARPWISE_DEVICE_ auto operator*() const {
#if defined(__WARPWISE__) && defined(__CUDA_ARCH__)
    // Tells QuCo which loop does the work, and how far a trip gets. It is no instruction.
    asm volatile("{ .reg .pred warpwise_columns_%0_%1; }" ::"n"(kWidth * kThreads), "n"(kWarps));
#endif
    if constexpr (kWidth == 1) {
      return column_;
    } else {
      return Span<kWidth>{column_};
    }
  }

 private:
  static_assert(kThreads >= 1 && kWarps * kWarpSize % kThreads == 0,
                "the size of a group must divide the number of consumer threads");
  int column_;
  int size_;
};

template <class Shape, class Out, class Function, size_t... kQueue>
WARPWISE_DEVICE_ void transform(const Tile<Shape>& tile, Out* out, Function function,
                                std::index_sequence<kQueue...>) {
  // A chunk of the widest type, so that no lane's access has gaps.
  constexpr int kWidth = [] {
    size_t widest = sizeof(Out);
    for (size_t bytes : {sizeof(typename Shape::template Kind<kQueue>::Element)...}) {
      widest = bytes > widest ? bytes : widest;
    }
    return widest < kChunkBytes && kChunkBytes % sizeof(Out) == 0 ? int(kChunkBytes / widest) : 1;
  }();
  using Results = std::conditional_t<kWidth == 1, Out, Pack<Out, kWidth>>;
  const bool aligned = reinterpret_cast<uintptr_t>(out) % alignof(Results) == 0;
  const int packed = aligned ? tile.size() & -kWidth : 0;
#pragma unroll 1  // A tile has few trips, and unrolling would cost registers.
  for (const int column : Columns<kWidth, Shape::kConsumers, Shape::kWarps>(packed)) {
    if constexpr (kWidth == 1) {
      out[column] = function(tile.template get<kQueue>()[column]...);
    } else {
      const auto apply = [&](const auto... packs) {
        Results results;
#pragma unroll
        for (int index = 0; index < kWidth; ++index) results[index] = function(packs[index]...);
        return results;
      };
      *reinterpret_cast<Results*>(out + column) =
          apply(tile.template get<kQueue>()[Span<kWidth>{column}]...);
    }
  }
#pragma unroll 1
  for (int column = packed + threadIdx.x; column < tile.size(); column += Shape::kConsumers) {
    out[column] = function(tile.template get<kQueue>()[column]...);
  }
}

}  // namespace detail

/// The loops over a tile's columns, `kWidth` at a time. They yield an int if that is 1, and else a
/// Span. In this one, each group of `kThreads` neighbouring consumers covers the tile.
template <int kThreads, int kWidth = 1, class Shape>
WARPWISE_DEVICE_ auto group_columns(const Tile<Shape>& tile) {
  return detail::Columns<kWidth, kThreads, Shape::kWarps>(tile.size());
}

/// All consumers together cover the tile.
template <int kWidth = 1, class Shape>
WARPWISE_DEVICE_ auto block_columns(const Tile<Shape>& tile) {
  return group_columns<Shape::kConsumers, kWidth>(tile);
}

/// Each warp covers the tile.
template <int kWidth = 1, class Shape>
WARPWISE_DEVICE_ auto warp_columns(const Tile<Shape>& tile) {
  return group_columns<detail::kWarpSize, kWidth>(tile);
}

/// Each thread covers the tile.
template <int kWidth = 1, class Shape>
WARPWISE_DEVICE_ auto thread_columns(const Tile<Shape>& tile) {
  return group_columns<1, kWidth>(tile);
}

/// For each column of the tile, `out[tile.start() + column] = function(an element of each queue)`.
/// For a matrix of several rows, pass `out + tile.row() * pitch`.
template <class Shape, class Out, class Function>
WARPWISE_DEVICE_ void transform(const Tile<Shape>& tile, Out* out, Function function) {
  detail::transform(tile, out + tile.start(), function, typename Shape::Indices{});
}

}  // namespace warpwise

template <class Shape>
struct std::tuple_size<warpwise::Tile<Shape>> : std::integral_constant<size_t, Shape::kQueues> {};

template <size_t kQueue, class Shape>
struct std::tuple_element<kQueue, warpwise::Tile<Shape>> {
  using type = warpwise::Slot<typename Shape::template Kind<kQueue>::Element>;
};
