#pragma once

#include <doctest/doctest.h>
#include <ftw.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

#include "base/error.h"
#include "support/contains.h"

namespace warpwise::testing {

inline std::string read_file(const std::string& path) {
  std::FILE* file = std::fopen(path.c_str(), "rb");
  if (file == nullptr) fail("cannot read {}", path);
  std::string contents;
  std::array<char, 4096> buffer{};
  while (const size_t count = std::fread(buffer.data(), 1, buffer.size(), file)) {
    contents.append(buffer.data(), count);
  }
  std::fclose(file);
  return contents;
}

/// A temporary folder that goes with the object.
class Scratch {
 public:
  Scratch() {
    const char* root = std::getenv("TMPDIR");
    folder_ = text("{}/warpwise-test-XXXXXX", root != nullptr ? root : "/tmp");
    if (mkdtemp(folder_.data()) == nullptr) fail("cannot create {}", folder_);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    const auto remove = [](const char* path, const struct stat*, int, FTW*) {
      return std::remove(path);
    };
    nftw(folder_.c_str(), remove, 4, FTW_DEPTH | FTW_PHYS);
  }

  std::string path(std::string_view name) const { return text("{}/{}", folder_, name); }

  /// Returns the file's path.
  std::string write(std::string_view name, std::string_view contents) const {
    std::FILE* file = std::fopen(path(name).c_str(), "wb");
    if (file == nullptr) fail("cannot write {}", path(name));
    std::fwrite(contents.data(), 1, contents.size(), file);
    std::fclose(file);
    return path(name);
  }

 private:
  std::string folder_;
};

/// The message of the Error that `action` throws, or "no error".
template <typename Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

using test::check_contains;

}  // namespace warpwise::testing
