#include "report/source_text.h"

#include <sys/stat.h>

#include <fstream>
#include <iterator>
#include <string_view>

namespace warpwise::report {
namespace {

/// The stream stands after any byte order mark, or has failed.
std::ifstream open_source(const std::string& path) {
  constexpr off_t kMaxBytes = off_t{16} << 20;
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

  // The path comes from the program's PTX, so it may name a pipe or a device.
  struct stat file {};
  if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode) || file.st_size > kMaxBytes) {
    return {};
  }
  std::ifstream stream(path);
  std::string start(kByteOrderMark.size(), '\0');
  stream.read(start.data(), static_cast<std::streamsize>(start.size()));
  if (stream.bad()) return {};
  stream.clear();
  if (start != kByteOrderMark) stream.seekg(0);
  return stream;
}

}  // namespace

std::string source_file(const std::string& path) {
  std::ifstream stream = open_source(path);
  return {std::istreambuf_iterator<char>(stream), {}};
}

std::string source_line(const std::string& path, uint32_t line) {
  constexpr const char* kSpace = " \t\r";
  std::ifstream stream = open_source(path);
  std::string found;
  for (uint32_t number = 1; number <= line; ++number) {
    if (!std::getline(stream, found)) return {};
  }
  found.erase(found.find_last_not_of(kSpace) + 1);
  found.erase(0, found.find_first_not_of(kSpace));
  return found;
}

}  // namespace warpwise::report
