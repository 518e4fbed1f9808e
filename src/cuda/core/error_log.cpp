#include "cuda/core/error_log.h"

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>
#include <utility>

namespace warpwise::cuda::error_log {
namespace {

struct Log {
  std::mutex mutex;
  std::deque<std::string> lines;
  size_t bytes = 0;
  uint32_t forgotten = 0;
  std::map<uint64_t, std::function<void(std::string)>> listeners;
  uint64_t last_handle = 0;
};

Log& the_log() {
  static Log log;
  return log;
}

}  // namespace

void add(const std::string& message) {
  Log& log = the_log();
  std::unique_lock lock(log.mutex);
  log.bytes += log.lines.emplace_back(message + '\n').size();
  for (; log.bytes > kMaxBytes; ++log.forgotten) {
    log.bytes -= log.lines.front().size();
    log.lines.pop_front();
  }
  const auto listeners = log.listeners;
  lock.unlock();
  for (const auto& [handle, listener] : listeners) listener(message);
}

Excerpt since(uint32_t first) {
  Log& log = the_log();
  const std::scoped_lock lock(log.mutex);
  const auto end = static_cast<uint32_t>(log.forgotten + log.lines.size());
  const uint32_t skipped = std::clamp(first, log.forgotten, end) - log.forgotten;
  return {{log.lines.begin() + skipped, log.lines.end()}, first < log.forgotten, end};
}

uint64_t add_listener(std::function<void(std::string)> listener) {
  Log& log = the_log();
  const std::scoped_lock lock(log.mutex);
  log.listeners.emplace(++log.last_handle, std::move(listener));
  return log.last_handle;
}

bool remove_listener(uint64_t handle) {
  const std::scoped_lock lock(the_log().mutex);
  return the_log().listeners.erase(handle) != 0;
}

}  // namespace warpwise::cuda::error_log
