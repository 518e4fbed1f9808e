#include "cli/program.h"

#include <climits>

#include "base/error.h"
#include "cli/elf_program.h"
#include "cli/files.h"
#include "cli/installation.h"
#include "cli/process.h"
#include "link/libraries.h"
#include "link/socket.h"

namespace warpwise::cli {
namespace {

constexpr std::string_view kHowToRebuild =
    "with `warpwise nvcc` in place of nvcc (for CMake, -DCMAKE_CUDA_COMPILER=warpwise-nvcc, or "
    "warpwise's toolchain.cmake if it links CUDA::cudart_static)";

/// NAME=value:whatever it held before.
std::string prepend_to_variable(const char* name, std::string_view value) {
  const std::string before = environment_variable(name);
  if (before.find(value) != std::string::npos) return text("{}={}", name, before);
  return text("{}={}{}{}", name, value, before.empty() ? "" : ":", before);
}

}  // namespace

std::string find_program(const std::string& name) {
  const bool bare = name.find('/') == std::string::npos;
  if (bare) {
    const Words found = find_on_path(name);
    if (!found.empty()) return found[0];
  }
  if (access(name.c_str(), F_OK) != 0) {
    fail("cannot run {}: {}", name,
         bare ? "there is no such program on PATH or in this folder" : last_error());
  }
  if (!is_regular_file(name)) fail("cannot run {}: it is not a regular file", name);
  if (!is_executable_file(name)) {
    fail(
        "cannot run {}: it is not executable. A program needs `chmod +x`, and CUDA source must be "
        "named FILE.cu",
        name);
  }
  return bare ? "./" + name : name;
}

std::optional<std::string> library_problem(std::string_view program, std::string_view library) {
  switch (link::classify_library(library)) {
    case link::Library::kOtherRuntime:
      return text("{} needs {}, but warpwise stands in for {} and {}. Rebuild it {}", program,
                  library, link::kRuntime12Library, link::kRuntimeLibrary, kHowToRebuild);
    case link::Library::kDriver:
      return text(
          "{} needs the private interface of NVIDIA's {}, as the static CUDA runtime does. Rebuild "
          "whatever has that runtime linked in {}",
          program, library, kHowToRebuild);
    case link::Library::kClosed:
      return text(
          "{} needs {}, a closed NVIDIA library that works only with a real GPU. Rebuild it "
          "without that library; header-only ones such as Thrust and CUB can be simulated",
          program, library);
    default: return std::nullopt;
  }
}

std::optional<std::string> linking_problem(const std::string& path, std::string_view shown_as) {
  const std::optional<ElfProgram> program = read_elf(path);
  if (!program) return std::nullopt;

  bool shared_runtime = false;
  for (const std::string& library : program->needed_libraries) {
    const link::Library kind = link::classify_library(library);
    if (kind == link::Library::kDriver) continue;  // Its public interface is provided.
    if (auto problem = library_problem(shown_as, library)) return problem;
    shared_runtime |= kind == link::Library::kRuntime || kind == link::Library::kRuntime12;
  }
  if (shared_runtime || !program->has_device_code) return std::nullopt;
  return text(
      "{} has NVIDIA's static CUDA runtime linked in, which warpwise cannot replace. Rebuild it "
      "{}, "
      "or add `-cudart shared` to nvcc's options",
      shown_as, kHowToRebuild);
}

Words simulation_environment(std::string_view link_address) {
  const std::string hook = installed_file("lib/libwarpwise_loader_hook.so");
  // The loader would skip such a path without a word, and the program would get NVIDIA's runtime.
  if (hook.size() >= NAME_MAX || hook.find(':') != std::string::npos) {
    fail("the dynamic loader cannot load {}. Move warpwise to a shorter path with no colon", hook);
  }
  return {
      text("{}={}", link::kAddressVariable, link_address),
      text("{}={}", link::kRuntimeVariable, installed_file(text("lib/{}", link::kRuntimeLibrary))),
      text("{}={}", link::kRuntime12Variable,
           installed_file(text("lib/{}", link::kRuntime12Library))),
      text("{}={}", link::kDriverVariable, installed_file(text("lib/{}", link::kDriverLibrary))),
      prepend_to_variable("LD_AUDIT", hook),
      prepend_to_variable("PYTHONPATH", folder_of(installed_file("lib/python/sitecustomize.py"))),
      // Under a hook, glibc fixes the size of static thread-local storage before it has seen the
      // program's libraries, and some, such as jemalloc, need more than it leaves spare.
      prepend_to_variable("GLIBC_TUNABLES", "glibc.rtld.optional_static_tls=4096"),
  };
}

}  // namespace warpwise::cli
