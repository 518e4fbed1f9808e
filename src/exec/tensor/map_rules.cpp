#include "exec/tensor/map_rules.h"

#include <array>

#include "base/error.h"
#include "exec/tensor/pixel_walk.h"

namespace warpwise::exec {
namespace {

using BrokenRule = std::optional<std::string>;
using Interleave = TensorMap::Interleave;

constexpr uint64_t kStrideLimit = uint64_t{1} << 40;
constexpr uint32_t kMaxBoxSize = 256;
constexpr uint32_t kMaxPixels = 1024;
constexpr uint32_t kMaxElementStride = 8;

constexpr auto kElementTypes = std::to_array<ElementType>({
    {"UINT8", 1, false},
    {"UINT16", 2, false},
    {"UINT32", 4, false},
    {"INT32", 4, false},
    {"UINT64", 8, false},
    {"INT64", 8, false},
    {"FLOAT16", 2, true},
    {"FLOAT32", 4, true},
    {"FLOAT32_FTZ", 4, true},
    {"FLOAT64", 8, true},
    {"BFLOAT16", 2, true},
    {"TFLOAT32", 4, true},
    {"TFLOAT32_FTZ", 4, true},
});

// The reference also suggests that a stride covers the dimension below it. The driver does not
// require that, and programs rely on it to broadcast, to overlap windows and to permute dimensions.
BrokenRule check_placement(const TensorMap& map) {
  const bool wide = map.interleave == Interleave::k32Bytes;
  const unsigned alignment = wide ? 32 : 16;
  const std::string_view why = wide ? " with a 32-byte interleave" : "";
  if (map.address % alignment != 0) {
    return text("globalAddress is {} bytes past a multiple of {}, and must be aligned to that{}",
                map.address % alignment, alignment, why);
  }
  for (unsigned index = 0; index < map.last_dimension; ++index) {
    const uint64_t stride = map.strides[index];
    if (stride % alignment != 0) {
      return text("globalStrides[{}] is {} bytes, and must be a multiple of {}{}", index, stride,
                  alignment, why);
    }
    if (stride >= kStrideLimit) {
      return text("globalStrides[{}] is {} bytes, and must be less than 2^40", index, stride);
    }
  }
  return std::nullopt;
}

BrokenRule check_box(const TensorMap& map) {
  for (unsigned index = 0; index < map.rank(); ++index) {
    if (map.box[index] == 0 || map.box[index] > kMaxBoxSize) {
      return text("boxDim[{}] is {}, and must be from 1 to {}", index, map.box[index], kMaxBoxSize);
    }
  }
  return std::nullopt;
}

BrokenRule check_pixels(const TensorMap& map) {
  if (map.rank() < 3) return text("tensorRank is {}, and must be from 3 to 5", map.rank());
  if (map.box[0] == 0 || map.box[0] > kMaxBoxSize) {
    return text("channelsPerPixel is {}, and must be from 1 to {}", map.box[0], kMaxBoxSize);
  }
  if (map.box[1] == 0 || map.box[1] > kMaxPixels) {
    return text("pixelsPerColumn is {}, and must be from 1 to {}", map.box[1], kMaxPixels);
  }
  for (unsigned dimension = 1; dimension < map.last_dimension; ++dimension) {
    const PixelRange range(map, dimension);
    if (range.first <= range.last) continue;
    return text("the pixel box's corners [{}] are at {} and {}, which leaves it empty",
                dimension - 1, range.first, range.last);
  }
  return std::nullopt;
}

BrokenRule check_steps(const TensorMap& map) {
  for (unsigned index = 0; index < map.rank(); ++index) {
    if (map.steps[index] == 0 || map.steps[index] > kMaxElementStride) {
      return text("elementStrides[{}] is {}, and must be from 1 to {}", index, map.steps[index],
                  kMaxElementStride);
    }
  }
  return std::nullopt;
}

BrokenRule check_rows(const TensorMap& map) {
  const ElementType& type = element_type(map.type);
  const unsigned bytes = map.box[0] * type.bytes;
  const std::string_view row = map.is_im2col() ? "channelsPerPixel" : "boxDim[0]";
  if (bytes % 16 != 0) {
    return text("{} is {} elements of {}, or {} bytes, which must be a multiple of 16", row,
                map.box[0], type.name, bytes);
  }
  if (map.swizzle != TensorMap::Swizzle::kNone && bytes > swizzle_span(map)) {
    return text("{} is {} elements of {}, or {} bytes, which must fit the {}-byte swizzle", row,
                map.box[0], type.name, bytes, swizzle_span(map));
  }
  return std::nullopt;
}

BrokenRule check_interleave(const TensorMap& map) {
  if (map.rank() < 3) {
    return text("tensorRank is {}, and must be at least 3 with an interleave", map.rank());
  }
  if (map.interleave == Interleave::k32Bytes && map.swizzle != TensorMap::Swizzle::k32Bytes) {
    return "a 32-byte interleave needs the 32-byte swizzle";
  }
  return std::nullopt;
}

}  // namespace

const ElementType& element_type(TensorMap::Type type) {
  return kElementTypes[static_cast<size_t>(type)];
}

bool is_tensor_map(const TensorMap& map) {
  const bool blank = map.box == decltype(map.box){};
  return !blank && map.last_dimension < lower::kMaxTensorRank &&
         map.type <= TensorMap::Type::kTf32Flushed && map.interleave <= Interleave::k32Bytes &&
         map.swizzle <= TensorMap::Swizzle::k128Bytes && map.fill <= TensorMap::Fill::kNan &&
         map.mode <= TensorMap::Mode::kIm2col && map.zeros == decltype(map.zeros){};
}

std::optional<std::string> broken_rule(const TensorMap& map) {
  if (auto rule = check_placement(map)) return rule;
  if (auto rule = map.is_im2col() ? check_pixels(map) : check_box(map)) return rule;
  if (auto rule = check_steps(map)) return rule;
  if (auto rule = map.interleave == Interleave::kNone ? check_rows(map) : check_interleave(map)) {
    return rule;
  }
  if (map.fill == TensorMap::Fill::kNan && !element_type(map.type).floating) {
    return text("oobFill asks for NaN, which {} does not have", element_type(map.type).name);
  }
  return std::nullopt;
}

}  // namespace warpwise::exec
