#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "exec/texture/texture.h"
#include "spec/gpu.h"

namespace warpwise::device {

constexpr int kTexturePitchAlignment = 32;
constexpr int kMaxTexturePitch = 2097120;

inline uint64_t max_linear_texels(const spec::Gpu& gpu) {
  return uint64_t{1} << (gpu.compute.major >= 6 ? 28 : 27);
}

enum class ArrayId : uint64_t {};

/// A CUDA array, as cudaMalloc3DArray takes it: a size of 0 leaves its dimension out.
struct ArrayShape {
  exec::TexelFormat format;
  uint64_t width = 0;
  uint64_t height = 0;
  uint64_t depth = 0;  // Or layers, or faces.
  bool layered = false;
  bool cubemap = false;
  bool mipmapped = false;
  uint32_t levels = 1;
  uint32_t flags = 0;  // The caller's own; they change nothing here.
};

struct Array {
  ArrayShape shape;
  exec::Image image;
  std::vector<ArrayId> levels;  // Of a mipmapped one: each level as an array.
};

/// Part of an array, perhaps in another format with texels of the same size.
struct ArrayView {
  std::optional<exec::TexelFormat> format;
  uint32_t first_level = 0;
  uint32_t last_level = 0;
  uint32_t first_layer = 0;
  uint32_t last_layer = 0;
};

/// What a texture or a surface object is made from.
struct TextureSource {
  exec::Image::Layout layout = exec::Image::Layout::kLinear;
  // Of linear and pitched memory. Linear memory is one row of `row_bytes`.
  exec::TexelFormat format{};
  uint64_t address = 0;
  uint64_t row_bytes = 0;
  uint64_t width = 0;
  uint64_t height = 0;
  // Of an array.
  ArrayId array{};
  bool mipmapped = false;
  std::optional<ArrayView> view{};

  exec::Sampler sampler{};
};

enum class ObjectKind : uint8_t { kTexture, kSurface };

/// For tex1Dfetch of plain bits, in texels of 1, 2, 4, 8 or 16 bytes.
TextureSource linear_texture(uint64_t address, uint64_t bytes, uint32_t texel_bytes);

/// Whether such a texture is aligned and short enough. Its memory must also be allocated.
bool takes_texture(const spec::Gpu& gpu, uint64_t address, uint64_t bytes, uint32_t texel_bytes);

}  // namespace warpwise::device
