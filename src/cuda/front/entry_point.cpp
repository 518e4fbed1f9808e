#include "cuda/front/entry_point.h"

#include <dlfcn.h>

#include <string>
#include <string_view>

#include "cuda/front/arguments.h"
#include "link/libraries.h"

namespace warpwise::cuda {
namespace {

struct Signature {
  const char* function;
  int since;
};

// NOLINTNEXTLINE(modernize-avoid-c-arrays): the toolkit decides its length.
constexpr Signature kSignatures[] = {
#include "driver_version_list.inc"
};

/// By its path, since a search could find NVIDIA's.
void* open_driver() {
  Dl_info self{};
  dladdr(kSignatures, &self);
  const std::string_view path = self.dli_fname;
  const std::string beside =
      text("{}{}", path.substr(0, path.rfind('/') + 1), link::kDriverLibrary);
  void* const library = dlopen(beside.c_str(), RTLD_LAZY);
  if (library == nullptr) fail("cannot load warpwise's driver: {}. Run `make` again", dlerror());
  return library;
}

}  // namespace

EntryPoint find_entry_point(const char* name, int64_t version, uint64_t flags) {
  const std::string_view wanted = &at(name);
  check_range("the CUDA version", version, 0, CUDA_VERSION);
  check_flags(flags,
              CU_GET_PROC_ADDRESS_LEGACY_STREAM | CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);

  bool versioned = false;
  unsigned revision = 0;
  for (const Signature& signature : kSignatures) {
    if (signature.function != wanted) continue;
    versioned = true;
    revision += signature.since <= version ? 1 : 0;
  }
  if (versioned && revision == 0) return {nullptr, CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT};
  // dlsym also searches the runtime and the C library.
  if (!wanted.starts_with("cu") || wanted.starts_with("cuda")) return {};

  // A function's second signature is NAME_v2, and so on.
  static void* const driver = open_driver();
  const std::string symbol = revision > 1 ? text("{}_v{}", wanted, revision) : std::string(wanted);
  void* function = dlsym(driver, symbol.c_str());
  if ((flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) != 0) {
    for (const char* suffix : {"_ptsz", "_ptds"}) {
      if (void* twin = dlsym(driver, (symbol + suffix).c_str())) function = twin;
    }
  }
  return function != nullptr ? EntryPoint{function, CU_GET_PROC_ADDRESS_SUCCESS} : EntryPoint{};
}

}  // namespace warpwise::cuda
