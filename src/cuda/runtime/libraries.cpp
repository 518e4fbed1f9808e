// Device code that a program loads as it runs.

#include "cuda/runtime/libraries.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "cuda/runtime/call.h"
#include "device/fat_binary.h"
#include "ptx/ast.h"

namespace warpwise::cuda {
namespace {

constexpr std::string_view kFatBinaryStart = "\x50\xED\x55\xBA";
constexpr std::string_view kCubinStart = "\177ELF";
constexpr size_t kMaxLibraryBytes = size_t{1} << 30;

struct Library {
  std::string fat_binary;  // The module points into it.
  device::ModuleId module{};
  std::vector<device::Symbol> kernels;  // Their addresses are their handles.
};

/// A library's handle is the number of its module.
struct Libraries {
  std::mutex mutex;
  std::map<device::ModuleId, std::shared_ptr<const Library>> loaded;
  std::set<const void*> kernels;
};

Libraries& libraries() {
  static auto* const instance = new Libraries;
  return *instance;
}

std::shared_ptr<const Library> library_of(cudaLibrary_t handle) {
  const std::scoped_lock lock(libraries().mutex);
  const auto found = libraries().loaded.find(device::ModuleId{number(handle)});
  if (found == libraries().loaded.end()) {
    refuse(Status::kInvalidHandle, "the library was unloaded or never loaded");
  }
  return found->second;
}

/// The options of one load. Those that tune the compiler are passed over.
class JitOptions {
 public:
  JitOptions(const cudaJitOption* names, void** values, unsigned count) {
    if (count == 0) return;
    names_ = {&at(names), count};
    values_ = {&at(values), count};
    for (const cudaJitOption name : names_) {
      if (name == cudaJitMaxRegisters || name == cudaJitThreadsPerBlock ||
          name == cudaJitMinCtaPerSm || name == cudaJitMaxThreadsPerBlock) {
        refuse(Status::kNotSupported, "the option {}, which would change the count of registers",
               static_cast<int>(name));
      }
    }
  }

  void give_results(std::string_view errors) const {
    write_log(cudaJitInfoLogBuffer, cudaJitInfoLogBufferSizeBytes, "");
    write_log(cudaJitErrorLogBuffer, cudaJitErrorLogBufferSizeBytes, errors);
    // Host code takes no simulated time.
    if (void** milliseconds = value_of(cudaJitWallTime)) *milliseconds = nullptr;
  }

 private:
  void** value_of(cudaJitOption name) const {
    const auto found = std::ranges::find(names_, name);
    return found != names_.end() ? &values_[found - names_.begin()] : nullptr;
  }

  void write_log(cudaJitOption buffer_name, cudaJitOption size_name, std::string_view log) const {
    void** const buffer = value_of(buffer_name);
    void** const size = value_of(size_name);
    if (buffer == nullptr || *buffer == nullptr || size == nullptr) return;
    const auto room = static_cast<unsigned>(number(*size));
    if (room == 0) return;
    auto* const letters = static_cast<char*>(*buffer);
    const size_t length = log.copy(letters, room - 1);
    letters[length] = '\0';
    *size = as_pointer(length);
  }

  std::span<const cudaJitOption> names_;
  std::span<void*> values_;
};

void check_library_options(const cudaLibraryOption* names, unsigned count) {
  for (unsigned index = 0; index < count; ++index) {
    if ((&at(names))[index] != cudaLibraryBinaryIsPreserved) {
      refuse(Status::kNotSupported, "the library option {}", static_cast<int>(names[index]));
    }
  }
}

/// Text that does not parse is the program's mistake. A fat binary without PTX ends the run, as the
/// program's own does.
const ptx::Module& read_code(const Library& library, const JitOptions& options) try {
  return the_device().code(library.module);
} catch (const device::Refusal&) {
  throw;
} catch (const Error& error) {
  if (!library.fat_binary.empty()) throw;
  the_device().remove_module(library.module);
  options.give_results(error.what());
  refuse(Status::kInvalidPtx, "{}", error.what());
}

cudaLibrary_t load_library(std::string code, const std::string& origin, const JitOptions& options) {
  if (code.starts_with(kCubinStart)) {
    refuse(Status::kNotSupported, "a cubin. Load PTX, or a fat binary that holds it");
  }
  const auto library = std::make_shared<Library>();
  if (code.starts_with(kFatBinaryStart)) {
    library->fat_binary = std::move(code);
    library->module = the_device().add_fat_binary(library->fat_binary.data(), {}, origin);
  } else {
    library->module = the_device().add_ptx(code.substr(0, code.find('\0')), origin);
  }
  for (const ptx::Function& function : read_code(*library, options).functions) {
    if (!function.is_kernel || !function.has_body) continue;
    library->kernels.push_back({library->module, function.name});
  }
  options.give_results("");

  const std::scoped_lock lock(libraries().mutex);
  for (const device::Symbol& kernel : library->kernels) libraries().kernels.insert(&kernel);
  libraries().loaded.emplace(library->module, library);
  return as_pointer<cudaLibrary_t>(library->module);
}

std::string code_at(const char* start) {
  const bool fat = std::strncmp(start, kFatBinaryStart.data(), kFatBinaryStart.size()) == 0;
  return std::string(fat ? device::fat_binary_at(start) : start);
}

std::string code_in_file(const char* path) {
  std::FILE* const file = std::fopen(path, "rb");
  if (file == nullptr) refuse(Status::kFileNotFound, "{}: {}", path, std::strerror(errno));
  std::string code;
  std::array<char, 4096> piece{};
  while (code.size() <= kMaxLibraryBytes && std::feof(file) == 0 && std::ferror(file) == 0) {
    code.append(piece.data(), std::fread(piece.data(), 1, piece.size(), file));
  }
  const int error = std::ferror(file) != 0 ? errno : 0;
  static_cast<void>(std::fclose(file));
  if (error != 0) refuse(Status::kFileNotFound, "{}: {}", path, std::strerror(error));
  if (code.size() > kMaxLibraryBytes) {
    refuse(Status::kInvalidValue, "{} is over the limit of {} bytes", path, kMaxLibraryBytes);
  }
  constexpr size_t kHeaderBytes = 16;
  if (code.starts_with(kFatBinaryStart) &&
      (code.size() < kHeaderBytes || device::fat_binary_at(code.data()).size() > code.size())) {
    refuse(Status::kInvalidValue, "{} is a fat binary that was cut short", path);
  }
  return code;
}

cudaKernel_t handle_of(const device::Symbol& kernel) {
  return as_pointer<cudaKernel_t>(number(&kernel));
}

void find_library_variable(void** pointer, size_t* bytes, cudaLibrary_t handle, const char* name,
                           bool must_be_managed) {
  if (pointer == nullptr) at(bytes);
  const device::ModuleId module = library_of(handle)->module;
  const auto& variables = the_device().code(module).variables;
  const std::string_view wanted = &at(name);
  if (std::ranges::none_of(variables, [&](const ptx::Variable& variable) {
        return variable.name == wanted && (variable.managed || !must_be_managed);
      })) {
    refuse(Status::kNotFound, "the library has no {}variable named {}",
           must_be_managed ? "managed " : "", wanted);
  }
  const device::Allocation found = the_device().variable({module, name});
  if (pointer != nullptr) *pointer = as_pointer(found.address);
  if (bytes != nullptr) *bytes = found.bytes;
}

}  // namespace

const device::Symbol* library_kernel_at(const void* handle) {
  const std::scoped_lock lock(libraries().mutex);
  return libraries().kernels.contains(handle) ? static_cast<const device::Symbol*>(handle)
                                              : nullptr;
}

}  // namespace warpwise::cuda

using namespace warpwise::cuda;

cudaError_t cudaLibraryLoadData(cudaLibrary_t* library, const void* code, cudaJitOption* jit_names,
                                void** jit_values, unsigned jit_count, cudaLibraryOption* names,
                                void** /*values*/, unsigned count) {
  return call(__func__, [&] {
    cudaLibrary_t& result = at(library);
    check_library_options(names, count);
    result = load_library(code_at(&at(static_cast<const char*>(code))), "a library in memory",
                          {jit_names, jit_values, jit_count});
  });
}

cudaError_t cudaLibraryLoadFromFile(cudaLibrary_t* library, const char* path,
                                    cudaJitOption* jit_names, void** jit_values, unsigned jit_count,
                                    cudaLibraryOption* names, void** /*values*/, unsigned count) {
  return call(__func__, [&] {
    cudaLibrary_t& result = at(library);
    at(path);
    check_library_options(names, count);
    result = load_library(code_in_file(path), path, {jit_names, jit_values, jit_count});
  });
}

cudaError_t cudaLibraryUnload(cudaLibrary_t handle) {
  return call(__func__, [&] {
    const auto library = library_of(handle);
    the_device().remove_module(library->module);
    const std::scoped_lock lock(libraries().mutex);
    for (const auto& kernel : library->kernels) libraries().kernels.erase(&kernel);
    libraries().loaded.erase(library->module);
  });
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t* kernel, cudaLibrary_t handle, const char* name) {
  return call(__func__, [&] {
    const auto library = library_of(handle);
    const auto found =
        std::ranges::find(library->kernels, &at(name), &warpwise::device::Symbol::name);
    if (found == library->kernels.end()) {
      refuse(Status::kNotFound, "the library has no kernel named {}", name);
    }
    at(kernel) = handle_of(*found);
  });
}

cudaError_t cudaLibraryGetKernelCount(unsigned* count, cudaLibrary_t handle) {
  return call(__func__,
              [&] { at(count) = static_cast<unsigned>(library_of(handle)->kernels.size()); });
}

cudaError_t cudaLibraryEnumerateKernels(cudaKernel_t* kernels, unsigned most,
                                        cudaLibrary_t handle) {
  return call(__func__, [&] {
    const auto library = library_of(handle);
    for (size_t index = 0; index < most && index < library->kernels.size(); ++index) {
      (&at(kernels))[index] = handle_of(library->kernels[index]);
    }
  });
}

cudaError_t cudaLibraryGetGlobal(void** pointer, size_t* bytes, cudaLibrary_t handle,
                                 const char* name) {
  return call(__func__, [&] { find_library_variable(pointer, bytes, handle, name, false); });
}

cudaError_t cudaLibraryGetManaged(void** pointer, size_t* bytes, cudaLibrary_t handle,
                                  const char* name) {
  return call(__func__, [&] { find_library_variable(pointer, bytes, handle, name, true); });
}

cudaError_t cudaLibraryGetUnifiedFunction(void** /*function*/, cudaLibrary_t handle,
                                          const char* /*name*/) {
  return call(__func__, [&] {
    library_of(handle);
    refuse(Status::kNotFound, "the device has no unified function pointers");
  });
}
