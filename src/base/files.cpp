#include "base/files.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstdlib>

#include "base/descriptor.h"

namespace warpwise {

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<size_t>(written));
    } else if (errno == EAGAIN) {
      // The program shares our standard streams, and may have made them non-blocking.
      pollfd writable{descriptor, POLLOUT, 0};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

std::optional<std::string> read_all(int descriptor, size_t max_bytes) {
  std::array<char, size_t{64} * 1024> buffer;
  std::string contents;
  while (contents.size() <= max_bytes) {
    const ssize_t bytes = TEMP_FAILURE_RETRY(read(descriptor, buffer.data(), buffer.size()));
    if (bytes < 0) return std::nullopt;
    if (bytes == 0) return contents;
    contents.append(buffer.data(), static_cast<size_t>(bytes));
  }
  errno = EFBIG;
  return std::nullopt;
}

std::optional<std::string> read_file(const std::string& path, size_t max_bytes) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file ? read_all(file.get(), max_bytes) : std::nullopt;
}

std::string temporary_folder() {
  const char* chosen = std::getenv("TMPDIR");
  return chosen != nullptr && access(chosen, W_OK | X_OK) == 0 ? chosen : "/tmp";
}

bool make_folders(const std::string& path) {
  for (size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    mkdir(path.substr(0, end).c_str(), S_IRWXU);
  }
  return access(path.c_str(), W_OK | X_OK) == 0;
}

}  // namespace warpwise
