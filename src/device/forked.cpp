#include "device/forked.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <limits>
#include <vector>

#include "base/bits.h"
#include "device/standby.h"
#include "exec/global_memory.h"

namespace warpwise::device {
namespace {

struct PipeHeader {
  uint64_t bytes = 0;
  uint64_t is_answer = 0;
};

/// Repeats `read` or `write` until all the bytes have passed.
template <typename Byte>
bool pass_all(auto call, int descriptor, Byte* bytes, size_t count) {
  while (count > 0) {
    const ssize_t passed = call(descriptor, bytes, count);
    if (passed < 0 && errno == EINTR) continue;
    if (passed <= 0) return false;
    bytes += passed;
    count -= static_cast<size_t>(passed);
  }
  return true;
}

bool send_framed(auto call, int descriptor, std::string_view message, bool is_answer) {
  const PipeHeader header{message.size(), is_answer ? 1U : 0U};
  return pass_all(call, descriptor, reinterpret_cast<const char*>(&header), sizeof(header)) &&
         pass_all(call, descriptor, message.data(), message.size());
}

void send_or_exit(int descriptor, std::string_view message, bool is_answer) {
  if (!send_framed(write, descriptor, message, is_answer)) _exit(1);
}

/// So that nothing which the copy does reaches a file, and no reader of a pipe waits for it.
bool silence_files(int kept) {
  std::vector<int> open_files;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", error)) {
    open_files.push_back(std::stoi(entry.path().filename()));
  }
  const int nowhere = open("/dev/null", O_RDWR);
  return !error && nowhere >= 0 && std::ranges::all_of(open_files, [&](int file) {
    return file == kept || dup2(nowhere, file) >= 0;
  });
}

std::optional<std::string> await_answer(int descriptor,
                                        const std::function<void(std::string_view)>& hear) {
  PipeHeader header;
  while (pass_all(read, descriptor, reinterpret_cast<char*>(&header), sizeof(header))) {
    std::string message(header.bytes, '\0');
    if (!pass_all(read, descriptor, message.data(), message.size())) break;
    if (header.is_answer != 0) return message;
    hear(message);
  }
  return std::nullopt;
}

/// Gives the child's CPU seconds, or 0 if the program has reaped it first.
double reap(pid_t child) {
  rusage usage{};
  while (wait4(child, nullptr, 0, &usage) < 0 && errno == EINTR) {
  }
  const auto seconds = [](timeval time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) * 1e-6;
  };
  return seconds(usage.ru_utime) + seconds(usage.ru_stime);
}

/// The copy takes no signals, so that none of the program's handlers runs twice.
pid_t fork_without_signals() {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t child = fork();
  if (child != 0) pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return child;
}

bool replace_with_copy(uint64_t address, uint64_t bytes) {
  void* copy = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (copy == MAP_FAILED) return false;
  std::byte* place = exec::host_pointer(address);
  std::memcpy(copy, place, bytes);
  return mremap(copy, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, place) == place;
}

}  // namespace

void ParentPipe::note(std::string_view message) const { send_or_exit(descriptor_, message, false); }

void ParentPipe::answer(std::string_view message) const {
  send_or_exit(descriptor_, message, true);
  _exit(0);
}

ForkedAnswer run_forked(std::unique_lock<std::mutex> lock,
                        const std::function<void(const ParentPipe&)>& work,
                        const std::function<void(std::string_view note)>& hear) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return {};
  const auto [reading, writing] = ends;
  const pid_t child = fork_without_signals();
  if (child == 0) {
    close(reading);
    try {
      work(ParentPipe(writing));
    } catch (...) {  // NOLINT(bugprone-empty-catch): it must never return into the program.
    }
    _exit(1);
  }
  lock.unlock();
  close(writing);
  ForkedAnswer answer{await_answer(reading, hear)};
  close(reading);
  if (child > 0) answer.cpu_seconds = reap(child);
  return answer;
}

std::unique_ptr<Standby> Standby::fork(std::unique_lock<std::mutex> lock,
                                       const std::function<bool()>& prepare, const Serve& serve) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return nullptr;
  const int near = ends[0];
  const int far = ends[1];
  const pid_t child = fork_without_signals();
  if (child == 0) {
    try {
      if (!prepare() || !silence_files(far)) _exit(1);
      send_or_exit(far, "", true);
      const Hear note = [far](std::string_view message) { send_or_exit(far, message, false); };
      while (const auto question = await_answer(far, {})) {
        send_or_exit(far, serve(*question, note), true);
      }
    } catch (...) {  // NOLINT(bugprone-empty-catch): it must never return into the program.
    }
    _exit(0);
  }
  lock.unlock();
  close(far);
  auto standby = std::make_unique<Standby>(child, near);
  return await_answer(near, {}) ? std::move(standby) : nullptr;
}

Standby::~Standby() {
  shutdown(socket_, SHUT_RDWR);  // A fork of the program's own may hold this end too.
  close(socket_);
  if (child_ > 0) reap(child_);
}

std::optional<std::string> Standby::ask(std::string_view question, const Hear& hear) const {
  const auto send_quietly = [](int socket, const char* bytes, size_t count) {
    return send(socket, bytes, count, MSG_NOSIGNAL);
  };
  if (!send_framed(send_quietly, socket_, question, true)) return std::nullopt;
  return await_answer(socket_, hear);
}

bool unshare_memory(uint64_t begin, uint64_t end) {
  const auto page = static_cast<uint64_t>(getpagesize());
  std::ifstream maps("/proc/self/maps");
  uint64_t first = 0;
  uint64_t last = 0;
  char dash = 0;
  std::string rights;
  while (maps >> std::hex >> first >> dash >> last >> rights) {
    maps.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
    first = std::max(first, begin / page * page);
    last = std::min(last, round_up(end, page));
    if (first < last && rights.ends_with('s') && !replace_with_copy(first, last - first)) {
      return false;
    }
  }
  return maps.eof();
}

}  // namespace warpwise::device
