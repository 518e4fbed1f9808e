#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace warpwise::lower {

constexpr unsigned kMaxTensorRank = 5;

/// The sources of a kTensorCopy. A prefetch with no coordinates is of the map alone.
enum TensorSource : uint8_t { kMapSource, kSharedSource, kBarrierSource, kFirstCoordinate };

/// The `target` of a kTensorCopy that reduces is a place in this list.
constexpr std::array<std::string_view, 8> kTensorReductions = {"add", "min", "max", "inc",
                                                               "dec", "and", "or",  "xor"};

/// With this bit in `target`, the copy is in im2col mode. Its first coordinate is then wide, and
/// has the filter's offsets in the upper word.
constexpr uint32_t kIm2colCopy = 1U << 8;

/// The offsets of an im2col copy, and each corner of its map, are packed in 16 bits: W lowest, then
/// H and D, with this many bits each.
constexpr unsigned pixel_field_bits(unsigned rank) { return 16 / (rank - 2); }

/// warpwise's encoding of a CUtensorMap. Dimension 0 is the innermost.
///
/// A kernel may build one from zeroed memory with tensormap.replace, so it has no signature, and
/// its enumerations have that instruction's numbers. Nothing about a stored map can be assumed.
struct TensorMap {
  enum class Type : uint8_t {
    kU8,
    kU16,
    kU32,
    kS32,
    kU64,
    kS64,
    kF16,
    kF32,
    kF32Flushed,
    kF64,
    kBf16,
    kTf32,
    kTf32Flushed,
  };
  enum class Interleave : uint8_t { kNone, k16Bytes, k32Bytes };
  enum class Swizzle : uint8_t { kNone, k32Bytes, k64Bytes, k128Bytes };
  enum class Fill : uint8_t { kZero, kNan };
  enum class Mode : uint8_t { kTiled, kIm2col };

  uint64_t address = 0;
  uint64_t ignored = 0;  // CUTLASS and Triton change a bit of NVIDIA's encoding here.
  std::array<uint64_t, kMaxTensorRank - 1> strides{};  // In bytes, from dimension 1 on.
  std::array<uint32_t, kMaxTensorRank> last_index{};   // The size less one.
  std::array<uint32_t, kMaxTensorRank> box{};          // For im2col: channels, then pixels.
  std::array<uint32_t, kMaxTensorRank> steps{};        // CUDA's element strides.
  uint32_t last_dimension = 0;                         // The rank less one.
  Type type = Type::kU8;
  Interleave interleave = Interleave::kNone;
  Swizzle swizzle = Swizzle::kNone;
  Fill fill = Fill::kZero;
  std::array<uint8_t, 7> zeros{};
  Mode mode = Mode::kTiled;
  uint16_t lower_corner = 0;  // Of the pixel box: signed distances from the tensor's corners.
  uint16_t upper_corner = 0;

  unsigned rank() const { return last_dimension + 1; }
  bool is_im2col() const { return mode == Mode::kIm2col; }
};

static_assert(sizeof(TensorMap) == 128);

}  // namespace warpwise::lower
