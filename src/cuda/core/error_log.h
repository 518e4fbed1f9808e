#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

// The reasons why calls have failed, for the program itself to read. Any thread may call these.
#pragma GCC visibility push(default)

namespace warpwise::cuda::error_log {

/// As in CUDA. Older messages are forgotten.
constexpr size_t kMaxBytes = 25600;

struct Excerpt {
  std::vector<std::string> lines;  // Oldest first, each with its newline.
  bool lost_some = false;
  uint32_t end = 0;  // The number of the next message.
};

void add(const std::string& message);
/// Messages are numbered from 0.
Excerpt since(uint32_t first);

/// It is called on the thread that failed. Gives a handle, which is never 0.
uint64_t add_listener(std::function<void(std::string message)> listener);
bool remove_listener(uint64_t handle);

}  // namespace warpwise::cuda::error_log

#pragma GCC visibility pop
