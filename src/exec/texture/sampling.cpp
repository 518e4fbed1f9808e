#include "exec/texture/sampling.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "exec/global_memory.h"
#include "exec/texture/cubemap.h"
#include "spec/gpu.h"

namespace warpwise::exec {
namespace {

/// The fractions that weigh two neighbours have 8 bits.
constexpr unsigned kFractionBits = 8;
constexpr uint32_t kOne = 1U << kFractionBits;
constexpr uint32_t kWholeWeight = kOne * kOne * kOne;
constexpr uint32_t kFilteredNan = 0x7FFF'FFFF;

/// A NaN counts as 0.
int64_t floor_of(double value) {
  constexpr double kFar = 0x1p50;
  if (std::isnan(value)) return 0;
  value = std::clamp(value, -kFar, kFar);
  const auto truncated = static_cast<int64_t>(value);
  return truncated - (static_cast<double>(truncated) > value ? 1 : 0);
}

int64_t to_fixed_point(float value) { return floor_of(double{value} * kOne + 0.5); }

int64_t modulo(int64_t value, int64_t size) { return (value % size + size) % size; }

/// For an index that is outside. Gives -1 for the border.
int64_t bring_inside(int64_t index, int64_t size, AddressMode mode) {
  switch (mode) {
    case AddressMode::kWrap: return modulo(index, size);
    case AddressMode::kClamp: return std::clamp<int64_t>(index, 0, size - 1);
    case AddressMode::kMirror: {
      const int64_t within_two = modulo(index, 2 * size);
      return within_two < size ? within_two : 2 * size - 1 - within_two;
    }
    default: return -1;
  }
}

bool is_inside(int64_t index, uint32_t size) { return static_cast<uint64_t>(index) < size; }

/// Within its band of rows. A sector is a quarter of a tile: half as wide, and half as high.
uint64_t offset_in_tiles(uint64_t byte, uint64_t row) {
  const uint64_t sector = row / (kTileRows / 2) * 2 + byte % kTileRowBytes / (kTileRowBytes / 2);
  return byte / kTileRowBytes * spec::kLineBytes + sector * spec::kSectorBytes;
}

uint32_t filtered_bits(double value) {
  return std::isnan(value) ? kFilteredNan : std::bit_cast<uint32_t>(static_cast<float>(value));
}

bool takes_normalized(const Texture& texture, lower::TextureMode mode) {
  return texture.sampler.normalized_coordinates || texture.image.mipmapped || mode.cubemap;
}

}  // namespace

Sample::Sample(const Texture& texture, lower::TextureMode mode, const TexturePoint& point)
    : texture_(texture),
      mode_(mode),
      axes_(std::min<unsigned>(mode.cubemap ? 2 : mode.coordinates, texture.image.dimensions)),
      normalized_(takes_normalized(texture, mode)) {
  const Image& image = texture.image;
  const Sampler& sampler = texture.sampler;
  if (mode.cubemap && !image.cubemap) mode_.cubemap = 0;
  const uint32_t faces = mode_.cubemap ? kCubeFaces : 1;
  if (image.dimensions < 3)
    slice_ = std::min(point.layer, image.levels[0].size[2] / faces - 1) * faces;
  if (mode.integer_coordinates || image.layout == Image::Layout::kLinear) {
    add_exact(point);
    return;
  }

  auto at = std::bit_cast<std::array<float, 3>>(point.coordinates);
  if (mode_.cubemap) {
    const CubePoint on_face = project_on_cube(at);
    slice_ += on_face.face;
    at = {on_face.s, on_face.t, 0};
  }
  int64_t level = 0;
  if (mode.has_level && image.mipmapped) {
    const float asked = std::bit_cast<float>(point.level) + sampler.level_bias;
    level = to_fixed_point(std::min(std::max(asked, sampler.min_level), sampler.max_level));
    level = std::clamp<int64_t>(level, 0, (std::ssize(image.levels) - 1) * kOne);
    if (!sampler.filters_levels) level = (level + kOne / 2) / kOne * kOne;
  }
  const auto first = static_cast<size_t>(level / kOne);
  add_level(image.levels[first], at, point.offsets);
  in_first_level_ = count_;
  second_level_weight_ = static_cast<uint32_t>(level % kOne);
  if (second_level_weight_ != 0) add_level(image.levels[first + 1], at, point.offsets);
}

/// No sampler applies: a texel that is outside has no tap, and reads as zero.
void Sample::add_exact(const TexturePoint& point) {
  const std::vector<ImageLevel>& levels = texture_.image.levels;
  const uint32_t number = mode_.integer_coordinates ? point.level : 0;
  if (number >= levels.size()) return;
  Index index = {0, 0, slice_};
  for (unsigned axis = 0; axis < axes_; ++axis) {
    const uint32_t bits = point.coordinates[axis];
    index[axis] =
        point.offsets[axis] + (mode_.integer_coordinates ? int64_t{static_cast<int32_t>(bits)}
                                                         : floor_of(std::bit_cast<float>(bits)));
    if (!is_inside(index[axis], levels[number].size[axis])) return;
  }
  add_texel(levels[number], index, kWholeWeight);
  in_first_level_ = count_;
}

void Sample::add_level(const ImageLevel& level, const std::array<float, 3>& at,
                       const std::array<int32_t, 3>& offsets) {
  const bool between = texture_.sampler.filters || mode_.gathers;
  Index first = {0, 0, slice_};
  std::array<uint32_t, 3> fractions{};
  for (unsigned axis = 0; axis < axes_; ++axis) {
    const float scaled = normalized_ ? at[axis] * static_cast<float>(level.size[axis]) : at[axis];
    const int64_t fixed = between ? to_fixed_point(scaled) - kOne / 2 : floor_of(scaled) * kOne;
    first[axis] = (fixed >> kFractionBits) + offsets[axis];
    fractions[axis] = static_cast<uint32_t>(fixed) % kOne;
  }
  if (mode_.gathers) {
    constexpr std::array<std::array<int, 2>, 4> kOrder = {{{0, 1}, {1, 1}, {1, 0}, {0, 0}}};
    for (const auto [x, y] : kOrder) {
      add_tap(level, {first[0] + x, axes_ > 1 ? first[1] + y : 0, first[2]}, 0);
    }
    return;
  }
  for (unsigned corner = 0; corner < (between ? 1U << axes_ : 1); ++corner) {
    Index index = first;
    uint32_t weight = 1;
    for (unsigned axis = 0; axis < 3; ++axis) {
      const unsigned far = corner >> axis & 1;
      index[axis] += far;
      weight *= far != 0 ? fractions[axis] : kOne - fractions[axis];
    }
    if (weight != 0) add_tap(level, index, weight);
  }
}

AddressMode Sample::address_mode(unsigned axis) const {
  if (mode_.cubemap && texture_.sampler.seamless) return AddressMode::kClamp;
  const AddressMode mode = texture_.sampler.address_modes[axis];
  return normalized_ || mode == AddressMode::kBorder ? mode : AddressMode::kClamp;
}

/// Moves an index that is beyond the edge of its face to the nearest texel of the next face.
void Sample::cross_edge(const ImageLevel& level, Index& index) const {
  const auto size = static_cast<float>(level.size[0]);
  const uint32_t face = slice_ % kCubeFaces;
  const CubePoint beyond =
      project_on_cube(direction_of({face, (static_cast<float>(index[0]) + 0.5F) / size,
                                    (static_cast<float>(index[1]) + 0.5F) / size}));
  index = {floor_of(beyond.s * size), floor_of(beyond.t * size), slice_ - face + beyond.face};
}

void Sample::add_tap(const ImageLevel& level, Index index, uint32_t weight) {
  if (mode_.cubemap && texture_.sampler.seamless && texture_.sampler.filters &&
      !(is_inside(index[0], level.size[0]) && is_inside(index[1], level.size[1]))) {
    cross_edge(level, index);
  }
  for (unsigned axis = 0; axis < axes_; ++axis) {
    if (is_inside(index[axis], level.size[axis])) continue;
    index[axis] = bring_inside(index[axis], level.size[axis], address_mode(axis));
    if (index[axis] >= 0) continue;
    taps_[count_++] = {0, 0, weight};
    return;
  }
  add_texel(level, index, weight);
}

void Sample::add_texel(const ImageLevel& level, const Index& index, uint32_t weight) {
  const Image& image = texture_.image;
  const uint64_t byte = static_cast<uint64_t>(index[0]) * image.format.bytes();
  const auto row = static_cast<uint64_t>(index[1]);
  const auto slice = static_cast<uint64_t>(index[2]);
  uint64_t to_tile = 0;
  if (image.layout == Image::Layout::kArray && image.dimensions > 1) {
    to_tile = offset_in_tiles(byte, row % kTileRows) - (row % kTileRows * level.row_pitch + byte);
  }
  taps_[count_++] = {level.address + slice * level.slice_pitch + row * level.row_pitch + byte,
                     static_cast<uint32_t>(to_tile), weight};
}

Texel Sample::read(const Tap& tap) const {
  if (tap.address != 0) return read_texel(texture_, host_pointer(tap.address));
  Texel border{};
  std::copy_n(texture_.sampler.border.begin(), texture_.image.format.channels, border.begin());
  return border;
}

// Each product is exact in a double, so it makes no difference whether the host fuses it.
Texel Sample::blend(std::span<const Tap> taps) const {
  if (taps.size() == 1) return read(taps[0]);
  const unsigned channels = texture_.image.format.channels;
  std::array<double, 4> sums{};
  for (const Tap& tap : taps) {
    const Texel texel = read(tap);
    for (unsigned channel = 0; channel < channels; ++channel) {
      sums[channel] += double{std::bit_cast<float>(texel[channel])} * tap.weight;
    }
  }
  Texel blended{};
  for (unsigned channel = 0; channel < channels; ++channel) {
    blended[channel] = filtered_bits(sums[channel] / kWholeWeight);
  }
  return blended;
}

Texel Sample::value() const {
  Texel result{};
  if (mode_.gathers) {
    for (uint32_t tap = 0; tap < std::min(count_, 4U); ++tap) {
      result[tap] = read(taps_[tap])[mode_.channel];
    }
    return result;
  }
  result = blend(taps().first(in_first_level_));
  if (second_level_weight_ == 0) return result;
  const Texel second = blend(taps().subspan(in_first_level_));
  for (size_t channel = 0; channel < result.size(); ++channel) {
    result[channel] = filtered_bits(
        (double{std::bit_cast<float>(result[channel])} * (kOne - second_level_weight_) +
         double{std::bit_cast<float>(second[channel])} * second_level_weight_) /
        kOne);
  }
  return result;
}

float level_of_detail(const Texture& texture, lower::TextureMode mode,
                      const std::array<float, 3>& direction,
                      const std::array<std::array<float, 3>, 2>& gradients) {
  const std::array<uint32_t, 3>& size = texture.image.levels[0].size;
  double longest = 0;
  for (std::array<float, 3> step : gradients) {
    if (mode.cubemap) step = gradient_on_cube(direction, step);
    double squares = 0;
    for (unsigned axis = 0; axis < texture.image.dimensions; ++axis) {
      const double texels = step[axis] * static_cast<float>(size[axis]);
      squares += texels * texels;
    }
    longest = std::max(longest, squares);
  }
  return static_cast<float>(std::log2(longest) / 2);
}

}  // namespace warpwise::exec
