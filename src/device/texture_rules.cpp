#include "device/texture_rules.h"

#include <algorithm>
#include <bit>

#include "base/bits.h"
#include "device/allocation.h"
#include "device/status.h"

namespace warpwise::device {
namespace {

using exec::Image;
using exec::TexelFormat;

/// On any GPU. The CUDA front holds each kind of image to the limits that it advertises.
constexpr uint64_t kMaxSide = 131072;

uint8_t dimensions_of(const ArrayShape& shape) {
  if (shape.height == 0) return 1;
  return shape.depth == 0 || shape.layered || shape.cubemap ? 2 : 3;
}

void check_array_shape(const ArrayShape& shape) {
  const auto require = [&](bool holds, std::string_view rule) {
    if (holds) return;
    refuse(Status::kInvalidValue, "an array cannot be {} by {} by {}: {}", shape.width,
           shape.height, shape.depth, rule);
  };
  require(shape.width != 0, "it needs a width");
  if (shape.cubemap) {
    require(shape.width == shape.height, "a cubemap is square");
    require(shape.layered ? shape.depth % exec::kCubeFaces == 0 : shape.depth == exec::kCubeFaces,
            "a cubemap has a depth of 6 for each layer");
  }
  if (shape.layered) {
    require(shape.depth != 0, "its depth is its number of layers");
  } else {
    require(shape.height != 0 || shape.depth == 0, "with a depth, it needs a height");
  }
  require(std::max({shape.width, shape.height, shape.depth}) <= kMaxSide, "a side is too long");
}

}  // namespace

Image lay_out(const ArrayShape& shape) {
  check_array_shape(shape);
  Image image{shape.format,
              Image::Layout::kArray,
              dimensions_of(shape),
              shape.layered,
              shape.cubemap,
              shape.mipmapped,
              {}};
  std::array<uint32_t, 3> size = {static_cast<uint32_t>(shape.width),
                                  std::max(static_cast<uint32_t>(shape.height), 1U),
                                  std::max(static_cast<uint32_t>(shape.depth), 1U)};
  const auto most_levels = static_cast<uint32_t>(
      std::bit_width(*std::max_element(size.begin(), size.begin() + image.dimensions)));
  uint64_t address = 0;
  for (uint32_t level = 0; level < std::clamp(shape.levels, 1U, most_levels); ++level) {
    const uint64_t row_pitch =
        round_up(uint64_t{size[0]} * shape.format.bytes(), uint64_t{exec::kTileRowBytes});
    const uint64_t rows = image.dimensions > 1 ? round_up(size[1], exec::kTileRows) : 1;
    image.levels.push_back({address, row_pitch, row_pitch * rows, size});
    address = bytes_of(image);
    for (unsigned axis = 0; axis < image.dimensions; ++axis) {
      size[axis] = std::max(size[axis] / 2, 1U);
    }
  }
  return image;
}

uint64_t bytes_of(const Image& array) {
  const exec::ImageLevel& last = array.levels.back();
  return last.address - array.levels.front().address +
         round_up(last.slice_pitch * last.size[2], kAllocationAlignment);
}

Image image_of_memory(const TextureSource& source, const spec::Gpu& gpu) {
  if (source.address % kAllocationAlignment != 0) {
    refuse(Status::kInvalidValue, "a texture's memory must be aligned to {} bytes",
           kAllocationAlignment);
  }
  const bool linear = source.layout == Image::Layout::kLinear;
  const uint64_t fitting = source.row_bytes / source.format.bytes();
  if (linear && fitting > max_linear_texels(gpu)) {
    refuse(Status::kInvalidValue, "a texture over linear memory has at most {} texels, not {}",
           max_linear_texels(gpu), fitting);
  }
  if (!linear && (source.row_bytes % kTexturePitchAlignment != 0 ||
                  source.row_bytes > kMaxTexturePitch || source.width > fitting)) {
    refuse(Status::kInvalidValue,
           "a texture's pitch must hold {} texels, and be a multiple of {} up to {}, but is {}",
           source.width, kTexturePitchAlignment, kMaxTexturePitch, source.row_bytes);
  }
  if (!linear && (source.width - 1 >= kMaxSide || source.height - 1 >= kMaxSide)) {
    refuse(Status::kInvalidValue, "a pitched texture cannot be {} by {}", source.width,
           source.height);
  }
  const exec::ImageLevel level{source.address,
                               source.row_bytes,
                               0,
                               {static_cast<uint32_t>(linear ? fitting : source.width),
                                static_cast<uint32_t>(linear ? 1 : source.height), 1}};
  return {.format = source.format,
          .layout = source.layout,
          .dimensions = static_cast<uint8_t>(linear ? 1 : 2),
          .levels = {level}};
}

Image image_of_view(Image array, const ArrayView& view) {
  if (view.format && view.format->bytes() != array.format.bytes()) {
    refuse(Status::kInvalidValue, "the view has texels of {} bytes, and the array of {}",
           view.format->bytes(), array.format.bytes());
  }
  array.format = view.format.value_or(array.format);
  const uint32_t faces = array.cubemap ? exec::kCubeFaces : 1;
  const uint32_t layers = array.layered ? array.levels[0].size[2] / faces : 1;
  if (view.first_level > view.last_level || view.last_level >= array.levels.size() ||
      view.first_layer > view.last_layer || view.last_layer >= layers) {
    refuse(Status::kInvalidValue, "the view is not within the array's {} levels and {} layers",
           array.levels.size(), layers);
  }
  array.levels.resize(view.last_level + 1);
  array.levels.erase(array.levels.begin(), array.levels.begin() + view.first_level);
  if (!array.layered) return array;
  for (exec::ImageLevel& level : array.levels) {
    level.address += level.slice_pitch * view.first_layer * faces;
    level.size[2] = (view.last_layer - view.first_layer + 1) * faces;
  }
  return array;
}

void check_sampler(const exec::Sampler& sampler, const Image& image) {
  if (image.format.kind == TexelFormat::Kind::kFloat) return;
  if (sampler.normalized_values && image.format.channel_bytes == 4) {
    refuse(Status::kInvalidNormSetting, "only integers of 8 or 16 bits can be read as floats");
  }
  const bool filters = sampler.filters || (sampler.filters_levels && image.mipmapped);
  if (filters && !sampler.normalized_values && image.layout != Image::Layout::kLinear) {
    refuse(Status::kInvalidFilterSetting,
           "only floats can be filtered: use cudaFilterModePoint or cudaReadModeNormalizedFloat");
  }
}

TextureSource linear_texture(uint64_t address, uint64_t bytes, uint32_t texel_bytes) {
  return {.format = {TexelFormat::Kind::kUnsigned, static_cast<uint8_t>(divide_up(texel_bytes, 4U)),
                     static_cast<uint8_t>(std::min(texel_bytes, 4U))},
          .address = address,
          .row_bytes = bytes};
}

bool takes_texture(const spec::Gpu& gpu, uint64_t address, uint64_t bytes, uint32_t texel_bytes) {
  return std::has_single_bit(texel_bytes) && texel_bytes <= 16 &&
         address % kAllocationAlignment == 0 && bytes / texel_bytes <= max_linear_texels(gpu);
}

}  // namespace warpwise::device
