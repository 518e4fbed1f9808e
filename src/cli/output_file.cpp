#include "cli/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <charconv>

#include "base/error.h"
#include "cli/console.h"

namespace warpwise::cli {
namespace {

/// Opening such a path again would not share the place in the file that the program writes at.
std::optional<int> descriptor_named(std::string_view path) {
  if (path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  for (const std::string_view folder : {"/dev/fd/", "/proc/self/fd/"}) {
    if (!path.starts_with(folder)) continue;
    int number = -1;
    std::from_chars(path.data() + folder.size(), path.data() + path.size(), number);
    return number;
  }
  return std::nullopt;
}

/// Those of the file that is being replaced, or else those of any new file.
mode_t permissions_for(const std::string& path) {
  struct stat old {};
  if (stat(path.c_str(), &old) == 0) return old.st_mode & ACCESSPERMS;
  const mode_t mask = umask(0);
  umask(mask);
  return DEFFILEMODE & ~mask;
}

}  // namespace

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  if (path_.empty()) fail("the name of an output file is empty");
  const bool exists = access(path_.c_str(), F_OK) == 0;
  if (!exists && errno != ENOENT) cannot_write(last_error());

  const std::optional<int> named = descriptor_named(path_);
  if (named || (exists && !is_regular_file(path_))) {
    stream_ = Descriptor(named ? fcntl(*named, F_DUPFD_CLOEXEC, 0)
                               : open(path_.c_str(), O_WRONLY | O_CLOEXEC));
    if (!stream_) cannot_write(last_error());
  } else if (exists) {
    if (access(path_.c_str(), W_OK) != 0) cannot_write(last_error());
    path_ = real_path(path_).value_or(path_);  // A link stays a link.
  }

  try {
    contents_ = TemporaryFile(stream_ ? temporary_folder() : folder_of(path_)).take_descriptor();
  } catch (const Error& error) {
    cannot_write(error.what());
  }
}

void OutputFile::append(std::string_view bytes) {
  if (append_error_.empty() && !write_all(contents_.get(), bytes)) append_error_ = last_error();
}

void OutputFile::clear() {
  const bool cleared =
      ftruncate(contents_.get(), 0) == 0 && lseek(contents_.get(), 0, SEEK_SET) == 0;
  append_error_ = cleared ? "" : last_error();
}

void OutputFile::commit() {
  if (!append_error_.empty()) cannot_write(append_error_);
  if (stream_) {
    if (!copy_contents_to(stream_)) cannot_write(last_error());
    return;
  }
  TemporaryFile whole(folder_of(path_));
  const Descriptor file = whole.take_descriptor();
  fchmod(file.get(), permissions_for(path_));
  if (!copy_contents_to(file) || !whole.rename_to(path_)) cannot_write(last_error());
}

bool OutputFile::copy_contents_to(const Descriptor& destination) const {
  std::array<char, size_t{64} * 1024> buffer;
  for (off_t offset = 0;;) {
    const ssize_t bytes = pread(contents_.get(), buffer.data(), buffer.size(), offset);
    if (bytes <= 0) return bytes == 0;
    if (!write_all(destination.get(), {buffer.data(), static_cast<size_t>(bytes)})) return false;
    offset += bytes;
  }
}

void OutputFile::cannot_write(std::string_view reason) const {
  fail("cannot write {}: {}", path_, reason);
}

void write_output(const std::string& path, std::string_view bytes) {
  if (path == "-") return write_stdout(bytes);
  OutputFile file(path);
  file.append(bytes);
  file.commit();
}

}  // namespace warpwise::cli
