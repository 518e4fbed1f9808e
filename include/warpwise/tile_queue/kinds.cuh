// The kinds of queue. Each reads a row-major matrix in global memory, of which a vector is one row.
//
// Jobs form a grid. Each goes along the same length, a tile at a time, and its place in the grid
// says which part of each matrix it reads. Whatever lies outside a matrix reads as zero.

#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <type_traits>

#define WARPWISE_DEVICE_ __device__ __forceinline__

namespace warpwise {
namespace detail {

constexpr int kWarpSize = 32;
constexpr int kChunkBytes = 16;     // What every fast copy needs as its size and alignment.
constexpr int kMinTile = 16;        // A chunk of the smallest elements.
constexpr int kMaxTile = 8192;      // See Divider before raising it.
constexpr int kMaxBoxSide = 256;    // Of a tensor copy, in elements.
constexpr int kMaxRowCopies = 3;    // More rows than this are worth a tensor map.
constexpr int kBoxRowBytes = 1024;  // A longer row goes into a box in pieces of this size.

template <class Number>
__host__ __device__ constexpr Number round_up(Number value, int multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

/// Which of a job's coordinates selects its part of a matrix.
enum class Follows { kNothing, kJobRow, kJobColumn };

enum class Layout {
  kRows,        // The length runs along the matrix's rows.
  kPaddedRows,  // The same, with a chunk between the rows of a slot.
  kColumns,     // The length runs down its columns.
};

/// A job reads `kLines_` rows or columns, and `kReach_` elements around each tile of them.
template <class T, int kLines_, Follows kFollows_, Layout kLayout, int kReach_ = 0,
          int kRowReach_ = kReach_>
struct Kind {
  using Element = T;
  static constexpr int kElementBytes = sizeof(T);
  static constexpr int kLines = kLines_;
  static constexpr Follows kFollows = kFollows_;
  static constexpr bool kGoesDown = kLayout == Layout::kColumns;
  static constexpr int kHaloRows = kRowReach_;                                       // Each side.
  static constexpr int kHaloBytes = round_up(kReach_ * kElementBytes, kChunkBytes);  // Each side.
  static constexpr int kPadBytes = kLayout == Layout::kPaddedRows ? kChunkBytes : 0;
  static constexpr int kSlotLines = kLines + 2 * kHaloRows;
  static constexpr bool kUsesTensor = kGoesDown || kSlotLines > kMaxRowCopies;

  /// The largest tile that one copy can bring. A row with a halo or padding has no equal pieces.
  static constexpr int kLargestTile = kGoesDown ? kMaxBoxSide
                                      : kUsesTensor && kHaloBytes + kPadBytes > 0
                                          ? kBoxRowBytes / kElementBytes
                                          : kMaxTile;

  // __half2 has a copy constructor of its own, which copies the bits.
  static_assert(std::is_trivially_destructible_v<T> && std::is_standard_layout_v<T> &&
                    sizeof(T) <= kChunkBytes && alignof(T) == sizeof(T),
                "a queue's elements must be plain data of 1, 2, 4, 8 or 16 bytes, aligned to "
                "their size");
  static_assert(kLines >= 1 && kSlotLines <= kMaxBoxSide,
                "a queue must have 1 to 256 rows, with those of its halo");
  static_assert(kReach_ >= 0 && kReach_ <= kMinTile && kRowReach_ >= 0,
                "a stencil can reach 0 to 16 columns");
  static_assert(!kGoesDown || (kLines * kElementBytes % kChunkBytes == 0 &&
                               kLines * kElementBytes <= kBoxRowBytes),
                "the width of a RightPanel must be a multiple of 16 bytes, up to 1024");
};

}  // namespace detail

/// Each job reads the next `kRows` rows.
template <class T, int kRows = 1>
struct Streaming : detail::Kind<T, kRows, detail::Follows::kJobRow, detail::Layout::kRows> {};

/// Every job reads the whole matrix, of up to `kRows` rows. If shared memory has room, a block
/// fetches it only once.
template <class T, int kRows = 1>
struct Stationary : detail::Kind<T, kRows, detail::Follows::kNothing, detail::Layout::kRows> {};

/// Streaming, and a slot also has `kReach` columns and `kRowReach` rows on each side of its tile.
template <class T, int kRows, int kReach = 1, int kRowReach = kReach>
struct Stencil
    : detail::Kind<T, kRows, detail::Follows::kJobRow, detail::Layout::kRows, kReach, kRowReach> {};

/// A of C = A B, where a job is a block of C with `kRows` rows. It is Streaming with padding, so
/// that lanes can read 16 bytes from each of 8 neighbouring rows without a bank conflict.
template <class T, int kRows>
struct LeftPanel : detail::Kind<T, kRows, detail::Follows::kJobRow, detail::Layout::kPaddedRows> {};

/// B, stored K x N, where a job has `kColumns` columns of C. A slot is indexed (k, n).
template <class T, int kColumns>
struct RightPanel
    : detail::Kind<T, kColumns, detail::Follows::kJobColumn, detail::Layout::kColumns> {};

/// B, stored N x K as a layer's weights are. A slot is indexed (n, k), and padded like a LeftPanel.
template <class T, int kColumns>
struct TransposedPanel
    : detail::Kind<T, kColumns, detail::Follows::kJobColumn, detail::Layout::kPaddedRows> {};

/// What a queue reads: `{data, length}`, `{data, rows, columns}` or `{data, rows, columns, pitch}`.
/// The pitch is in elements.
template <class T>
struct Matrix {
  template <class Length>
  Matrix(const T* first, Length length) : Matrix(first, 1, length) {}

  template <class Rows, class Columns>
  Matrix(const T* first, Rows height, Columns width) : Matrix(first, height, width, width) {}

  template <class Rows, class Columns, class Pitch>
  Matrix(const T* first, Rows height, Columns width, Pitch row_to_row)
      : data(first), rows(height), columns(width), pitch(row_to_row) {}

  const T* data;
  int64_t rows;
  int64_t columns;
  int64_t pitch;
};

}  // namespace warpwise
