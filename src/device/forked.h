#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

namespace warpwise::device {

/// A forked copy of this process talks to its parent through this.
class ParentPipe {
 public:
  explicit ParentPipe(int descriptor) : descriptor_(descriptor) {}

  /// Ends the copy if the parent has gone.
  void note(std::string_view message) const;
  /// Ends the copy at once, so that none of the program's exit handlers runs.
  [[noreturn]] void answer(std::string_view message) const;

 private:
  int descriptor_;
};

struct ForkedAnswer {
  std::optional<std::string> message;  // None if the copy could not be made, or died.
  double cpu_seconds = 0;
};

/// Runs `work`, which ends with an answer, in a copy of this process. Whatever it writes to private
/// memory stays there. The copy is made under `lock`, which is released for the wait.
ForkedAnswer run_forked(std::unique_lock<std::mutex> lock,
                        const std::function<void(const ParentPipe&)>& work,
                        const std::function<void(std::string_view note)>& hear);

/// In the copy: makes the shared mappings that overlap these bytes private. False if that fails.
bool unshare_memory(uint64_t begin, uint64_t end);

}  // namespace warpwise::device
