#include "cli/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "base/error.h"
#include "cli/files.h"

namespace warpwise::cli {
namespace {

std::vector<char*> c_strings(const Words& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

Words environment_with(const Words& changes) {
  Words all = changes;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view name(*entry, std::strcspn(*entry, "="));
    if (!has_option(changes, {name})) all.emplace_back(*entry);
  }
  return all;
}

[[noreturn]] void cannot_start(const std::string& path, int error) {
  if (error == ENOEXEC) {
    fail(
        "cannot run {}: it is not a program for this machine. A script must begin with a #! line, "
        "and CUDA source must be named FILE.cu",
        path);
  }
  if (error == ENOENT && is_regular_file(path)) {
    fail(
        "cannot run {}: its interpreter was not found. If it is a script, check its #! line, and "
        "that its lines do not end in CRLF",
        path);
  }
  fail("cannot run {}: {}", path, std::strerror(error));
}

double seconds(const timeval& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) * 1e-6;
}

}  // namespace

Child::Child(const Command& command, std::optional<int> output) {
  // If this was inherited as ignored, children would vanish without a status.
  std::signal(SIGCHLD, SIG_DFL);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (!output) output = command.output;
  if (output) {
    posix_spawn_file_actions_adddup2(&actions, *output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, *output, STDERR_FILENO);
  }
  if (output && !command.input) {
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }
  if (command.input) posix_spawn_file_actions_adddup2(&actions, *command.input, STDIN_FILENO);

  // The signals that we hold back must reach the child.
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  const Words environment = environment_with(command.environment);
  const int error = posix_spawn(&id_, command.path.c_str(), &actions, &attributes,
                                c_strings(command.arguments).data(), c_strings(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) cannot_start(command.path, error);
}

Child::~Child() {
  send_signal(SIGKILL);
  collect(0);
}

const std::optional<Exit>& Child::poll() {
  collect(WNOHANG);
  return exit_;
}

Exit Child::wait() {
  collect(0);
  if (!exit_) fail("lost track of process {}: {}", id_, last_error());
  return *exit_;
}

void Child::send_signal(int signal) const {
  if (!exit_) kill(id_, signal);
}

void Child::collect(int options) {
  int status = 0;
  rusage usage{};
  if (exit_ || TEMP_FAILURE_RETRY(wait4(id_, &status, options, &usage)) != id_) return;
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  exit_ = Exit{.status = signal != 0 ? 128 + signal : WEXITSTATUS(status),
               .signal = signal,
               .cpu_seconds = seconds(usage.ru_utime) + seconds(usage.ru_stime),
               .peak_rss_bytes = static_cast<uint64_t>(usage.ru_maxrss) * 1024};
}

Captured run_and_capture(const Command& command) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail("cannot create a pipe: {}", last_error());
  const Descriptor reading(ends[0]);
  Descriptor writing(ends[1]);
  Child child(command, writing.get());
  writing = {};
  std::string output = read_all(reading.get()).value_or("");
  return {child.wait().status, std::move(output)};
}

void become(const Command& command) {
  const Words environment = environment_with(command.environment);
  execve(command.path.c_str(), c_strings(command.arguments).data(), c_strings(environment).data());
  cannot_start(command.path, errno);
}

Words find_on_path(const std::string& name) {
  Words found;
  for (const std::string& folder : split(environment_variable("PATH"), ':')) {
    std::string path = text("{}/{}", folder, name);
    if (is_executable_file(path)) found.push_back(std::move(path));
  }
  return found;
}

}  // namespace warpwise::cli
