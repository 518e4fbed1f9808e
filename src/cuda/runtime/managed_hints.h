#pragma once

#include <driver_types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <set>

namespace warpwise::cuda {

/// What a program has said about ranges of managed memory. Any thread may call it.
class ManagedHints {
 public:
  struct Hints {
    bool read_mostly = false;
    cudaMemLocation preferred{cudaMemLocationTypeInvalid, cudaInvalidDeviceId};
    cudaMemLocation prefetched{cudaMemLocationTypeInvalid, cudaInvalidDeviceId};
    std::set<int> accessed_by;  // Ordinals, and cudaCpuDeviceId.
  };

  struct Range {
    uint64_t begin = 0;
    uint64_t end = 0;
  };

  void change(Range range, const std::function<void(Hints&)>& edit);
  /// What holds for all of it.
  Hints common_to(Range range);
  void forget(Range range);

 private:
  using Runs = std::map<uint64_t, Hints>;

  Runs::iterator split_at(uint64_t address);

  std::mutex mutex_;
  Runs runs_{{0, {}}};  // Each lasts until the next begins.
};

}  // namespace warpwise::cuda
