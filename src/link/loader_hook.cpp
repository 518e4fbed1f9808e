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
std::array<char, PATH_MAX> command_address;

bool copy_variable(const char* name, std::array<char, PATH_MAX>& copy) {
  const char* value = std::getenv(name);
  if (value == nullptr) return false;
  std::strncpy(copy.data(), value, copy.size() - 1);
  return true;
}

void report_refusal(const char* library) {
  std::array<char, size_t{2} * PATH_MAX> payload{};
  std::strncpy(payload.data(), library, PATH_MAX - 1);
  size_t bytes = std::strlen(payload.data()) + 1;
  const ssize_t path_bytes = readlink("/proc/self/exe", &payload[bytes], PATH_MAX);
  if (path_bytes > 0) bytes += static_cast<size_t>(path_bytes);
  send_frame(connect_to(command_address.data()), Message::kLibraryRefused, {payload.data(), bytes});
}

/// The library to load in place of `name`, or null for none.
const char* substitute(const char* name) {
  switch (classify_library(name)) {
    case Library::kUnrelated: return name;
    case Library::kRuntime: return runtime_path.data();
    default: report_refusal(name); return nullptr;  // It would lead to a real GPU.
  }
}

}  // namespace
}  // namespace warpwise::link

extern "C" {

/// Returning 0 makes the loader drop this library.
[[gnu::visibility("default")]] unsigned la_version(unsigned version) {
  using namespace warpwise::link;
  const bool under_command = copy_variable(kRuntimeVariable, runtime_path) &&
                             copy_variable(kAddressVariable, command_address);
  if (!under_command) return 0;
  return version < LAV_CURRENT ? version : LAV_CURRENT;
}

[[gnu::visibility("default")]] char* la_objsearch(const char* name, uintptr_t* /*cookie*/,
                                                  unsigned flag) {
  return const_cast<char*>(flag == LA_SER_ORIG ? warpwise::link::substitute(name) : name);
}

}  // extern "C"
