#include "cli/files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "base/error.h"

namespace warpwise::cli {

std::string last_error() { return std::strerror(errno); }

std::string contents_of(const std::string& path, std::string_view role) {
  std::optional<std::string> contents = read_file(path);
  if (!contents) fail("cannot read {}{}{}: {}", role, role.empty() ? "" : " ", path, last_error());
  return std::move(*contents);
}

bool is_regular_file(const std::string& path) {
  struct stat file {};
  return stat(path.c_str(), &file) == 0 && S_ISREG(file.st_mode);
}

bool is_executable_file(const std::string& path) {
  return is_regular_file(path) && access(path.c_str(), X_OK) == 0;
}

std::optional<std::string> real_path(const std::string& path) {
  std::array<char, PATH_MAX> resolved{};
  if (realpath(path.c_str(), resolved.data()) == nullptr) return std::nullopt;
  return resolved.data();
}

std::string folder_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, slash == 0 ? 1 : slash));
}

TemporaryFile::TemporaryFile(const std::string& folder)
    : path_(folder + "/.warpwise-XXXXXX"), descriptor_(mkostemp(path_.data(), O_CLOEXEC)) {
  if (!descriptor_) fail("cannot create a file in {}: {}", folder, last_error());
}

TemporaryFile::~TemporaryFile() {
  if (!path_.empty()) unlink(path_.c_str());
}

bool TemporaryFile::rename_to(const std::string& destination) {
  if (std::rename(path_.c_str(), destination.c_str()) != 0) return false;
  path_.clear();
  return true;
}

}  // namespace warpwise::cli
