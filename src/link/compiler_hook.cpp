// The part of the loader hook that keeps PTX in the cubins that NVRTC and nvJitLink make. Line
// information does that, so it passes their calls on with -lineinfo added.

#include <alloca.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <string_view>
#include <utility>

namespace warpwise::link {
namespace {

/// That of both nvrtcCompileProgram and nvJitLinkCreate.
using TakesOptions = int (*)(void* handle, int count, const char* const* options);

constexpr int kMaxOptions = 1 << 16;

/// A process can hold several releases of each library, and each function needs its own wrapper.
constexpr size_t kMaxWrapped = 16;
std::array<std::atomic<uintptr_t>, kMaxWrapped> wrapped;

/// Debug information keeps the PTX too, and the compilers warn if they are asked for both.
bool keeps_ptx(const char* option) {
  const std::string_view name = option != nullptr ? option : "";
  return name == "-lineinfo" || name == "--generate-line-info" || name == "-G" ||
         name == "--device-debug" || name == "-g";
}

int call_with_line_information(uintptr_t address, void* handle, int count,
                               const char* const* options) {
  const auto function =
      reinterpret_cast<TakesOptions>(address);  // NOLINT(performance-no-int-to-ptr)
  const bool valid = count == 0 || (count > 0 && count < kMaxOptions && options != nullptr);
  if (!valid || std::any_of(options, options + count, keeps_ptx)) {
    return function(handle, count, options);
  }
  // On the stack, since this library's heap belongs to another copy of the C library.
  auto* const longer = static_cast<const char**>(alloca((count + 1) * sizeof(const char*)));
  *std::copy_n(options, count, longer) = "-lineinfo";
  return function(handle, count + 1, longer);
}

template <size_t... slots>
constexpr std::array<TakesOptions, kMaxWrapped> wrappers_for(std::index_sequence<slots...>) {
  return {[](void* handle, int count, const char* const* options) {
    return call_with_line_information(wrapped[slots], handle, count, options);
  }...};
}

constexpr auto kWrappers = wrappers_for(std::make_index_sequence<kMaxWrapped>());

uintptr_t wrap(uintptr_t address) {
  for (size_t slot = 0; slot < kMaxWrapped; ++slot) {
    uintptr_t held = 0;
    if (wrapped[slot].compare_exchange_strong(held, address) || held == address) {
      return reinterpret_cast<uintptr_t>(kWrappers[slot]);
    }
  }
  return address;
}

}  // namespace
}  // namespace warpwise::link

extern "C" {

/// The loader reports only the bindings to a library that has LA_FLG_BINDTO.
[[gnu::visibility("default")]] unsigned la_objopen(link_map* library, Lmid_t /*space*/,
                                                   uintptr_t* /*cookie*/) {
  std::string_view name = library->l_name;
  name.remove_prefix(name.rfind('/') + 1);
  const bool compiles = name.starts_with("libnvrtc") || name.starts_with("libnvJitLink");
  return LA_FLG_BINDFROM | (compiles ? LA_FLG_BINDTO : 0);
}

[[gnu::visibility("default")]] uintptr_t la_symbind64(Elf64_Sym* symbol, unsigned /*index*/,
                                                      uintptr_t* /*from*/, uintptr_t* /*to*/,
                                                      unsigned* /*flags*/, const char* name) {
  const std::string_view function = name;
  const bool takes_options = function == "nvrtcCompileProgram" || function == "nvJitLinkCreate" ||
                             function.starts_with("__nvJitLinkCreate_");
  return takes_options ? warpwise::link::wrap(symbol->st_value) : symbol->st_value;
}

}  // extern "C"
