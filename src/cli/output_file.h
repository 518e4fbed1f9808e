#pragma once

#include <string>
#include <string_view>

#include "cli/files.h"

namespace warpwise::cli {

/// A file that appears whole or not at all. Until commit() its contents lie in a file with no name,
/// so they take no memory, and nothing is left behind if the process is killed.
class OutputFile {
 public:
  /// Throws an Error now if the path cannot be written.
  explicit OutputFile(std::string path);

  /// Never throws: a failure is reported by commit().
  void append(std::string_view bytes);

  /// Drops what has been appended.
  void clear();

  /// Replaces the file by renaming. A pipe or a device is written to instead.
  void commit();

 private:
  bool copy_contents_to(const Descriptor& destination) const;
  [[noreturn]] void cannot_write(std::string_view reason) const;

  std::string path_;
  Descriptor stream_;  // If the path is a pipe or a device.
  Descriptor contents_;
  std::string append_error_;
};

/// Writes a whole OutputFile, or to standard output if the path is "-".
void write_output(const std::string& path, std::string_view bytes);

}  // namespace warpwise::cli
