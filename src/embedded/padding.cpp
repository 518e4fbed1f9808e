#include "embedded/padding.h"

#include "embedded/calls.h"
#include "embedded/settings.h"

namespace warpwise::embedded {

cudaError_t Padding::allocate(void** pointer, size_t bytes,
                              const std::function<cudaError_t(size_t)>& call) {
  constexpr size_t kLeastAlignment = 256;  // No allocation can start at any other end.
  // A failure here would replace an error that the program has yet to read.
  if (bytes == 0 || bytes % kLeastAlignment != 0 || !settings().enabled ||
      cudaPeekAtLastError() != cudaSuccess) {
    return call(bytes);
  }
  const cudaError_t result = call(bytes + 1);
  if (result == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    return call(bytes);
  }
  if (result == cudaSuccess) {
    const std::scoped_lock lock(mutex_);
    asked_[address_of(*pointer)] = bytes;
  }
  return result;
}

void Padding::forget(const void* pointer) {
  const std::scoped_lock lock(mutex_);
  asked_.erase(address_of(pointer));
}

void Padding::forget_all() {
  const std::scoped_lock lock(mutex_);
  asked_.clear();
}

passes::Extent Padding::trimmed(const passes::Extent& extent) {
  const std::scoped_lock lock(mutex_);
  const auto found = asked_.find(extent.base);
  const bool is_padded = found != asked_.end() && found->second + 1 == extent.bytes;
  return {extent.base, is_padded ? found->second : extent.bytes};
}

Padding& padding() {
  static Padding instance;
  return instance;
}

}  // namespace warpwise::embedded
