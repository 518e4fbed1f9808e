#pragma once

#include "exec/context.h"
#include "exec/texture/texture.h"
#include "lower/texture_mode.h"

namespace warpwise::exec {

/// The sources of a kTexture or a kTextureInfo, in one warp.
class TextureOperands {
 public:
  TextureOperands(const lower::Op& op, const Warp& warp, const Grid& grid)
      : mode(lower::TextureMode::of(op.mode)), op_(op), warp_(warp), grid_(grid) {}

  const lower::TextureMode mode;

  /// Calls `visit(texture, lanes)` for each object that the lanes name. A bad one is a fault.
  template <typename Visit>
  void for_each_object(LaneMask lanes, Visit visit) const {
    while (lanes != 0) {
      const LaneMask alike = lanes_like_first(lanes);
      visit(object_of(lowest_bit(lanes)), alike);
      lanes &= ~alike;
    }
  }

  uint32_t word(unsigned index, unsigned lane) const {
    if (!mode.paired) return warp_.registers.lanes<uint32_t>(op_.source(1 + index))[lane];
    const uint64_t pair = warp_.registers.lanes<uint64_t>(op_.source(1 + index / 2))[lane];
    return static_cast<uint32_t>(pair >> (index % 2 * 32));
  }

 private:
  LaneMask lanes_like_first(LaneMask lanes) const;
  const Texture& object_of(unsigned lane) const;

  const lower::Op& op_;
  const Warp& warp_;
  const Grid& grid_;
};

/// Performs a kTextureInfo.
void inspect_texture(const lower::Op& op, LaneMask lanes, Warp& warp, const Grid& grid);

}  // namespace warpwise::exec
