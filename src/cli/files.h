#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "link/descriptor.h"

namespace warpwise::cli {

using link::Descriptor;

/// What errno means.
std::string last_error();

/// Returns false, with errno set, on failure.
bool write_all(int descriptor, std::string_view bytes);

constexpr size_t kMaxFileBytes = size_t{1} << 30;

/// Both return nothing, with errno set, on failure or past the limit.
std::optional<std::string> read_all(int descriptor, size_t max_bytes = kMaxFileBytes);
std::optional<std::string> read_file(const std::string& path, size_t max_bytes = kMaxFileBytes);

bool is_regular_file(const std::string& path);
bool is_executable_file(const std::string& path);

/// With links and dots resolved. Nothing if there is no such file.
std::optional<std::string> real_path(const std::string& path);

/// "." for a bare name.
std::string folder_of(std::string_view path);

/// The folder for temporary files.
std::string temporary_folder();

/// Makes a folder and those above it, for this user only. Returns whether it can be written to.
bool make_folders(const std::string& path);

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
