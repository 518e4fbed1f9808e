#include "device/device.h"
#include "device/node.h"
#include "device/texture_rules.h"

namespace warpwise::device {

ArrayId Device::create_array(const ArrayShape& shape) {
  auto lock = state_->enter();
  if (const std::optional<ArrayId> id = state_->textures.create_array(shape)) return *id;
  // Some of the queued work may be frees.
  state_->queue.drain(lock);
  if (const std::optional<ArrayId> id = state_->textures.create_array(shape)) return *id;
  refuse(Status::kOutOfMemory, "an array of {} bytes does not fit: {} of the {}'s {} are free",
         bytes_of(lay_out(shape)), state_->memory.free_bytes(), gpu().name, gpu().dram.bytes);
}

void Device::free_array(ArrayId array, bool mipmapped) {
  state_->check_capture(*this, CaptureHook::AllWork{});
  auto lock = state_->enter();
  state_->finish_all(lock);
  state_->queue.pause(lock);
  state_->node.owner_of(array).textures.free_array(array, mipmapped);
}

Array Device::array(ArrayId array, bool mipmapped) {
  const auto lock = state_->enter();
  return state_->node.owner_of(array).textures.array(array, mipmapped);
}

uint64_t Device::create_texture(const TextureSource& source, ObjectKind kind) {
  auto lock = state_->enter();
  state_->queue.pause(lock);
  return state_->textures.create(source, kind);
}

void Device::destroy_texture(uint64_t handle, ObjectKind kind) {
  synchronize();
  auto lock = state_->enter();
  state_->queue.pause(lock);
  state_->textures.destroy(handle, kind);
}

TextureSource Device::texture_source(uint64_t handle, ObjectKind kind) {
  auto lock = state_->enter();
  state_->queue.pause(lock);
  return state_->textures.source_of(handle, kind);
}

}  // namespace warpwise::device
