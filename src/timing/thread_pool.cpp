#include "timing/thread_pool.h"

#include <chrono>
#include <span>
#include <tuple>
#include <utility>

#include "alu/float_mode.h"

namespace warpwise::timing {
namespace {

/// Jobs follow each other within microseconds, and waking a sleeper takes tens of them. So a thread
/// polls for a while first, giving way to any other that wants its core.
template <typename T>
void wait_while(const std::atomic<T>& state, T value) {
  constexpr auto kPatience = std::chrono::microseconds(200);
  if (state != value) return;
  const auto give_up = std::chrono::steady_clock::now() + kPatience;
  while (state == value && std::chrono::steady_clock::now() < give_up) std::this_thread::yield();
  state.wait(value);
}

}  // namespace

ThreadPool::~ThreadPool() {
  for (const std::unique_ptr<Helper>& helper : helpers_) {
    helper->state = State::kQuitting;
    helper->state.notify_one();
    helper->thread.join();
  }
}

void ThreadPool::abandon() {
  for (std::unique_ptr<Helper>& helper : helpers_) std::ignore = helper.release();
  helpers_.clear();
}

std::optional<uint32_t> ThreadPool::Range::take(bool from_front) {
  for (Items left = left_.load(std::memory_order_relaxed); left.first < left.end;) {
    const Items rest =
        from_front ? Items{left.first + 1, left.end} : Items{left.first, left.end - 1};
    if (left_.compare_exchange_weak(left, rest, std::memory_order_relaxed)) {
      return from_front ? left.first : rest.end;
    }
  }
  return std::nullopt;
}

std::exception_ptr ThreadPool::work(unsigned thread) {
  try {
    for (unsigned step = 0; step < threads_; ++step) {
      Range& range = ranges_[(thread + step) % threads_];
      while (const std::optional<uint32_t> item = range.take(step == 0)) (*job_)(*item, thread);
    }
  } catch (...) {
    return std::current_exception();
  }
  return nullptr;
}

void ThreadPool::serve(Helper& helper, unsigned thread) {
  const alu::FloatModeGuard float_mode;
  for (State seen = State::kResting; seen != State::kQuitting;) {
    wait_while(helper.state, State::kResting);
    seen = State::kCalled;
    if (!helper.state.compare_exchange_strong(seen, State::kWorking)) continue;
    helper.failure = work(thread);
    helper.state = State::kResting;
    helper.state.notify_one();
  }
}

void ThreadPool::run(unsigned threads, uint32_t items, const Job& job) {
  if (threads == 1) {
    for (uint32_t item = 0; item < items; ++item) job(item, 0);
    return;
  }
  while (helpers_.size() + 1 < threads) {
    auto helper = std::make_unique<Helper>();
    helper->thread = std::thread(&ThreadPool::serve, this, std::ref(*helper),
                                 static_cast<unsigned>(helpers_.size() + 1));
    helpers_.push_back(std::move(helper));
  }
  job_ = &job;
  threads_ = threads;
  for (unsigned thread = 0; thread < threads; ++thread) {
    ranges_[thread].set(items * thread / threads, items * (thread + 1) / threads);
  }
  const auto called = std::span(helpers_).first(threads - 1);
  for (const std::unique_ptr<Helper>& helper : called) {
    helper->state = State::kCalled;
    helper->state.notify_one();
  }

  std::exception_ptr failure = work(0);
  for (const std::unique_ptr<Helper>& helper : called) {
    State seen = State::kCalled;
    if (helper->state.compare_exchange_strong(seen, State::kResting)) continue;
    wait_while(helper->state, State::kWorking);
    if (helper->failure) failure = std::exchange(helper->failure, nullptr);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace warpwise::timing
