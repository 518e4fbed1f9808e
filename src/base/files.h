#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace warpwise {

/// Returns false, with errno set, on failure.
bool write_all(int descriptor, std::string_view bytes);

constexpr size_t kMaxFileBytes = size_t{1} << 30;

/// Both return nothing, with errno set, on failure or past the limit.
std::optional<std::string> read_all(int descriptor, size_t max_bytes = kMaxFileBytes);
std::optional<std::string> read_file(const std::string& path, size_t max_bytes = kMaxFileBytes);

/// The folder for temporary files.
std::string temporary_folder();

/// Makes a folder and those above it, for this user only. Returns whether it can be written to.
bool make_folders(const std::string& path);

}  // namespace warpwise
