#include "link/toolkit.h"

#include <dirent.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <string_view>

#include "base/environment.h"
#include "base/error.h"
#include "link/libraries.h"

namespace warpwise::link {
namespace {

using Folders = std::vector<std::string>;

void add_folders(std::istream&& list, char separator, Folders& folders) {
  for (std::string folder; std::getline(list, folder, separator);) {
    if (!folder.empty()) folders.push_back(folder);
  }
}

/// The folders such as lib/python3.12 of a prefix.
Folders python_folders(const std::string& prefix) {
  Folders found;
  for (const std::string& lib : {prefix + "/lib", prefix + "/lib64"}) {
    DIR* const listing = opendir(lib.c_str());
    if (listing == nullptr) continue;
    while (const dirent* entry = readdir(listing)) {
      const std::string_view name = entry->d_name;
      if (name.starts_with("python3")) found.push_back(text("{}/{}", lib, name));
    }
    closedir(listing);
  }
  std::ranges::sort(found);
  return found;
}

/// Where pip puts NVIDIA's compiler, for the Python environment at `prefix`.
void add_wheel_folders(const std::string& prefix, Folders& folders) {
  const std::string tools = text("nvidia/cu{}/bin", kCudaMajor);
  for (const std::string& python : python_folders(prefix)) {
    for (const char* packages : {"site-packages", "dist-packages"}) {
      folders.push_back(text("{}/{}/{}", python, packages, tools));
    }
  }
}

}  // namespace

Folders toolkit_folders(const std::string& libraries) {
  Folders folders;
  add_folders(std::ifstream(libraries + "/nvcc/built-with.txt"), '\n', folders);

  const std::string chosen = environment_variable("WARPWISE_NVCC");
  if (const size_t slash = chosen.rfind('/'); slash != std::string::npos) {
    folders.push_back(chosen.substr(0, slash));
  }

  constexpr std::string_view kBelowPrefix = "/lib/warpwise/lib";
  if (libraries.ends_with(kBelowPrefix)) {
    add_wheel_folders(libraries.substr(0, libraries.size() - kBelowPrefix.size()), folders);
  }
  if (const std::string active = environment_variable("VIRTUAL_ENV"); !active.empty()) {
    add_wheel_folders(active, folders);
  }

  if (!environment_variable("WARPWISE_IGNORE_SYSTEM_CUDA").empty()) return folders;
  add_folders(std::istringstream(environment_variable("PATH")), ':', folders);
  if (const std::string home = environment_variable("CUDA_HOME"); !home.empty()) {
    folders.push_back(home + "/bin");
  }
  folders.emplace_back("/usr/local/cuda/bin");
  return folders;
}

}  // namespace warpwise::link
