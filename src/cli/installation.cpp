#include "cli/installation.h"

#include <unistd.h>

#include "base/error.h"
#include "cli/files.h"
#include "report/run_result.h"

namespace warpwise::cli {

std::string installed_prefix() {
  const std::optional<std::string> executable = real_path("/proc/self/exe");
  if (!executable) fail("cannot find warpwise's own folder: /proc/self/exe: {}", last_error());
  const std::string prefix = folder_of(folder_of(*executable));
  return prefix == "/" ? "" : prefix;
}

std::string installed_path(std::string_view relative_path) {
  const std::string prefix = installed_prefix();
  // An installation shares its prefix, and keeps all but the commands in a folder of its own.
  const std::string own = prefix + "/lib/warpwise";
  const bool apart = !relative_path.starts_with("bin/") && access(own.c_str(), F_OK) == 0;
  return text("{}/{}", apart ? own : prefix, relative_path);
}

std::string installed_file(std::string_view relative_path) {
  std::string path = installed_path(relative_path);
  if (!is_regular_file(path)) {
    fail("{} is missing. Build or install warpwise again, and link to the command, not copy it",
         path);
  }
  return path;
}

bool is_our_executable(const std::string& path) {
  const std::string target = real_path(path).value_or(path);
  const std::string_view name = report::file_name(target);
  return name == "warpwise" || name == "warpwise-nvcc";
}

}  // namespace warpwise::cli
