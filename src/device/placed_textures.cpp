#include "device/placed_textures.h"

namespace warpwise::device {

uint64_t PlacedTextures::handle_for(const passes::Extent& extent, uint32_t texel_bytes) {
  const std::tuple key(extent.base, extent.bytes, texel_bytes);
  if (const auto known = handles_.find(key); known != handles_.end()) return known->second;
  if (handles_.size() >= next_sweep_) destroy_stale();
  const uint64_t handle =
      textures_.create_internal(linear_texture(extent.base, extent.bytes, texel_bytes));
  handles_.emplace(key, handle);
  return handle;
}

void PlacedTextures::destroy_stale() {
  std::erase_if(handles_, [this](const auto& entry) {
    const auto [base, bytes, texel_bytes] = entry.first;
    const Memory::Held* held = memory_.find_held(base);
    const bool stale = held == nullptr || held->allocation.end() < base + bytes;
    if (stale) textures_.destroy_internal(entry.second);
    return stale;
  });
  next_sweep_ = 2 * handles_.size();
}

}  // namespace warpwise::device
