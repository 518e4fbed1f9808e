#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>

#include "embedded/registry.h"

// What `warpwise optimize --measure` asks of a program, through the variables of
// embedded/measurement_variables.h. Without them, all of this does nothing.

namespace warpwise::embedded {

/// Times the launch that is made while it lives, or notes what that does to memory.
class Measurement {
 public:
  Measurement(const void* function, cudaStream_t stream, cudaStream_t null_stream) noexcept;
  ~Measurement();
  Measurement(const Measurement&) = delete;
  Measurement& operator=(const Measurement&) = delete;

  /// What this thread's launch has cost so far is paid once in a run, and is not to be counted.
  static void restart_clock() noexcept;

 private:
  void start_clock();
  double stop_clock();
  uint64_t effects() const;

  std::optional<RegisteredKernel> kernel_;  // If the launch is measured.
  std::unique_lock<std::mutex> turn_;
  cudaStream_t stream_;
  cudaEvent_t start_ = nullptr;
  cudaEvent_t stop_ = nullptr;
  std::map<uint64_t, uint64_t> digests_before_;
};

/// Returns `result`. New memory is cleared, since what it holds would differ from run to run.
cudaError_t watch_allocation(cudaError_t result, void** pointer, size_t bytes,
                             std::optional<cudaStream_t> stream = std::nullopt);
void unwatch_allocation(const void* pointer);
void unwatch_all_allocations();

}  // namespace warpwise::embedded
