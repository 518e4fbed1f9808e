#include "cli/installation.h"

#include "base/error.h"
#include "cli/files.h"
#include "report/run_result.h"

namespace warpwise::cli {

std::string installed_file(std::string_view relative_path) {
  const std::optional<std::string> executable = real_path("/proc/self/exe");
  if (!executable) fail("cannot find warpwise's own folder: /proc/self/exe: {}", last_error());
  std::string path = text("{}/{}", folder_of(folder_of(*executable)), relative_path);
  if (!is_regular_file(path)) {
    fail("{} is missing. Run `make` again, and link to the command rather than copy it", path);
  }
  return path;
}

bool is_our_executable(const std::string& path) {
  const std::string target = real_path(path).value_or(path);
  const std::string_view name = report::file_name(target);
  return name == "warpwise" || name == "warpwise-nvcc";
}

}  // namespace warpwise::cli
