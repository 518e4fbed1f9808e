#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <tuple>

#include "device/memory.h"
#include "device/textures.h"
#include "passes/placement/binding.h"

namespace warpwise::device {

/// The texture objects that placed code reads through. Each serves until its memory is released.
class PlacedTextures {
 public:
  PlacedTextures(Textures& textures, const Memory& memory) : textures_(textures), memory_(memory) {}

  /// Only for running work, with the device's lock.
  uint64_t handle_for(const passes::Extent& extent, uint32_t texel_bytes);
  /// After Textures::reset, which has destroyed them.
  void forget_all() { handles_.clear(); }

 private:
  void destroy_stale();

  Textures& textures_;
  const Memory& memory_;
  /// By base, bytes and texel's bytes.
  std::map<std::tuple<uint64_t, uint64_t, uint32_t>, uint64_t> handles_;
  size_t next_sweep_ = 0;  // Their number must double first, so that sweeps cost little.
};

}  // namespace warpwise::device
