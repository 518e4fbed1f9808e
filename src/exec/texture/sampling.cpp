#include "exec/texture/sampling.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "exec/global_memory.h"
#include "exec/texture/cubemap.h"
#include "exec/texture/texel.h"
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

  std::array<float, 3> at{};
  std::ranges::transform(point.coordinates, at.begin(),
                         [](uint32_t bits) { return std::bit_cast<float>(bits); });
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
  add_texel(levels[number], index[0], index[1], index[2], kWholeWeight);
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
      add_tap(level, first[0] + x, axes_ > 1 ? first[1] + y : 0, first[2], 0);
    }
    return;
  }
  // The far neighbour is left out if it has no weight.
  const auto neighbours = [&](unsigned axis) { return fractions[axis] != 0 ? 2 : 1; };
  const auto weight = [&](unsigned axis, int far) {
    return far != 0 ? fractions[axis] : kOne - fractions[axis];
  };
  for (int z = 0; z < neighbours(2); ++z) {
    for (int y = 0; y < neighbours(1); ++y) {
      for (int x = 0; x < neighbours(0); ++x) {
        add_tap(level, first[0] + x, first[1] + y, first[2] + z,
                weight(0, x) * weight(1, y) * weight(2, z));
      }
    }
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

inline void Sample::add_tap(const ImageLevel& level, int64_t x, int64_t y, int64_t z,
                            uint32_t weight) {
  if (is_inside(x, level.size[0]) && is_inside(y, level.size[1]) && is_inside(z, level.size[2])) {
    return add_texel(level, x, y, z, weight);
  }
  add_outside(level, {x, y, z}, weight);
}

void Sample::add_outside(const ImageLevel& level, Index index, uint32_t weight) {
  if (mode_.cubemap && texture_.sampler.seamless && texture_.sampler.filters)
    cross_edge(level, index);
  for (unsigned axis = 0; axis < axes_; ++axis) {
    if (is_inside(index[axis], level.size[axis])) continue;
    index[axis] = bring_inside(index[axis], level.size[axis], address_mode(axis));
    if (index[axis] >= 0) continue;
    taps_[count_++] = {0, 0, weight};
    return;
  }
  add_texel(level, index[0], index[1], index[2], weight);
}

inline void Sample::add_texel(const ImageLevel& level, uint64_t x, uint64_t row, uint64_t slice,
                              uint32_t weight) {
  const Image& image = texture_.image;
  const uint64_t byte = x * image.format.bytes();
  uint64_t to_tile = 0;
  if (image.layout == Image::Layout::kArray && image.dimensions > 1) {
    to_tile = offset_in_tiles(byte, row % kTileRows) - (row % kTileRows * level.row_pitch + byte);
  }
  taps_[count_++] = {level.address + slice * level.slice_pitch + row * level.row_pitch + byte,
                     static_cast<uint32_t>(to_tile), weight};
}

inline uint32_t Sample::read(const Tap& tap, unsigned channel) const {
  if (tap.address != 0) return read_channel(texture_, host_pointer(tap.address), channel);
  return channel < texture_.image.format.channels ? texture_.sampler.border[channel] : 0;
}

// Each product is exact in a double, so it makes no difference whether the host fuses it.
inline uint32_t Sample::blend(std::span<const Tap> taps, unsigned channel) const {
  if (taps.size() == 1) return read(taps[0], channel);
  double sum = 0;
  for (const Tap& tap : taps) sum += double{std::bit_cast<float>(read(tap, channel))} * tap.weight;
  return filtered_bits(sum / kWholeWeight);
}

uint32_t Sample::component(unsigned which) const {
  if (mode_.gathers) return which < count_ ? read(taps_[which], mode_.channel) : 0;
  const uint32_t first = blend(taps().first(in_first_level_), which);
  if (second_level_weight_ == 0) return first;
  const uint32_t second = blend(taps().subspan(in_first_level_), which);
  return filtered_bits((double{std::bit_cast<float>(first)} * (kOne - second_level_weight_) +
                        double{std::bit_cast<float>(second)} * second_level_weight_) /
                       kOne);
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
