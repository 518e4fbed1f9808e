#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

namespace warpwise::timing {

/// Runs one job on several host threads at once. Threads start when they are first needed, and
/// sleep between jobs.
class ThreadPool {
 public:
  ThreadPool() = default;
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  /// Calls `job(0)` on this thread and `job(1)` to `job(count - 1)` on others, and waits for all.
  /// An exception in any of them is thrown here.
  void run(unsigned count, const std::function<void(unsigned)>& job);
  /// In a forked copy of the process: forgets the threads, which cannot be joined there.
  void abandon();

 private:
  enum class Order : uint32_t { kRest, kWork, kQuit };

  struct alignas(64) Helper {
    std::atomic<Order> order{Order::kRest};
    std::exception_ptr failure;
    std::thread thread;
  };

  void serve(Helper& helper, unsigned index);

  const std::function<void(unsigned)>* job_ = nullptr;
  std::vector<std::unique_ptr<Helper>> helpers_;
};

}  // namespace warpwise::timing
