#pragma once

#include <ctime>

namespace warpwise::device {

/// The CPU time used since it was made.
class CpuTimer {
 public:
  /// All threads means the simulated program's too, so ask for it only around parallel work.
  explicit CpuTimer(bool all_threads = false)
      : clock_(all_threads ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_THREAD_CPUTIME_ID), start_(now()) {}

  double seconds() const { return now() - start_; }

 private:
  double now() const {
    timespec time{};
    clock_gettime(clock_, &time);
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
  }

  clockid_t clock_;
  double start_;
};

}  // namespace warpwise::device
