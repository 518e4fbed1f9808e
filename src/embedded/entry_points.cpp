// What a program calls in place of the functions that warpwise/placement_calls.h renames. Each goes
// on to the function that it stands for, unless it has launched a placed kernel instead.

#include "cuda/runtime/compiler_calls.h"
#include "embedded/address_log.h"
#include "embedded/context.h"
#include "embedded/launcher.h"
#include "embedded/measurement.h"
#include "embedded/padding.h"
#include "embedded/registry.h"

using namespace warpwise::embedded;

namespace {

/// Results that come back to the host are of no interest, and are many.
void note_copy(const void* to, cudaMemcpyKind kind) {
  if (kind != cudaMemcpyDeviceToHost && kind != cudaMemcpyHostToHost) writes().note(to);
}

void note_free(const void* pointer) {
  frees().note(pointer);
  padding().forget(pointer);
  unwatch_allocation(pointer);
}

cudaError_t allocate(void** pointer, size_t bytes, std::optional<cudaStream_t> stream,
                     const std::function<cudaError_t(size_t)>& call) {
  return watch_allocation(padding().allocate(pointer, bytes, call), pointer, bytes, stream);
}

cudaError_t note_handle(cudaError_t result, const cudaKernel_t* handle, const void* function) {
  if (result == cudaSuccess) registry().add_handle(*handle, function);
  return result;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses)

// Code compiled with --default-stream per-thread calls a twin. `instead` is true if it has done the
// call's work.
#define WARPWISE_ONE(name, null, parameters, arguments, instead) \
  cudaError_t warpwise_##name parameters {                       \
    [[maybe_unused]] cudaStream_t null_stream = null;            \
    return (instead) ? cudaSuccess : name arguments;             \
  }
#define WARPWISE_TWINS(name, suffix, parameters, arguments, instead)   \
  decltype(name) name##_##suffix;                                      \
  WARPWISE_ONE(name, cudaStreamLegacy, parameters, arguments, instead) \
  WARPWISE_ONE(name##_##suffix, cudaStreamPerThread, parameters, arguments, instead)
// The Measurement is a temporary, and so lives until either kind of launch has been made.
#define WARPWISE_LAUNCH(kernel, stream, ...) \
  (Measurement(kernel, stream, null_stream), launch_placed(kernel, __VA_ARGS__, null_stream))
#define WARPWISE_NOTING(name, suffix, parameters, arguments, note) \
  WARPWISE_TWINS(name, suffix, parameters, arguments, (note, false))

#pragma GCC visibility push(default)
extern "C" {

void** warpwise___cudaRegisterFatBinary(void* wrapper) {
  void** const module = __cudaRegisterFatBinary(wrapper);
  registry().add_module(module, wrapper);
  return module;
}

void warpwise___cudaUnregisterFatBinary(void** module) {
  registry().remove_module(module);
  __cudaUnregisterFatBinary(module);
}

void warpwise___cudaRegisterFunction(void** module, const char* host_function, char* function,
                                     const char* name, int limit, uint3* thread, uint3* block,
                                     dim3* block_size, dim3* grid_size, int* warp_size) {
  registry().add_kernel(module, host_function, name, false);
  __cudaRegisterFunction(module, host_function, function, name, limit, thread, block, block_size,
                         grid_size, warp_size);
}

void warpwise_register_planned_function(void** module, const char* host_function, char* function,
                                        const char* name, int limit, uint3* thread, uint3* block,
                                        dim3* block_size, dim3* grid_size, int* warp_size) {
  registry().add_kernel(module, host_function, name, true);
  __cudaRegisterFunction(module, host_function, function, name, limit, thread, block, block_size,
                         grid_size, warp_size);
}

void warpwise___cudaRegisterVar(void** module, char* host_variable, char* variable,
                                const char* name, int external, size_t bytes, int constant,
                                int global) {
  registry().add_variable(module, name, {host_variable});
  __cudaRegisterVar(module, host_variable, variable, name, external, bytes, constant, global);
}

void warpwise___cudaRegisterManagedVar(void** module, void** host_pointer, char* variable,
                                       const char* name, int external, size_t bytes, int constant,
                                       int global) {
  registry().add_variable(module, name, {static_cast<void*>(host_pointer), true});
  __cudaRegisterManagedVar(module, host_pointer, variable, name, external, bytes, constant, global);
}

cudaError_t warpwise___cudaGetKernel(cudaKernel_t* handle, const void* function) {
  return note_handle(__cudaGetKernel(handle, function), handle, function);
}

cudaError_t warpwise_cudaGetKernel(cudaKernel_t* handle, const void* function) {
  return note_handle(cudaGetKernel(handle, function), handle, function);
}

cudaError_t warpwise_cudaFuncSetCacheConfig(const void* function, cudaFuncCache preference) {
  const cudaError_t result = cudaFuncSetCacheConfig(function, preference);
  if (result == cudaSuccess) note_cache_preference(function, preference);
  return result;
}

cudaError_t warpwise_cudaDeviceReset() {
  padding().forget_all();
  unwatch_all_allocations();
  return reset_device();
}

cudaError_t warpwise_cudaMalloc(void** pointer, size_t bytes) {
  return allocate(pointer, bytes, std::nullopt,
                  [&](size_t all) { return cudaMalloc(pointer, all); });
}

cudaError_t warpwise_cudaMallocManaged(void** pointer, size_t bytes, unsigned flags) {
  return allocate(pointer, bytes, std::nullopt,
                  [&](size_t all) { return cudaMallocManaged(pointer, all, flags); });
}

cudaError_t warpwise_cudaMallocAsync(void** pointer, size_t bytes, cudaStream_t stream) {
  return allocate(pointer, bytes, stream,
                  [&](size_t all) { return cudaMallocAsync(pointer, all, stream); });
}

decltype(cudaMallocAsync) cudaMallocAsync_ptsz;
cudaError_t warpwise_cudaMallocAsync_ptsz(void** pointer, size_t bytes, cudaStream_t stream) {
  return allocate(pointer, bytes, stream != nullptr ? stream : cudaStreamPerThread,
                  [&](size_t all) { return cudaMallocAsync_ptsz(pointer, all, stream); });
}

cudaError_t warpwise_cudaFree(void* pointer) {
  note_free(pointer);
  return cudaFree(pointer);
}

// clang-format off
WARPWISE_TWINS(__cudaLaunchKernel, ptsz,
    (cudaKernel_t kernel, dim3 grid, dim3 block, void** values, size_t shared, cudaStream_t stream),
    (kernel, grid, block, values, shared, stream),
    WARPWISE_LAUNCH(kernel, stream, {grid, block, shared, stream}, values))
WARPWISE_TWINS(cudaLaunchKernel, ptsz,
    (const void* kernel, dim3 grid, dim3 block, void** values, size_t shared, cudaStream_t stream),
    (kernel, grid, block, values, shared, stream),
    WARPWISE_LAUNCH(kernel, stream, {grid, block, shared, stream}, values))
WARPWISE_TWINS(cudaLaunchKernelExC, ptsz,
    (const cudaLaunchConfig_t* config, const void* kernel, void** values),
    (config, kernel, values),
    config != nullptr && WARPWISE_LAUNCH(kernel, config->stream, *config, values))

WARPWISE_NOTING(cudaFreeAsync, ptsz, (void* pointer, cudaStream_t stream), (pointer, stream),
    note_free(pointer))
WARPWISE_NOTING(cudaMemcpy, ptds,
    (void* to, const void* from, size_t bytes, cudaMemcpyKind kind),
    (to, from, bytes, kind), note_copy(to, kind))
WARPWISE_NOTING(cudaMemcpyAsync, ptsz,
    (void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream),
    (to, from, bytes, kind, stream), note_copy(to, kind))
WARPWISE_NOTING(cudaMemcpy2D, ptds,
    (void* to, size_t to_pitch, const void* from, size_t pitch, size_t width, size_t height,
     cudaMemcpyKind kind),
    (to, to_pitch, from, pitch, width, height, kind), note_copy(to, kind))
WARPWISE_NOTING(cudaMemcpy2DAsync, ptsz,
    (void* to, size_t to_pitch, const void* from, size_t pitch, size_t width, size_t height,
     cudaMemcpyKind kind, cudaStream_t stream),
    (to, to_pitch, from, pitch, width, height, kind, stream), note_copy(to, kind))
WARPWISE_NOTING(cudaMemcpyToSymbol, ptds,
    (const void* symbol, const void* from, size_t bytes, size_t offset, cudaMemcpyKind kind),
    (symbol, from, bytes, offset, kind), writes().note(symbol))
WARPWISE_NOTING(cudaMemcpyToSymbolAsync, ptsz,
    (const void* symbol, const void* from, size_t bytes, size_t offset, cudaMemcpyKind kind,
     cudaStream_t stream),
    (symbol, from, bytes, offset, kind, stream), writes().note(symbol))
WARPWISE_NOTING(cudaMemset, ptds, (void* to, int value, size_t bytes), (to, value, bytes),
    writes().note(to))
WARPWISE_NOTING(cudaMemsetAsync, ptsz, (void* to, int value, size_t bytes, cudaStream_t stream),
    (to, value, bytes, stream), writes().note(to))
// clang-format on

}  // extern "C"
#pragma GCC visibility pop

// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)
