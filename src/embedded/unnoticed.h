#pragma once

#include <cuda_runtime_api.h>

#include <cerrno>
#include <cfenv>

namespace warpwise::embedded {

/// While it lives, what this thread does is hidden from the program. An error that the program has
/// yet to read is the exception: a call that fails would replace it.
class Unnoticed {
 public:
  Unnoticed() {
    std::feholdexcept(&floating_point_);
    std::fesetround(FE_TONEAREST);
    // Allocating or waiting would otherwise break a capture in another stream.
    if (!error_pending_) relaxed_ = cudaThreadExchangeStreamCaptureMode(&mode_) == cudaSuccess;
  }

  ~Unnoticed() {
    if (relaxed_) cudaThreadExchangeStreamCaptureMode(&mode_);
    if (!error_pending_) cudaGetLastError();
    std::fesetenv(&floating_point_);
    errno = errno_;
  }

  Unnoticed(const Unnoticed&) = delete;
  Unnoticed& operator=(const Unnoticed&) = delete;

  bool error_pending() const { return error_pending_; }

 private:
  int errno_ = errno;
  bool error_pending_ = cudaPeekAtLastError() != cudaSuccess;
  std::fenv_t floating_point_{};
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
  bool relaxed_ = false;
};

}  // namespace warpwise::embedded
