// CUDA arrays, plain and mipmapped.

#include <type_traits>

#include "cuda/front/properties.h"
#include "cuda/runtime/call.h"
#include "cuda/runtime/channels.h"

namespace warpwise::cuda {
namespace {

using device::ArrayShape;

bool within(const ArrayShape& shape, uint64_t width, uint64_t height, uint64_t depth) {
  return shape.width <= width && shape.height <= height && shape.depth <= depth;
}

/// Whether it is within what the device's properties promise for its kind.
bool is_advertised(const ArrayShape& shape) {
  const cudaDeviceProp p = properties_of(the_device().gpu());
  if (shape.cubemap) {
    const auto [side, layers] = p.maxTextureCubemapLayered;
    return within(shape, side, side, layers);
  }
  if (shape.layered) {
    const auto [width, height, layers] = p.maxTexture2DLayered;
    return within(shape, width, height, layers);
  }
  if (shape.depth != 0) {
    return within(shape, p.maxTexture3D[0], p.maxTexture3D[1], p.maxTexture3D[2]) ||
           within(shape, p.maxTexture3DAlt[0], p.maxTexture3DAlt[1], p.maxTexture3DAlt[2]);
  }
  if (shape.mipmapped) return within(shape, p.maxTexture2DMipmap[0], p.maxTexture2DMipmap[1], 0);
  if ((shape.flags & cudaArrayTextureGather) != 0) {
    return within(shape, p.maxTexture2DGather[0], p.maxTexture2DGather[1], 0);
  }
  return within(shape, shape.height == 0 ? p.maxTexture1D : p.maxTexture2D[0], p.maxTexture2D[1],
                0);
}

bool is_advertised_as_surface(const ArrayShape& shape) {
  // Layers and cubemaps have the same limits as textures do.
  if (shape.cubemap || shape.layered) return true;
  const cudaDeviceProp p = properties_of(the_device().gpu());
  if (shape.depth != 0)
    return within(shape, p.maxSurface3D[0], p.maxSurface3D[1], p.maxSurface3D[2]);
  return within(shape, shape.height == 0 ? p.maxSurface1D : p.maxSurface2D[0], p.maxSurface2D[1],
                0);
}

/// For the questions about a kind of array that cannot be allocated.
template <typename Handle>
cudaError_t refuse_array(const char* name, Handle array, const char* why) {
  return call(name, [&] {
    the_device().array(array_id(array), std::is_same_v<Handle, cudaMipmappedArray_t>);
    refuse(Status::kInvalidValue, "the array {}", why);
  });
}

template <typename Handle>
void allocate_array(Handle* array, const cudaChannelFormatDesc* channels, cudaExtent extent,
                    unsigned flags, std::optional<unsigned> levels = {}) {
  at(array) = nullptr;
  if ((flags & (cudaArraySparse | cudaArrayDeferredMapping)) != 0) {
    refuse(Status::kNotSupported, "sparse arrays, and arrays that are mapped later");
  }
  check_flags(flags, cudaArrayLayered | cudaArraySurfaceLoadStore | cudaArrayCubemap |
                         cudaArrayTextureGather | cudaArrayColorAttachment);
  if ((flags & cudaArrayTextureGather) != 0 && (extent.height == 0 || extent.depth != 0)) {
    refuse(Status::kInvalidValue, "cudaArrayTextureGather is only for arrays of two dimensions");
  }
  const ArrayShape shape{.format = format_of(at(channels)),
                         .width = extent.width,
                         .height = extent.height,
                         .depth = extent.depth,
                         .layered = (flags & cudaArrayLayered) != 0,
                         .cubemap = (flags & cudaArrayCubemap) != 0,
                         .mipmapped = levels.has_value(),
                         .levels = levels.value_or(1),
                         .flags = flags};
  const bool surface = (flags & cudaArraySurfaceLoadStore) != 0;
  if (!is_advertised(shape) || (surface && !is_advertised_as_surface(shape))) {
    refuse(Status::kInvalidValue,
           "an array of {} by {} by {} is beyond the limits in the device's properties",
           extent.width, extent.height, extent.depth);
  }
  *array = as_pointer<Handle>(the_device().create_array(shape));
}

}  // namespace
}  // namespace warpwise::cuda

using namespace warpwise::cuda;

cudaError_t cudaMallocArray(cudaArray_t* array, const cudaChannelFormatDesc* channels, size_t width,
                            size_t height, unsigned flags) {
  return call(__func__, [&] { allocate_array(array, channels, {width, height, 0}, flags); });
}

cudaError_t cudaMalloc3DArray(cudaArray_t* array, const cudaChannelFormatDesc* channels,
                              cudaExtent extent, unsigned flags) {
  return call(__func__, [&] { allocate_array(array, channels, extent, flags); });
}

cudaError_t cudaMallocMipmappedArray(cudaMipmappedArray_t* array,
                                     const cudaChannelFormatDesc* channels, cudaExtent extent,
                                     unsigned levels, unsigned flags) {
  return call(__func__, [&] { allocate_array(array, channels, extent, flags, levels); });
}

cudaError_t cudaFreeArray(cudaArray_t array) {
  return call(__func__, [&] {
    if (array != nullptr) the_device().free_array(array_id(array));
  });
}

cudaError_t cudaFreeMipmappedArray(cudaMipmappedArray_t array) {
  return call(__func__, [&] {
    if (array != nullptr) the_device().free_array(array_id(array), true);
  });
}

cudaError_t cudaGetMipmappedArrayLevel(cudaArray_t* array, cudaMipmappedArray_const_t mipmap,
                                       unsigned level) {
  return call(__func__, [&] {
    const auto levels = the_device().array(array_id(mipmap), true).levels;
    check_range("the level", level, 0, std::ssize(levels) - 1);
    at(array) = as_pointer<cudaArray_t>(levels[level]);
  });
}

cudaError_t cudaArrayGetInfo(cudaChannelFormatDesc* channels, cudaExtent* extent, unsigned* flags,
                             cudaArray_t array) {
  return call(__func__, [&] {
    const ArrayShape shape = the_device().array(array_id(array)).shape;
    if (channels != nullptr) *channels = channels_of(shape.format);
    if (extent != nullptr) *extent = {shape.width, shape.height, shape.depth};
    if (flags != nullptr) *flags = shape.flags;
  });
}

cudaError_t cudaGetChannelDesc(cudaChannelFormatDesc* channels, cudaArray_const_t array) {
  return call(__func__, [&] {
    at(channels) = channels_of(the_device().array(array_id(array)).shape.format);
  });
}

cudaError_t cudaArrayGetPlane(cudaArray_t* /*plane*/, cudaArray_t array, unsigned /*index*/) {
  return refuse_array(__func__, array, "has no planes");
}

cudaError_t cudaArrayGetSparseProperties(cudaArraySparseProperties*, cudaArray_t array) {
  return refuse_array(__func__, array, "is not sparse");
}

cudaError_t cudaMipmappedArrayGetSparseProperties(cudaArraySparseProperties*,
                                                  cudaMipmappedArray_t array) {
  return refuse_array(__func__, array, "is not sparse");
}

cudaError_t cudaArrayGetMemoryRequirements(cudaArrayMemoryRequirements*, cudaArray_t array,
                                           int /*ordinal*/) {
  return refuse_array(__func__, array, "was not made with cudaArrayDeferredMapping");
}

cudaError_t cudaMipmappedArrayGetMemoryRequirements(cudaArrayMemoryRequirements*,
                                                    cudaMipmappedArray_t array, int /*ordinal*/) {
  return refuse_array(__func__, array, "was not made with cudaArrayDeferredMapping");
}
