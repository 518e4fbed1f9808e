// Texture objects and surface objects. Views are the same as the runtime's.

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "cuda/driver/context.h"
#include "cuda/driver/formats.h"

namespace warpwise::cuda {
namespace {

/// The driver's flags, and the runtime's members that say the same.
constexpr auto kTextureFlags = std::to_array<std::pair<unsigned, int cudaTextureDesc::*>>({
    {CU_TRSF_NORMALIZED_COORDINATES, &cudaTextureDesc::normalizedCoords},
    {CU_TRSF_SRGB, &cudaTextureDesc::sRGB},
    {CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION, &cudaTextureDesc::disableTrilinearOptimization},
    {CU_TRSF_SEAMLESS_CUBEMAP, &cudaTextureDesc::seamlessCubemap},
});

cudaResourceDesc runtime_resource(const CUDA_RESOURCE_DESC& resource) {
  check_flags(resource.flags, 0);
  check_range("the resource's type", resource.resType, 0, CU_RESOURCE_TYPE_PITCH2D);
  cudaResourceDesc converted{same_as<cudaResourceType>(resource.resType)};
  if (resource.resType == CU_RESOURCE_TYPE_LINEAR) {
    const auto [address, format, channels, bytes] = resource.res.linear;
    converted.res.linear = {as_pointer(address), channels_for({format, channels}), bytes};
  } else if (resource.resType == CU_RESOURCE_TYPE_PITCH2D) {
    const auto [address, format, channels, width, height, pitch] = resource.res.pitch2D;
    converted.res.pitch2D = {as_pointer(address), channels_for({format, channels}), width, height,
                             pitch};
  } else if (resource.resType == CU_RESOURCE_TYPE_ARRAY) {
    converted.res.array = {same_as<cudaArray_t>(resource.res.array.hArray)};
  } else {
    converted.res.mipmap = {same_as<cudaMipmappedArray_t>(resource.res.mipmap.hMipmappedArray)};
  }
  return converted;
}

CUDA_RESOURCE_DESC driver_resource(const cudaResourceDesc& resource) {
  CUDA_RESOURCE_DESC converted;
  std::memset(&converted, 0, sizeof converted);
  converted.resType = same_as<CUresourcetype>(resource.resType);
  if (resource.resType == cudaResourceTypeLinear) {
    const auto& [pointer, description, bytes] = resource.res.linear;
    const auto [format, channels] = format_for(description);
    converted.res.linear = {number(pointer), format, channels, bytes};
  } else if (resource.resType == cudaResourceTypePitch2D) {
    const auto& [pointer, description, width, height, pitch] = resource.res.pitch2D;
    const auto [format, channels] = format_for(description);
    converted.res.pitch2D = {number(pointer), format, channels, width, height, pitch};
  } else if (resource.resType == cudaResourceTypeArray) {
    converted.res.array = {same_as<CUarray>(resource.res.array.array)};
  } else {
    converted.res.mipmap = {same_as<CUmipmappedArray>(resource.res.mipmap.mipmap)};
  }
  return converted;
}

/// What a texture reads. Only arrays have an extent and flags.
struct Texels {
  cudaChannelFormatDesc channels{};
  cudaExtent extent{};
  unsigned flags = 0;
};

Texels texels_of(const cudaResourceDesc& resource) {
  if (resource.resType == cudaResourceTypeLinear) return {resource.res.linear.desc};
  if (resource.resType == cudaResourceTypePitch2D) return {resource.res.pitch2D.desc};
  cudaArray_t array = resource.res.array.array;
  if (resource.resType == cudaResourceTypeMipmappedArray) {
    runtime(cudaGetMipmappedArrayLevel, &array, resource.res.mipmap.mipmap, 0U);
  }
  Texels texels;
  runtime(cudaArrayGetInfo, &texels.channels, &texels.extent, &texels.flags, array);
  return texels;
}

/// Whether the texels are integers that can be read as floats from 0 to 1.
bool can_normalise(const Texels& texels, const CUDA_RESOURCE_VIEW_DESC* view) {
  if (view != nullptr && view->format != CU_RES_VIEW_FORMAT_NONE) {
    return view->format <= CU_RES_VIEW_FORMAT_SINT_4X16;
  }
  return texels.channels.f != cudaChannelFormatKindFloat && texels.channels.x <= 16;
}

void check_texture_flags(unsigned flags, CUresourcetype type, const Texels& texels) {
  unsigned known = CU_TRSF_READ_AS_INTEGER;
  for (const auto& [flag, member] : kTextureFlags) known |= flag;
  check_flags(flags, known);
  if (type == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY && (flags & CU_TRSF_NORMALIZED_COORDINATES) == 0) {
    refuse(Status::kInvalidValue, "a mipmapped array needs CU_TRSF_NORMALIZED_COORDINATES");
  }
  if ((flags & CU_TRSF_SEAMLESS_CUBEMAP) != 0 && (texels.flags & CUDA_ARRAY3D_CUBEMAP) == 0) {
    refuse(Status::kInvalidValue, "CU_TRSF_SEAMLESS_CUBEMAP is only for cubemaps");
  }
}

/// A block-compressed view has another size, and the runtime refuses it by name.
void check_view_size(const CUDA_RESOURCE_VIEW_DESC& view, cudaExtent array) {
  if (view.format > CU_RES_VIEW_FORMAT_FLOAT_4X32) return;
  if (view.width != array.width || view.height != array.height || view.depth != array.depth) {
    refuse(Status::kInvalidValue, "a view needs an array of its own size, {} by {} by {}",
           view.width, view.height, view.depth);
  }
}

/// Copies the members that both descriptions have.
template <typename To, typename From>
To same_sampling(const From& from) {
  To to{};
  std::memcpy(to.addressMode, from.addressMode, sizeof to.addressMode);
  std::ranges::copy(from.borderColor, to.borderColor);
  to.filterMode = same_as<decltype(to.filterMode)>(from.filterMode);
  to.mipmapFilterMode = same_as<decltype(to.filterMode)>(from.mipmapFilterMode);
  to.maxAnisotropy = from.maxAnisotropy;
  to.mipmapLevelBias = from.mipmapLevelBias;
  to.minMipmapLevelClamp = from.minMipmapLevelClamp;
  to.maxMipmapLevelClamp = from.maxMipmapLevelClamp;
  return to;
}

cudaTextureDesc runtime_sampling(const CUDA_TEXTURE_DESC& texture, bool normalisable) {
  auto converted = same_sampling<cudaTextureDesc>(texture);
  for (const auto& [flag, member] : kTextureFlags) converted.*member = (texture.flags & flag) != 0;
  if (normalisable && (texture.flags & CU_TRSF_READ_AS_INTEGER) == 0) {
    converted.readMode = cudaReadModeNormalizedFloat;
  }
  return converted;
}

CUDA_TEXTURE_DESC driver_sampling(const cudaTextureDesc& texture, bool normalisable) {
  auto converted = same_sampling<CUDA_TEXTURE_DESC>(texture);
  for (const auto& [flag, member] : kTextureFlags)
    converted.flags |= texture.*member != 0 ? flag : 0;
  if (normalisable && texture.readMode == cudaReadModeElementType) {
    converted.flags |= CU_TRSF_READ_AS_INTEGER;
  }
  return converted;
}

cudaResourceDesc resource_from(cudaError_t (*get)(cudaResourceDesc*, unsigned long long),
                               uint64_t object) {
  cudaResourceDesc resource{};
  runtime(get, &resource, object);
  return resource;
}

}  // namespace
}  // namespace warpwise::cuda

using namespace warpwise::cuda;

CUresult cuTexObjectCreate(CUtexObject* object, const CUDA_RESOURCE_DESC* resource,
                           const CUDA_TEXTURE_DESC* texture, const CUDA_RESOURCE_VIEW_DESC* view) {
  return context_call(__func__, [&] {
    const cudaResourceDesc source = runtime_resource(at(resource));
    const Texels texels = texels_of(source);
    check_texture_flags(at(texture).flags, resource->resType, texels);
    if (view != nullptr) check_view_size(*view, texels.extent);
    const cudaTextureDesc sampling = runtime_sampling(*texture, can_normalise(texels, view));
    runtime(cudaCreateTextureObject, object, &source, &sampling, view);
    own(Resource::kTexture, *object);
  });
}

CUresult cuSurfObjectCreate(CUsurfObject* object, const CUDA_RESOURCE_DESC* resource) {
  return context_call(__func__, [&] {
    const cudaResourceDesc source = runtime_resource(at(resource));
    runtime(cudaCreateSurfaceObject, object, &source);
    own(Resource::kSurface, *object);
  });
}

CUresult cuTexObjectDestroy(CUtexObject object) {
  return context_call(__func__, [&] {
    runtime(cudaDestroyTextureObject, object);
    disown(Resource::kTexture, object);
  });
}

CUresult cuSurfObjectDestroy(CUsurfObject object) {
  return context_call(__func__, [&] {
    runtime(cudaDestroySurfaceObject, object);
    disown(Resource::kSurface, object);
  });
}

CUresult cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC* resource, CUtexObject object) {
  return context_call(__func__, [&] {
    at(resource) = driver_resource(resource_from(cudaGetTextureObjectResourceDesc, object));
  });
}

CUresult cuSurfObjectGetResourceDesc(CUDA_RESOURCE_DESC* resource, CUsurfObject object) {
  return context_call(__func__, [&] {
    at(resource) = driver_resource(resource_from(cudaGetSurfaceObjectResourceDesc, object));
  });
}

CUresult cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC* texture, CUtexObject object) {
  return context_call(__func__, [&] {
    cudaTextureDesc sampling{};
    runtime(cudaGetTextureObjectTextureDesc, &sampling, object);
    const cudaResourceDesc source = resource_from(cudaGetTextureObjectResourceDesc, object);
    at(texture) = driver_sampling(sampling, can_normalise(texels_of(source), nullptr));
  });
}

CUresult cuTexObjectGetResourceViewDesc(CUDA_RESOURCE_VIEW_DESC* view, CUtexObject object) {
  return relay(__func__, cudaGetTextureObjectResourceViewDesc, view, object);
}
