#include "report/source_text.h"

#include <sys/stat.h>

#include <fstream>
#include <string_view>

namespace warpwise::report {

std::string source_line(const std::string& path, uint32_t line) {
  constexpr off_t kMaxBytes = off_t{16} << 20;
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  constexpr const char* kSpace = " \t\r";

  // The path comes from the program's PTX, so it may name a pipe or a device.
  struct stat file {};
  if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode) || file.st_size > kMaxBytes) {
    return {};
  }
  std::ifstream stream(path);
  std::string found;
  for (uint32_t number = 1; number <= line; ++number) {
    if (!std::getline(stream, found)) return {};
  }
  if (found.starts_with(kByteOrderMark)) found.erase(0, kByteOrderMark.size());
  found.erase(found.find_last_not_of(kSpace) + 1);
  found.erase(0, found.find_first_not_of(kSpace));
  return found;
}

}  // namespace warpwise::report
