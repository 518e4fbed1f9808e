// Texture objects and surface objects.

#include <algorithm>
#include <bit>
#include <cstring>

#include "cuda/front/properties.h"
#include "cuda/runtime/call.h"
#include "cuda/runtime/channels.h"

namespace warpwise::cuda {
namespace {

using device::ObjectKind;
using device::TextureSource;
using Layout = exec::Image::Layout;

TextureSource pitched_source(const cudaResourceDesc& resource) {
  const auto& [pointer, channels, width, height, pitch] = resource.res.pitch2D;
  const cudaDeviceProp properties = properties_of(the_device().gpu());
  const auto [most_width, most_height, most_pitch] = properties.maxTexture2DLinear;
  check_range("the texture's width", static_cast<int64_t>(width), 1, most_width);
  check_range("the texture's height", static_cast<int64_t>(height), 1, most_height);
  check_range("the texture's pitch", static_cast<int64_t>(pitch), 1, most_pitch);
  return {Layout::kPitched, format_of(channels), number(pointer), pitch, width, height};
}

TextureSource source_of(const cudaResourceDesc& resource) {
  const auto& of = resource.res;
  switch (resource.resType) {
    case cudaResourceTypeArray:
      return {.layout = Layout::kArray, .array = array_id(of.array.array)};
    case cudaResourceTypeMipmappedArray:
      return {.layout = Layout::kArray, .array = array_id(of.mipmap.mipmap), .mipmapped = true};
    case cudaResourceTypeLinear:
      return {Layout::kLinear, format_of(of.linear.desc), number(of.linear.devPtr),
              of.linear.sizeInBytes};
    case cudaResourceTypePitch2D: return pitched_source(resource);
  }
  refuse(Status::kInvalidValue, "{} is not a cudaResourceType", static_cast<int>(resource.resType));
}

cudaResourceDesc resource_of(const TextureSource& source) {
  cudaResourceDesc resource;
  std::memset(&resource, 0, sizeof resource);
  if (source.layout == Layout::kLinear) {
    resource.resType = cudaResourceTypeLinear;
    resource.res.linear = {as_pointer(source.address), channels_of(source.format),
                           source.row_bytes};
  } else if (source.layout == Layout::kPitched) {
    resource.resType = cudaResourceTypePitch2D;
    resource.res.pitch2D = {as_pointer(source.address), channels_of(source.format), source.width,
                            source.height, source.row_bytes};
  } else if (source.mipmapped) {
    resource.resType = cudaResourceTypeMipmappedArray;
    resource.res.mipmap = {as_pointer<cudaMipmappedArray_t>(source.array)};
  } else {
    resource.resType = cudaResourceTypeArray;
    resource.res.array = {as_pointer<cudaArray_t>(source.array)};
  }
  return resource;
}

exec::Sampler sampler_of(const cudaTextureDesc& texture) {
  check_range("the filter mode", texture.filterMode, 0, cudaFilterModeLinear);
  check_range("the read mode", texture.readMode, 0, cudaReadModeNormalizedFloat);
  exec::Sampler sampler{.filters = texture.filterMode == cudaFilterModeLinear,
                        .normalized_coordinates = texture.normalizedCoords != 0,
                        .normalized_values = texture.readMode == cudaReadModeNormalizedFloat,
                        .srgb = texture.sRGB != 0,
                        .seamless = texture.seamlessCubemap != 0,
                        .filters_levels = texture.mipmapFilterMode == cudaFilterModeLinear,
                        .full_trilinear = texture.disableTrilinearOptimization != 0,
                        .border = std::bit_cast<std::array<uint32_t, 4>>(texture.borderColor),
                        .max_anisotropy = texture.maxAnisotropy,
                        .level_bias = texture.mipmapLevelBias,
                        .min_level = texture.minMipmapLevelClamp,
                        .max_level = texture.maxMipmapLevelClamp};
  for (size_t axis = 0; axis < sampler.address_modes.size(); ++axis) {
    check_range("an address mode", texture.addressMode[axis], 0, cudaAddressModeBorder);
    sampler.address_modes[axis] = static_cast<exec::AddressMode>(texture.addressMode[axis]);
  }
  return sampler;
}

cudaTextureDesc description_of(const exec::Sampler& sampler) {
  cudaTextureDesc texture{};
  std::ranges::transform(sampler.address_modes, texture.addressMode, [](exec::AddressMode mode) {
    return static_cast<cudaTextureAddressMode>(mode);
  });
  texture.filterMode = sampler.filters ? cudaFilterModeLinear : cudaFilterModePoint;
  texture.readMode =
      sampler.normalized_values ? cudaReadModeNormalizedFloat : cudaReadModeElementType;
  texture.sRGB = sampler.srgb;
  std::memcpy(texture.borderColor, sampler.border.data(), sizeof texture.borderColor);
  texture.normalizedCoords = sampler.normalized_coordinates;
  texture.maxAnisotropy = sampler.max_anisotropy;
  texture.mipmapFilterMode = sampler.filters_levels ? cudaFilterModeLinear : cudaFilterModePoint;
  texture.mipmapLevelBias = sampler.level_bias;
  texture.minMipmapLevelClamp = sampler.min_level;
  texture.maxMipmapLevelClamp = sampler.max_level;
  texture.disableTrilinearOptimization = sampler.full_trilinear;
  texture.seamlessCubemap = sampler.seamless;
  return texture;
}

cudaResourceViewDesc view_of(const TextureSource& source) {
  if (!source.view) refuse(Status::kInvalidValue, "the texture was made without a view");
  const device::ArrayView& view = *source.view;
  const device::ArrayShape shape = the_device().array(source.array, source.mipmapped).shape;
  return {view_format_of(view.format),
          shape.width,
          shape.height,
          shape.depth,
          view.first_level,
          view.last_level,
          view.first_layer,
          view.last_layer,
          {}};
}

cudaError_t destroy_object(const char* name, uint64_t handle, ObjectKind kind) {
  return call(name, [&] {
    if (handle != 0) the_device().destroy_texture(handle, kind);
  });
}

}  // namespace
}  // namespace warpwise::cuda

using namespace warpwise::cuda;

cudaError_t cudaCreateTextureObject(cudaTextureObject_t* object, const cudaResourceDesc* resource,
                                    const cudaTextureDesc* texture,
                                    const cudaResourceViewDesc* view) {
  return call(__func__, [&] {
    cudaTextureObject_t& handle = at(object);
    TextureSource source = source_of(at(resource));
    source.sampler = sampler_of(at(texture));
    if (view != nullptr) {
      source.view = {format_of(view->format), view->firstMipmapLevel, view->lastMipmapLevel,
                     view->firstLayer, view->lastLayer};
    }
    handle = the_device().create_texture(source);
  });
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t* object, const cudaResourceDesc* resource) {
  return call(__func__, [&] {
    cudaSurfaceObject_t& handle = at(object);
    handle = the_device().create_texture(source_of(at(resource)), ObjectKind::kSurface);
  });
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t object) {
  return destroy_object(__func__, object, ObjectKind::kTexture);
}

cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t object) {
  return destroy_object(__func__, object, ObjectKind::kSurface);
}

cudaError_t cudaGetTextureObjectResourceDesc(cudaResourceDesc* resource,
                                             cudaTextureObject_t object) {
  return call(__func__, [&] { at(resource) = resource_of(the_device().texture_source(object)); });
}

cudaError_t cudaGetTextureObjectTextureDesc(cudaTextureDesc* texture, cudaTextureObject_t object) {
  return call(__func__,
              [&] { at(texture) = description_of(the_device().texture_source(object).sampler); });
}

cudaError_t cudaGetTextureObjectResourceViewDesc(cudaResourceViewDesc* view,
                                                 cudaTextureObject_t object) {
  return call(__func__, [&] { at(view) = view_of(the_device().texture_source(object)); });
}

cudaError_t cudaGetSurfaceObjectResourceDesc(cudaResourceDesc* resource,
                                             cudaSurfaceObject_t object) {
  return call(__func__, [&] {
    at(resource) = resource_of(the_device().texture_source(object, ObjectKind::kSurface));
  });
}

cudaError_t cudaDeviceGetTexture1DLinearMaxWidth(size_t* texels,
                                                 const cudaChannelFormatDesc* channels,
                                                 int ordinal) {
  return call(__func__, [&] {
    check_device(ordinal);
    format_of(at(channels));
    at(texels) = warpwise::device::max_linear_texels(the_device().gpu());
  });
}
