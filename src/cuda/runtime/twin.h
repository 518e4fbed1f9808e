#pragma once

#include "cuda/runtime/call.h"

// Code compiled with --default-stream per-thread calls NAME_ptsz or NAME_ptds in place of NAME.

namespace warpwise::cuda {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): one file of each library includes this.

template <auto function>
struct Twin;

template <typename Result, typename... Args, Result (*function)(Args...)>
struct Twin<function> {
  static Result call(Args... arguments) {
    const PerThreadDefault scope;
    return function(arguments...);
  }
};

}  // namespace
}  // namespace warpwise::cuda

// An indirect function is the one way to give a template's instance a C name. The loader may call
// its resolver before a sanitizer is ready.
// NOLINTBEGIN(bugprone-macro-parentheses): `twin` is the name being declared.
#define WARPWISE_TWIN(name, twin)                                                     \
  extern "C" {                                                                        \
  [[gnu::used, gnu::no_sanitize("address", "thread")]] static auto resolve_##twin() { \
    return &warpwise::cuda::Twin<name>::call;                                         \
  }                                                                                   \
  [[gnu::ifunc("resolve_" #twin)]] decltype(warpwise::cuda::Twin<name>::call) twin;   \
  }
// NOLINTEND(bugprone-macro-parentheses)
