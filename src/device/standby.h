#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

namespace warpwise::device {

/// A forked copy of this process that keeps its memory as it was, and answers questions later.
/// All the program's files are /dev/null there.
class Standby {
 public:
  using Hear = std::function<void(std::string_view note)>;
  using Serve = std::function<std::string(std::string_view question, const Hear& note)>;

  /// In the copy, `prepare` runs before this returns, and `serve` for each question. `lock` is
  /// released once the copy is made. Null if it cannot be, or if `prepare` gives false.
  static std::unique_ptr<Standby> fork(std::unique_lock<std::mutex> lock,
                                       const std::function<bool()>& prepare, const Serve& serve);
  Standby(pid_t child, int socket) : child_(child), socket_(socket) {}
  ~Standby();
  Standby(const Standby&) = delete;
  Standby& operator=(const Standby&) = delete;

  /// Nothing if the copy has died.
  std::optional<std::string> ask(std::string_view question, const Hear& hear) const;

 private:
  pid_t child_;
  int socket_;
};

}  // namespace warpwise::device
