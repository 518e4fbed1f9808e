#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>

#include "passes/placement/binding.h"

namespace warpwise::embedded {

/// CUDA packs allocations, so that the end of one is often the start of the next, and the placer
/// could not tell which a pointer means. One spare byte keeps them apart.
class Padding {
 public:
  /// `call` allocates so many bytes at `*pointer`. Without room for the spare one, it gets none.
  cudaError_t allocate(void** pointer, size_t bytes,
                       const std::function<cudaError_t(size_t)>& call);
  void forget(const void* pointer);
  void forget_all();

  /// What the program asked for, of an allocation as CUDA describes it.
  passes::Extent trimmed(const passes::Extent& extent);

 private:
  std::mutex mutex_;
  std::map<uint64_t, uint64_t> asked_;  // The bytes, by the base of each padded allocation.
};

Padding& padding();

}  // namespace warpwise::embedded
