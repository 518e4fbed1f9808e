// Converts the structures whose layout differs between CUDA 12 and 13.

#include <array>
#include <cstring>
#include <optional>

#include "cuda/runtime12/adapters.h"

namespace warpwise::cuda::twelve {
namespace {

/// A run of members that CUDA 12's cudaDeviceProp shares with the current one, and the member that
/// followed it there, which now is only an attribute.
struct Run {
  size_t start;
  size_t bytes;
  size_t alignment;
  std::optional<cudaDeviceAttr> removed_after;
};

#define WARPWISE_RUN(first, last)                                     \
  offsetof(cudaDeviceProp, first),                                    \
      offsetof(cudaDeviceProp, last) + sizeof(cudaDeviceProp::last) - \
          offsetof(cudaDeviceProp, first),                            \
      alignof(decltype(cudaDeviceProp::first))

// The attribute for cooperativeMultiDeviceLaunch went too, and that launch is not provided.
constexpr auto kAlwaysZero = cudaDevAttrMax;
constexpr size_t kPropertyBytes = 1032;
constexpr std::array kRuns = {
    Run{WARPWISE_RUN(name, maxGridSize), cudaDevAttrClockRate},
    Run{WARPWISE_RUN(totalConstMem, texturePitchAlignment), cudaDevAttrGpuOverlap},
    Run{WARPWISE_RUN(multiProcessorCount, multiProcessorCount), cudaDevAttrKernelExecTimeout},
    Run{WARPWISE_RUN(integrated, canMapHostMemory), cudaDevAttrComputeMode},
    Run{WARPWISE_RUN(maxTexture1D, maxTexture1DMipmap), cudaDevAttrMaxTexture1DLinearWidth},
    Run{WARPWISE_RUN(maxTexture2D, maxSurfaceCubemapLayered)},
    Run{WARPWISE_RUN(surfaceAlignment, unifiedAddressing), cudaDevAttrMemoryClockRate},
    Run{WARPWISE_RUN(memoryBusWidth, localL1CacheSupported)},
    Run{WARPWISE_RUN(sharedMemPerMultiprocessor, hostNativeAtomicSupported),
        cudaDevAttrSingleToDoublePrecisionPerfRatio},
    Run{WARPWISE_RUN(pageableMemoryAccess, cooperativeLaunch), kAlwaysZero},
    Run{WARPWISE_RUN(sharedMemPerBlockOptin, unifiedFunctionPointers)},
};

/// Calls `visit` with each run and its offset in CUDA 12's structure.
template <typename Visit>
void for_each_run(Visit visit) {
  size_t offset = 0;
  for (const Run& run : kRuns) {
    offset = (offset + run.alignment - 1) / run.alignment * run.alignment;
    visit(run, offset);
    offset += run.bytes + (run.removed_after ? sizeof(int) : 0);
  }
}

/// A structure that CUDA 13 only made longer, and that had `kOldBytes`.
template <typename Current, size_t kOldBytes>
class Lengthened {
 public:
  /// Null stays null, for the current runtime to judge.
  const Current* read(const void* old) {
    if (old == nullptr) return nullptr;
    std::memcpy(&current_, old, kOldBytes);
    return &current_;
  }

  /// Has `get` fill in the current structure, and passes on the old part.
  template <typename Get>
  cudaError_t write(void* old, Get get) {
    const cudaError_t error = get(old != nullptr ? &current_ : nullptr);
    if (error == cudaSuccess && old != nullptr) std::memcpy(old, &current_, kOldBytes);
    return error;
  }

 private:
  Current current_{};
};

using Resource = Lengthened<cudaResourceDesc, offsetof(cudaResourceDesc, res) +
                                                  sizeof(cudaResourceDesc::res.pitch2D)>;
using View = Lengthened<cudaResourceViewDesc, offsetof(cudaResourceViewDesc, reserved)>;
using Pointer = Lengthened<cudaPointerAttributes, offsetof(cudaPointerAttributes, reserved)>;

}  // namespace

cudaError_t device_properties(void* properties, int ordinal) {
  cudaDeviceProp current{};
  const cudaError_t error = WARPWISE_CURRENT(cudaGetDeviceProperties)(
      properties != nullptr ? &current : nullptr, ordinal);
  if (error != cudaSuccess || properties == nullptr) return error;

  auto* const old = static_cast<char*>(std::memset(properties, 0, kPropertyBytes));
  for_each_run([&](const Run& run, size_t offset) {
    std::memcpy(old + offset, reinterpret_cast<const char*>(&current) + run.start, run.bytes);
    if (!run.removed_after || run.removed_after == kAlwaysZero) return;
    WARPWISE_CURRENT(cudaDeviceGetAttribute)
    (reinterpret_cast<int*>(old + offset + run.bytes), *run.removed_after, ordinal);
  });
  return cudaSuccess;
}

cudaError_t choose_device(int* ordinal, const void* properties) {
  if (properties == nullptr) return WARPWISE_CURRENT(cudaChooseDevice)(ordinal, nullptr);
  cudaDeviceProp current{};
  for_each_run([&](const Run& run, size_t offset) {
    std::memcpy(reinterpret_cast<char*>(&current) + run.start,
                static_cast<const char*>(properties) + offset, run.bytes);
  });
  return WARPWISE_CURRENT(cudaChooseDevice)(ordinal, &current);
}

cudaError_t pointer_attributes(void* attributes, const void* pointer) {
  return Pointer().write(attributes, [&](cudaPointerAttributes* current) {
    return WARPWISE_CURRENT(cudaPointerGetAttributes)(current, pointer);
  });
}

cudaError_t create_texture(cudaTextureObject_t* texture, const void* resource,
                           const cudaTextureDesc* sampling, const void* view) {
  return WARPWISE_CURRENT(cudaCreateTextureObject)(texture, Resource().read(resource), sampling,
                                                   View().read(view));
}

cudaError_t create_surface(cudaSurfaceObject_t* surface, const void* resource) {
  return WARPWISE_CURRENT(cudaCreateSurfaceObject)(surface, Resource().read(resource));
}

cudaError_t texture_resource(void* resource, cudaTextureObject_t texture) {
  return Resource().write(resource, [&](cudaResourceDesc* current) {
    return WARPWISE_CURRENT(cudaGetTextureObjectResourceDesc)(current, texture);
  });
}

cudaError_t texture_view(void* view, cudaTextureObject_t texture) {
  return View().write(view, [&](cudaResourceViewDesc* current) {
    return WARPWISE_CURRENT(cudaGetTextureObjectResourceViewDesc)(current, texture);
  });
}

cudaError_t surface_resource(void* resource, cudaSurfaceObject_t surface) {
  return Resource().write(resource, [&](cudaResourceDesc* current) {
    return WARPWISE_CURRENT(cudaGetSurfaceObjectResourceDesc)(current, surface);
  });
}

}  // namespace warpwise::cuda::twelve
