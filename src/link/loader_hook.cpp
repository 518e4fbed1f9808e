// An auditing library for the dynamic loader (see rtld-audit(7)), which `warpwise run` puts into
// every process below it. LD_LIBRARY_PATH loses to an RPATH and to dlopen with a path, and
// LD_PRELOAD would load the simulator into every shell. This sees each request for a library.

#include <link.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <cstring>

#include "link/libraries.h"
#include "link/socket.h"

namespace warpwise::link {
namespace {

// Copies, since a program may change its environment before it calls dlopen.
std::array<char, PATH_MAX> runtime_path;
std::array<char, PATH_MAX> runtime12_path;
std::array<char, PATH_MAX> driver_path;
std::array<char, PATH_MAX> command_address;

bool copy_variable(const char* name, std::array<char, PATH_MAX>& copy) {
  const char* value = std::getenv(name);
  if (value == nullptr) return false;
  std::strncpy(copy.data(), value, copy.size() - 1);
  return true;
}

/// The library to load in place of `name`, or null for none.
const char* substitute(const char* name) {
  switch (classify_library(name)) {
    case Library::kUnrelated: return name;
    case Library::kRuntime: return runtime_path.data();
    case Library::kRuntime12: return runtime12_path.data();
    case Library::kDriver: return driver_path.data();
    default:  // It would lead to a real GPU.
      report_refusal(command_address.data(), name);
      return nullptr;
  }
}

}  // namespace
}  // namespace warpwise::link

extern "C" {

/// Returning 0 makes the loader drop this library.
[[gnu::visibility("default")]] unsigned la_version(unsigned version) {
  using namespace warpwise::link;
  const bool under_command = copy_variable(kRuntimeVariable, runtime_path) &&
                             copy_variable(kRuntime12Variable, runtime12_path) &&
                             copy_variable(kDriverVariable, driver_path) &&
                             copy_variable(kAddressVariable, command_address);
  if (!under_command) return 0;
  return version < LAV_CURRENT ? version : LAV_CURRENT;
}

[[gnu::visibility("default")]] char* la_objsearch(const char* name, uintptr_t* /*cookie*/,
                                                  unsigned flag) {
  return const_cast<char*>(flag == LA_SER_ORIG ? warpwise::link::substitute(name) : name);
}

}  // extern "C"
