#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "base/prefetch.h"

namespace warpwise::timing {

/// Shares the items of a job between host threads. Threads start when they are first needed.
///
/// Each thread begins with a range of its own, so that an item stays in one core's cache from job
/// to job. It then takes from the far end of the others'. A thread that the host is not running
/// therefore delays nothing but the item that it has begun.
class ThreadPool {
 public:
  using Job = std::function<void(uint32_t item, unsigned thread)>;

  explicit ThreadPool(unsigned most_threads) : ranges_(most_threads) {}
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  /// Calls `job` once for each item, and waits for all. The caller is thread 0 of `threads`. An
  /// exception in any of them is thrown here.
  void run(unsigned threads, uint32_t items, const Job& job);
  /// In a forked copy of the process: forgets the threads, which cannot be joined there.
  void abandon();

 private:
  enum class State : uint32_t { kResting, kCalled, kWorking, kQuitting };

  struct alignas(kHostLineBytes) Helper {
    std::atomic<State> state{State::kResting};
    std::exception_ptr failure;
    std::thread thread;
  };

  class alignas(kHostLineBytes) Range {
   public:
    void set(uint32_t first, uint32_t end) { left_.store({first, end}, std::memory_order_relaxed); }
    std::optional<uint32_t> take(bool from_front);

   private:
    struct alignas(8) Items {
      uint32_t first;
      uint32_t end;
    };
    std::atomic<Items> left_{};
  };

  void serve(Helper& helper, unsigned thread);
  std::exception_ptr work(unsigned thread);

  const Job* job_ = nullptr;
  unsigned threads_ = 0;
  std::vector<Range> ranges_;
  std::vector<std::unique_ptr<Helper>> helpers_;
};

}  // namespace warpwise::timing
