#include "embedded/resources.h"

#include <algorithm>
#include <utility>

#include "embedded/address_log.h"
#include "embedded/calls.h"

namespace warpwise::embedded {
namespace {

constexpr size_t kMaxTextures = 1024;
/// A program that launches with the same arrays never gets here, and so makes no more events.
constexpr size_t kHeldBetweenReleases = 64;

cudaTextureObject_t create_texture(const passes::Binding::Texture& wanted) {
  const int bits = static_cast<int>(wanted.texel_bytes) * 8;
  const int upper = bits > 64 ? 32 : 0;
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear.devPtr = pointer_to(wanted.extent.base);
  resource.res.linear.sizeInBytes = wanted.extent.bytes / wanted.texel_bytes * wanted.texel_bytes;
  resource.res.linear.desc = {std::min(bits, 32), bits > 32 ? 32 : 0, upper, upper,
                              cudaChannelFormatKindUnsigned};
  cudaTextureDesc sampling{};
  sampling.readMode = cudaReadModeElementType;
  cudaTextureObject_t object = 0;
  check(cudaCreateTextureObject(&object, &resource, &sampling, nullptr), "making a texture");
  return object;
}

}  // namespace

std::shared_ptr<const cudaTextureObject_t> Resources::texture(
    const passes::Binding::Texture& wanted) {
  const std::tuple key{wanted.extent.base, wanted.extent.bytes, wanted.texel_bytes,
                       frees().latest(wanted.extent)};
  const std::scoped_lock lock(mutex_);
  if (const auto known = textures_.find(key); known != textures_.end()) return known->second;
  if (textures_.size() == kMaxTextures) textures_.clear();
  const auto destroy = [this](const cudaTextureObject_t* object) {
    if (!context_ended_) cudaDestroyTextureObject(*object);
    delete object;
  };
  const cudaTextureObject_t object = create_texture(wanted);
  return textures_[key] = {new cudaTextureObject_t(object), destroy};
}

std::shared_ptr<void> Resources::log_buffer(size_t bytes) {
  // Freeing waits for the whole GPU, so the last buffer is kept for the next probe.
  {
    const std::scoped_lock lock(mutex_);
    if (log_.use_count() == 1 && log_bytes_ >= bytes) return log_;
  }
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes), "allocating the probe's log");
  std::shared_ptr<void> buffer(memory, [this](void* pointer) {
    if (!context_ended_) cudaFree(pointer);
  });
  std::shared_ptr<void> replaced = buffer;  // It goes after the lock does.
  const std::scoped_lock lock(mutex_);
  std::swap(log_, replaced);
  log_bytes_ = bytes;
  return buffer;
}

void Resources::hold(const std::vector<Held>& objects, cudaStream_t stream,
                     uint64_t stream_id) noexcept {
  const std::scoped_lock lock(mutex_);
  const auto [place, is_new] = open_.try_emplace(stream_id);
  Batch& batch = place->second;
  for (const Held& object : objects) newly_held_ += batch.objects.insert(object).second ? 1 : 0;
  if (is_new && cudaEventCreateWithFlags(&batch.done, cudaEventDisableTiming) != cudaSuccess) {
    batch.done = nullptr;
  }
  if (batch.done != nullptr && cudaEventRecord(batch.done, stream) != cudaSuccess) {
    cudaEventDestroy(std::exchange(batch.done, nullptr));
  }
  if (newly_held_ >= kHeldBetweenReleases) release_finished();
}

void Resources::release_finished() {
  for (auto& [stream, batch] : open_) closed_.push_back(std::move(batch));
  open_.clear();
  newly_held_ = 0;
  std::erase_if(closed_, [](const Batch& batch) {
    if (batch.done == nullptr || cudaEventQuery(batch.done) != cudaSuccess) return false;
    cudaEventDestroy(batch.done);
    return true;
  });
}

}  // namespace warpwise::embedded
