#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/descriptor.h"
#include "base/files.h"

namespace warpwise::cli {

/// What errno means.
std::string last_error();

/// Throws an Error that names the file, after its `role`, such as "the plan".
std::string contents_of(const std::string& path, std::string_view role = "");

bool is_regular_file(const std::string& path);
bool is_executable_file(const std::string& path);

/// With links and dots resolved. Nothing if there is no such file.
std::optional<std::string> real_path(const std::string& path);

/// "." for a bare name.
std::string folder_of(std::string_view path);

/// A new file that is removed again unless it is renamed.
class TemporaryFile {
 public:
  /// Throws an Error that names the folder.
  explicit TemporaryFile(const std::string& folder);
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile();

  const std::string& path() const { return path_; }
  Descriptor take_descriptor() { return std::move(descriptor_); }

  /// Returns false, with errno set, on failure.
  bool rename_to(const std::string& destination);

 private:
  std::string path_;
  Descriptor descriptor_;
};

}  // namespace warpwise::cli
