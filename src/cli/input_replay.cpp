#include "cli/input_replay.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <thread>
#include <utility>

#include "base/error.h"

namespace warpwise::cli {
namespace {

/// The pipe's capacity keeps it from reading far ahead of the program.
void record_input(const Descriptor& recording, const Descriptor& program) {
  std::array<char, 16384> buffer{};
  while (true) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(STDIN_FILENO, buffer.data(), buffer.size()));
    if (count <= 0) return;
    const std::string_view bytes(buffer.data(), static_cast<size_t>(count));
    write_all(recording.get(), bytes);
    if (!write_all(program.get(), bytes)) return;
  }
}

Descriptor open_for_reading(const std::string& path) {
  Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) fail("cannot read {}: {}", path, last_error());
  return file;
}

}  // namespace

InputReplay::InputReplay(const Signals& /*signals*/)
    : start_(isatty(STDIN_FILENO) != 0 ? -1 : lseek(STDIN_FILENO, 0, SEEK_CUR)) {
  if (start_ < 0 && isatty(STDIN_FILENO) == 0) recording_.emplace(temporary_folder());
}

Descriptor InputReplay::next() {
  const bool first = std::exchange(first_, false);
  if (!recording_) {
    if (!first && start_ < 0) return open_for_reading("/dev/null");
    if (!first) lseek(STDIN_FILENO, start_, SEEK_SET);
    return Descriptor(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
  }
  if (!first) return open_for_reading(recording_->path());

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail("cannot create a pipe: {}", last_error());
  // Not joined: input that is never closed must not keep the command from ending.
  std::thread(record_input, recording_->take_descriptor(), Descriptor(ends[1])).detach();
  return Descriptor(ends[0]);
}

}  // namespace warpwise::cli
