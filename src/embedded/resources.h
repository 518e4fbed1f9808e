#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <tuple>
#include <vector>

#include "passes/placement/binding.h"

namespace warpwise::embedded {

/// What the placer has made in one context. Any thread whose current context it is may call it,
/// and only `log_buffer` waits for the GPU. What it gives out must not outlive it.
class Resources {
 public:
  using Held = std::shared_ptr<const void>;

  Resources() = default;
  /// The context has ended, and has taken its objects with it.
  ~Resources() { context_ended_ = true; }
  Resources(const Resources&) = delete;
  Resources& operator=(const Resources&) = delete;

  /// Made once for each allocation. Throws an Error if that fails.
  std::shared_ptr<const cudaTextureObject_t> texture(const passes::Binding::Texture& wanted);

  /// Device memory that is the caller's for as long as it holds it. Throws an Error if there is
  /// none.
  std::shared_ptr<void> log_buffer(size_t bytes);

  /// Keeps them until the work that the stream has now is done. It follows a launch that cannot be
  /// taken back, so it has no way to fail.
  void hold(const std::vector<Held>& objects, cudaStream_t stream, uint64_t stream_id) noexcept;

 private:
  struct Batch {
    cudaEvent_t done = nullptr;  // Null if it could not be recorded: the objects then stay.
    std::set<Held> objects;
  };

  void release_finished();

  bool context_ended_ = false;
  std::mutex mutex_;
  /// By base, bytes, texel, and the last free there.
  std::map<std::tuple<uint64_t, uint64_t, uint32_t, uint64_t>,
           std::shared_ptr<const cudaTextureObject_t>>
      textures_;
  std::shared_ptr<void> log_;
  size_t log_bytes_ = 0;
  std::map<uint64_t, Batch> open_;  // By stream. Each launch records its event again.
  std::vector<Batch> closed_;
  size_t newly_held_ = 0;
};

}  // namespace warpwise::embedded
