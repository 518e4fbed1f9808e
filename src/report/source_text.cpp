#include "report/source_text.h"

#include <sys/stat.h>

#include <fstream>
#include <string_view>

namespace warpwise::report {

std::string source_file(const std::string& path) {
  constexpr off_t kMaxBytes = off_t{16} << 20;
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

  // The path comes from the program's PTX, so it may name a pipe or a device.
  struct stat file {};
  if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode) || file.st_size > kMaxBytes) {
    return {};
  }
  std::string source(static_cast<size_t>(file.st_size), '\0');
  std::ifstream stream(path);
  source.resize(static_cast<size_t>(stream.read(source.data(), file.st_size).gcount()));
  if (source.starts_with(kByteOrderMark)) source.erase(0, kByteOrderMark.size());
  // Compilers count a CR alone as the end of a line too.
  for (size_t at = 0; (at = source.find('\r', at)) != std::string::npos; ++at) {
    if (source[at + 1] != '\n') source[at] = '\n';
  }
  return source;
}

std::string source_line(const std::string& path, uint32_t line) {
  constexpr const char* kSpace = " \t\r";
  if (line == 0) return {};
  const std::string source = source_file(path);
  size_t start = 0;
  for (uint32_t number = 1; number < line; ++number) {
    start = source.find('\n', start);
    if (start++ == std::string::npos) return {};
  }
  std::string found = source.substr(start, source.find('\n', start) - start);
  found.erase(found.find_last_not_of(kSpace) + 1);
  found.erase(0, found.find_first_not_of(kSpace));
  return found;
}

}  // namespace warpwise::report
