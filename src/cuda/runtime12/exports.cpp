// Every function of CUDA 12's runtime. Each is an indirect function, which the loader binds to the
// current runtime's or to an adapter.

#include "cuda/core/process.h"
#include "cuda/runtime12/adapters.h"

namespace warpwise::cuda::twelve {
namespace {

/// What CUDA 12 means by the name of the function `current`.
template <Untyped current>
constexpr auto kMeaning = current;

cudaError_t launch_on_several_devices() {
  report_unsupported("cudaLaunchCooperativeKernelMultiDevice");
  return cudaErrorNotSupported;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and templates.
#define WARPWISE_CHANGED(name, adapter) \
  template <>                           \
  constexpr auto kMeaning<current_##name> = adapter;
#define WARPWISE_CHANGED_TWINS(name, adapter)     \
  WARPWISE_CHANGED(name, adapter<current_##name>) \
  WARPWISE_CHANGED(name##_ptsz, adapter<current_##name##_ptsz>)

WARPWISE_CHANGED(cudaRuntimeGetVersion, runtime_version)
WARPWISE_CHANGED(cudaGetDeviceProperties, device_properties)
WARPWISE_CHANGED(cudaChooseDevice, choose_device)
WARPWISE_CHANGED(cudaPointerGetAttributes, pointer_attributes)
WARPWISE_CHANGED(cudaCreateTextureObject, create_texture)
WARPWISE_CHANGED(cudaCreateSurfaceObject, create_surface)
WARPWISE_CHANGED(cudaGetTextureObjectResourceDesc, texture_resource)
WARPWISE_CHANGED(cudaGetTextureObjectResourceViewDesc, texture_view)
WARPWISE_CHANGED(cudaGetSurfaceObjectResourceDesc, surface_resource)
WARPWISE_CHANGED(cudaMemAdvise, advise)
WARPWISE_CHANGED(cudaGraphAddDependencies, change_edges<current_cudaGraphAddDependencies>)
WARPWISE_CHANGED(cudaGraphRemoveDependencies, change_edges<current_cudaGraphRemoveDependencies>)
WARPWISE_CHANGED(cudaGraphGetEdges, edges)
WARPWISE_CHANGED(cudaGraphNodeGetDependencies, neighbours<current_cudaGraphNodeGetDependencies>)
WARPWISE_CHANGED(cudaGraphNodeGetDependentNodes, neighbours<current_cudaGraphNodeGetDependentNodes>)
WARPWISE_CHANGED(cudaGraphAddNode, add_node)
WARPWISE_CHANGED(cudaGetDriverEntryPoint,
                 driver_entry_point<current_cudaGetDriverEntryPointByVersion>)
WARPWISE_CHANGED(cudaGetDriverEntryPoint_ptsz,
                 driver_entry_point<current_cudaGetDriverEntryPointByVersion_ptsz>)
WARPWISE_CHANGED_TWINS(cudaMemPrefetchAsync, prefetch)
WARPWISE_CHANGED_TWINS(cudaMemcpyBatchAsync, copy_batch)
WARPWISE_CHANGED_TWINS(cudaMemcpy3DBatchAsync, copy_3d_batch)
WARPWISE_CHANGED_TWINS(cudaStreamGetCaptureInfo, capture_status)
WARPWISE_CHANGED_TWINS(cudaStreamUpdateCaptureDependencies, update_capture)

}  // namespace

// The loader may call a resolver before a sanitizer is ready.
#define WARPWISE_EXPORT(name, function)                                                  \
  extern "C" {                                                                           \
  [[gnu::used, gnu::no_sanitize("address", "thread")]] static Untyped resolve_##name() { \
    return reinterpret_cast<Untyped>(function);                                          \
  }                                                                                      \
  [[gnu::ifunc("resolve_" #name)]] void exported_##name() asm(#name);                    \
  }
#define WARPWISE_RENAMED(name, now) WARPWISE_EXPORT(name, current_##now)
#define WARPWISE_RENAMED_TWINS(name, now) \
  WARPWISE_RENAMED(name, now) WARPWISE_RENAMED(name##_ptsz, now##_ptsz)
#define WARPWISE_FUNCTION(name) WARPWISE_EXPORT(name, kMeaning<current_##name>)
#define WARPWISE_TWIN(name, twin) WARPWISE_FUNCTION(twin)
// NOLINTEND(bugprone-macro-parentheses)

#include "function_list.inc"
#include "twin_list.inc"

// The names that CUDA 13 dropped.
WARPWISE_EXPORT(cudaGetDeviceProperties_v2, device_properties)
WARPWISE_EXPORT(cudaStreamGetCaptureInfo_v2, capture_info<current_cudaStreamGetCaptureInfo>)
WARPWISE_EXPORT(cudaStreamGetCaptureInfo_v2_ptsz,
                capture_info<current_cudaStreamGetCaptureInfo_ptsz>)
WARPWISE_EXPORT(cudaSetDoubleForDevice, keep_double)
WARPWISE_EXPORT(cudaSetDoubleForHost, keep_double)
WARPWISE_EXPORT(cudaLaunchCooperativeKernelMultiDevice, launch_on_several_devices)
WARPWISE_RENAMED(cudaEventElapsedTime_v2, cudaEventElapsedTime)
WARPWISE_RENAMED(cudaGraphAddDependencies_v2, cudaGraphAddDependencies)
WARPWISE_RENAMED(cudaGraphAddNode_v2, cudaGraphAddNode)
WARPWISE_RENAMED(cudaGraphGetEdges_v2, cudaGraphGetEdges)
WARPWISE_RENAMED(cudaGraphNodeGetDependencies_v2, cudaGraphNodeGetDependencies)
WARPWISE_RENAMED(cudaGraphNodeGetDependentNodes_v2, cudaGraphNodeGetDependentNodes)
WARPWISE_RENAMED(cudaGraphRemoveDependencies_v2, cudaGraphRemoveDependencies)
WARPWISE_RENAMED(cudaMemAdvise_v2, cudaMemAdvise)
WARPWISE_RENAMED(cudaThreadExit, cudaDeviceReset)
WARPWISE_RENAMED(cudaThreadGetCacheConfig, cudaDeviceGetCacheConfig)
WARPWISE_RENAMED(cudaThreadGetLimit, cudaDeviceGetLimit)
WARPWISE_RENAMED(cudaThreadSetCacheConfig, cudaDeviceSetCacheConfig)
WARPWISE_RENAMED(cudaThreadSetLimit, cudaDeviceSetLimit)
WARPWISE_RENAMED(cudaThreadSynchronize, cudaDeviceSynchronize)
WARPWISE_RENAMED_TWINS(cudaMemPrefetchAsync_v2, cudaMemPrefetchAsync)
WARPWISE_RENAMED_TWINS(cudaSignalExternalSemaphoresAsync_v2, cudaSignalExternalSemaphoresAsync)
WARPWISE_RENAMED_TWINS(cudaStreamGetCaptureInfo_v3, cudaStreamGetCaptureInfo)
WARPWISE_RENAMED_TWINS(cudaStreamUpdateCaptureDependencies_v2, cudaStreamUpdateCaptureDependencies)
WARPWISE_RENAMED_TWINS(cudaWaitExternalSemaphoresAsync_v2, cudaWaitExternalSemaphoresAsync)

}  // namespace warpwise::cuda::twelve
