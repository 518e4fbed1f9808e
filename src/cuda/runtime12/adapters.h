#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

#include "cuda/runtime12/current.h"

// The calls whose arguments CUDA 13 changed, with those of CUDA 12. A template's `current` is the
// current function or its per-thread twin.

namespace warpwise::cuda::twelve {

constexpr int kVersion = 12090;

// These take structures that CUDA 13 laid out anew or made longer.
cudaError_t device_properties(void* properties, int ordinal);
cudaError_t choose_device(int* ordinal, const void* properties);
cudaError_t pointer_attributes(void* attributes, const void* pointer);
cudaError_t create_texture(cudaTextureObject_t* texture, const void* resource,
                           const cudaTextureDesc* sampling, const void* view);
cudaError_t create_surface(cudaSurfaceObject_t* surface, const void* resource);
cudaError_t texture_resource(void* resource, cudaTextureObject_t texture);
cudaError_t texture_view(void* view, cudaTextureObject_t texture);
cudaError_t surface_resource(void* resource, cudaSurfaceObject_t surface);

inline cudaError_t runtime_version(int* version) {
  const cudaError_t error = WARPWISE_CURRENT(cudaRuntimeGetVersion)(version);
  if (error == cudaSuccess) *version = kVersion;
  return error;
}

template <Untyped current>
cudaError_t driver_entry_point(const char* name, void** function, unsigned long long flags,
                               cudaDriverEntryPointQueryResult* status) {
  return typed<decltype(cudaGetDriverEntryPointByVersion)>(current)(name, function, kVersion, flags,
                                                                    status);
}

/// Doubles have had one format on host and device since compute capability 1.3.
inline cudaError_t keep_double(double* /*value*/) { return cudaSuccess; }

// A device's number became a location.

inline cudaMemLocation location_of(int ordinal) {
  if (ordinal == cudaCpuDeviceId) return {cudaMemLocationTypeHost, 0};
  return {cudaMemLocationTypeDevice, ordinal};
}

inline cudaError_t advise(const void* pointer, size_t bytes, cudaMemoryAdvise advice, int ordinal) {
  return WARPWISE_CURRENT(cudaMemAdvise)(pointer, bytes, advice, location_of(ordinal));
}

template <Untyped current>
cudaError_t prefetch(const void* pointer, size_t bytes, int ordinal, cudaStream_t stream) {
  return typed<decltype(cudaMemPrefetchAsync)>(current)(pointer, bytes, location_of(ordinal), 0,
                                                        stream);
}

// Batches no longer say which copy failed. SIZE_MAX stands for none in particular.

template <Untyped current>
cudaError_t copy_batch(void** targets, void** sources, size_t* sizes, size_t count,
                       cudaMemcpyAttributes* attributes, size_t* starts, size_t attribute_count,
                       size_t* failed, cudaStream_t stream) {
  if (failed != nullptr) *failed = SIZE_MAX;
  return typed<decltype(cudaMemcpyBatchAsync)>(current)(targets, sources, sizes, count, attributes,
                                                        starts, attribute_count, stream);
}

template <Untyped current>
cudaError_t copy_3d_batch(size_t count, cudaMemcpy3DBatchOp* copies, size_t* failed,
                          unsigned long long flags, cudaStream_t stream) {
  if (failed != nullptr) *failed = SIZE_MAX;
  return typed<decltype(cudaMemcpy3DBatchAsync)>(current)(count, copies, flags, stream);
}

// The edges of graphs gained data.

template <Untyped current>
cudaError_t change_edges(cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                         size_t count) {
  return typed<decltype(cudaGraphAddDependencies)>(current)(graph, from, to, nullptr, count);
}

inline cudaError_t edges(cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to,
                         size_t* count) {
  return WARPWISE_CURRENT(cudaGraphGetEdges)(graph, from, to, nullptr, count);
}

template <Untyped current>
cudaError_t neighbours(cudaGraphNode_t node, cudaGraphNode_t* others, size_t* count) {
  return typed<decltype(cudaGraphNodeGetDependencies)>(current)(node, others, nullptr, count);
}

inline cudaError_t add_node(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                            size_t count, cudaGraphNodeParams* parameters) {
  return WARPWISE_CURRENT(cudaGraphAddNode)(node, graph, after, nullptr, count, parameters);
}

template <Untyped current>
cudaError_t capture_info(cudaStream_t stream, cudaStreamCaptureStatus* status,
                         unsigned long long* id, cudaGraph_t* graph, const cudaGraphNode_t** after,
                         size_t* count) {
  return typed<decltype(cudaStreamGetCaptureInfo)>(current)(stream, status, id, graph, after,
                                                            nullptr, count);
}

template <Untyped current>
cudaError_t capture_status(cudaStream_t stream, cudaStreamCaptureStatus* status,
                           unsigned long long* id) {
  return capture_info<current>(stream, status, id, nullptr, nullptr, nullptr);
}

template <Untyped current>
cudaError_t update_capture(cudaStream_t stream, cudaGraphNode_t* after, size_t count,
                           unsigned flags) {
  return typed<decltype(cudaStreamUpdateCaptureDependencies)>(current)(stream, after, nullptr,
                                                                       count, flags);
}

}  // namespace warpwise::cuda::twelve
