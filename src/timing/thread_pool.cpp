#include "timing/thread_pool.h"

#include <span>
#include <tuple>
#include <utility>

#include "alu/float_mode.h"

namespace warpwise::timing {

ThreadPool::~ThreadPool() {
  for (const std::unique_ptr<Helper>& helper : helpers_) {
    helper->order = Order::kQuit;
    helper->order.notify_one();
    helper->thread.join();
  }
}

void ThreadPool::abandon() {
  for (std::unique_ptr<Helper>& helper : helpers_) std::ignore = helper.release();
  helpers_.clear();
}

void ThreadPool::serve(Helper& helper, unsigned index) {
  const alu::FloatModeGuard float_mode;
  for (;;) {
    helper.order.wait(Order::kRest);
    if (helper.order == Order::kQuit) return;
    try {
      (*job_)(index);
    } catch (...) {
      helper.failure = std::current_exception();
    }
    helper.order = Order::kRest;
    helper.order.notify_one();
  }
}

void ThreadPool::run(unsigned count, const std::function<void(unsigned)>& job) {
  while (helpers_.size() + 1 < count) {
    auto helper = std::make_unique<Helper>();
    helper->thread = std::thread(&ThreadPool::serve, this, std::ref(*helper),
                                 static_cast<unsigned>(helpers_.size() + 1));
    helpers_.push_back(std::move(helper));
  }
  job_ = &job;
  const auto busy = std::span(helpers_).first(count - 1);
  for (const std::unique_ptr<Helper>& helper : busy) {
    helper->order = Order::kWork;
    helper->order.notify_one();
  }

  std::exception_ptr failure;
  try {
    job(0);
  } catch (...) {
    failure = std::current_exception();
  }
  for (const std::unique_ptr<Helper>& helper : busy) {
    helper->order.wait(Order::kWork);
    if (helper->failure) failure = std::exchange(helper->failure, nullptr);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace warpwise::timing
