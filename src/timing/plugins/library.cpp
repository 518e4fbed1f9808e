#include "timing/plugins/library.h"

#include <dlfcn.h>
#include <elf.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <system_error>

#include "base/error.h"
#include "warpwise/plugin/setup.h"

namespace warpwise::timing {
namespace {

constexpr std::string_view kHowToBuild =
    "g++ -std=c++20 -O2 -shared -fPIC -I PREFIX/include NAME.cpp -o NAME.so, where PREFIX "
    "holds bin/warpwise";

/// The loader would wait for ever on a pipe, and crash on a file that is cut short.
void check_library_file(const std::string& path) {
  struct stat status {};
  const bool found = stat(path.c_str(), &status) == 0;
  if (found && !S_ISREG(status.st_mode)) fail("{} is not a file. Name the library itself", path);
  std::FILE* file = found ? std::fopen(path.c_str(), "rb") : nullptr;
  if (file == nullptr) {
    fail("cannot read {}: {}. Correct the path, or build the library: {}", path,
         std::generic_category().message(errno), kHowToBuild);
  }
  Elf64_Ehdr header{};
  const bool whole = std::fread(&header, sizeof(header), 1, file) == 1;
  static_cast<void>(std::fclose(file));
  if (!whole || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_type != ET_DYN) {
    fail("{} is not a shared library. Build one: {}", path, kHowToBuild);
  }
  const uint64_t end = header.e_shoff + uint64_t{header.e_shnum} * header.e_shentsize;
  if (header.e_ident[EI_CLASS] == ELFCLASS64 && end > static_cast<uint64_t>(status.st_size)) {
    fail("{} is cut short. Build or copy it again", path);
  }
}

void* open_library(const std::string& path) {
  check_library_file(path);
  if (void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
  std::string_view reason = dlerror();
  if (reason.starts_with(path + ": ")) reason.remove_prefix(path.size() + 2);
  if (reason.starts_with("undefined symbol")) {
    fail("cannot load {}: {}. Define it, or link the file or library that does", path, reason);
  }
  fail("cannot load {}: {}. Build it on this machine: {}", path, reason, kHowToBuild);
}

}  // namespace

void* load_factory(const std::string& path, const PluginKind& kind) {
  void* library = open_library(path);
  void* version = dlsym(library, kind.version_symbol);
  if (version == nullptr) {
    for (const PluginKind& other : {kSchedulerKind, kPolicyKind}) {
      if (dlsym(library, other.version_symbol) == nullptr) continue;
      fail("{} is a {}, not a {}. Name it in {}", path, other.noun, kind.noun, other.keys);
    }
  } else if (const uint32_t built_for = reinterpret_cast<uint32_t (*)()>(version)();
             built_for != plugin::kVersion) {
    fail(
        "{} was built for version {} of the plug-in interface, and this warpwise has version {}. "
        "Build it again, with this warpwise's headers",
        path, built_for, plugin::kVersion);
  }
  void* factory = dlsym(library, kind.factory_symbol);
  if (version == nullptr || factory == nullptr) {
    fail("{} is not a warpwise plug-in. End its source with {}(YourClass), and build it again",
         path, kind.macro);
  }
  return factory;
}

}  // namespace warpwise::timing
