// Code compiled with --default-stream per-thread calls NAME_ptsz or NAME_ptds in place of NAME.

#include "cuda/runtime/call.h"
#include "cuda/runtime/compiler_calls.h"

namespace {

template <auto function>
struct Twin;

template <typename... Args, cudaError_t (*function)(Args...)>
struct Twin<function> {
  static cudaError_t call(Args... arguments) {
    const warpwise::cuda::PerThreadDefault scope;
    return function(arguments...);
  }
};

}  // namespace

// An indirect function is the one way to give a template's instance a C name. The loader may call
// its resolver before a sanitizer is ready.
// NOLINTBEGIN(bugprone-macro-parentheses): `twin` is the name being declared.
#define WARPWISE_TWIN(name, twin)                                                     \
  extern "C" {                                                                        \
  [[gnu::used, gnu::no_sanitize("address", "thread")]] static auto resolve_##twin() { \
    return &Twin<name>::call;                                                         \
  }                                                                                   \
  [[gnu::ifunc("resolve_" #twin)]] decltype(Twin<name>::call) twin;                   \
  }
// NOLINTEND(bugprone-macro-parentheses)
#include "twin_list.inc"
