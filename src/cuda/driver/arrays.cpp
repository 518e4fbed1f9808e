// CUDA arrays, plain and mipmapped. Their flags have the same numbers as the runtime's.

#include <algorithm>
#include <array>

#include "cuda/driver/context.h"
#include "cuda/driver/formats.h"

namespace warpwise::cuda {
namespace {

struct ChannelType {
  CUarray_format format;
  cudaChannelFormatKind kind;
  int bits;
};

constexpr auto kChannelTypes = std::to_array<ChannelType>({
    {CU_AD_FORMAT_UNSIGNED_INT8, cudaChannelFormatKindUnsigned, 8},
    {CU_AD_FORMAT_UNSIGNED_INT16, cudaChannelFormatKindUnsigned, 16},
    {CU_AD_FORMAT_UNSIGNED_INT32, cudaChannelFormatKindUnsigned, 32},
    {CU_AD_FORMAT_SIGNED_INT8, cudaChannelFormatKindSigned, 8},
    {CU_AD_FORMAT_SIGNED_INT16, cudaChannelFormatKindSigned, 16},
    {CU_AD_FORMAT_SIGNED_INT32, cudaChannelFormatKindSigned, 32},
    {CU_AD_FORMAT_HALF, cudaChannelFormatKindFloat, 16},
    {CU_AD_FORMAT_FLOAT, cudaChannelFormatKindFloat, 32},
});

cudaExtent extent_in(const CUDA_ARRAY3D_DESCRIPTOR& shape) {
  return {shape.Width, shape.Height, shape.Depth};
}

void create_array(CUarray* array, const CUDA_ARRAY3D_DESCRIPTOR& shape) {
  const cudaChannelFormatDesc channels = channels_for({shape.Format, shape.NumChannels});
  runtime(cudaMalloc3DArray, array, &channels, extent_in(shape), shape.Flags);
  own(Resource::kArray, number(*array));
}

CUDA_ARRAY3D_DESCRIPTOR shape_of(CUarray array) {
  cudaChannelFormatDesc channels{};
  cudaExtent extent{};
  unsigned flags = 0;
  runtime(cudaArrayGetInfo, &channels, &extent, &flags, array);
  const ArrayFormat texel = format_for(channels);
  return {extent.width, extent.height, extent.depth, texel.format, texel.channels, flags};
}

void check_not_null(const void* array) {
  if (array == nullptr) refuse(Status::kInvalidHandle, "the array is a null pointer");
}

}  // namespace

cudaChannelFormatDesc channels_for(ArrayFormat texel) {
  const auto* const type = std::ranges::find(kChannelTypes, texel.format, &ChannelType::format);
  if (type == kChannelTypes.end()) {
    check_range("the format", texel.format, CU_AD_FORMAT_UNORM_INT_101010_2,
                CU_AD_FORMAT_SNORM_INT16X4);
    refuse(Status::kNotSupported, "channels that are not plain signed, unsigned or float");
  }
  check_range("the number of channels", texel.channels, 1, 4);
  const auto bits = [&](unsigned channel) { return channel < texel.channels ? type->bits : 0; };
  return {bits(0), bits(1), bits(2), bits(3), type->kind};
}

ArrayFormat format_for(const cudaChannelFormatDesc& channels) {
  const auto [x, y, z, w, kind] = channels;
  const auto* const type = std::ranges::find_if(kChannelTypes, [&](const ChannelType& known) {
    return known.kind == channels.f && known.bits == channels.x;
  });
  if (type == kChannelTypes.end()) {
    refuse(Status::kNotSupported, "channels that are not plain signed, unsigned or float");
  }
  return {type->format, static_cast<unsigned>((x + y + z + w) / x)};
}

size_t texel_bytes_of(cudaArray_t array) {
  cudaChannelFormatDesc channels{};
  runtime(cudaGetChannelDesc, &channels, array);
  return (channels.x + channels.y + channels.z + channels.w) / 8;
}

}  // namespace warpwise::cuda

using namespace warpwise::cuda;

CUresult cuArrayCreate(CUarray* array, const CUDA_ARRAY_DESCRIPTOR* shape) {
  return context_call(__func__, [&] {
    const auto [width, height, format, channels] = at(shape);
    create_array(array, {width, height, 0, format, channels, 0});
  });
}

CUresult cuArray3DCreate(CUarray* array, const CUDA_ARRAY3D_DESCRIPTOR* shape) {
  return context_call(__func__, [&] { create_array(array, at(shape)); });
}

CUresult cuArrayGetDescriptor(CUDA_ARRAY_DESCRIPTOR* shape, CUarray array) {
  return context_call(__func__, [&] {
    const CUDA_ARRAY3D_DESCRIPTOR whole = shape_of(array);
    if (whole.Depth != 0) {
      refuse(Status::kInvalidValue, "the array has a depth: use cuArray3DGetDescriptor");
    }
    at(shape) = {whole.Width, whole.Height, whole.Format, whole.NumChannels};
  });
}

CUresult cuArray3DGetDescriptor(CUDA_ARRAY3D_DESCRIPTOR* shape, CUarray array) {
  return context_call(__func__, [&] { at(shape) = shape_of(array); });
}

CUresult cuArrayDestroy(CUarray array) {
  return initialised_call(__func__, [&] {
    check_not_null(array);
    runtime(cudaFreeArray, array);
    disown(Resource::kArray, number(array));
  });
}

CUresult cuMipmappedArrayCreate(CUmipmappedArray* array, const CUDA_ARRAY3D_DESCRIPTOR* shape,
                                unsigned levels) {
  return context_call(__func__, [&] {
    const cudaChannelFormatDesc channels = channels_for({at(shape).Format, at(shape).NumChannels});
    runtime(cudaMallocMipmappedArray, array, &channels, extent_in(*shape), levels, shape->Flags);
    own(Resource::kMipmappedArray, number(*array));
  });
}

CUresult cuMipmappedArrayGetLevel(CUarray* array, CUmipmappedArray mipmap, unsigned level) {
  return relay(__func__, cudaGetMipmappedArrayLevel, array, mipmap, level);
}

CUresult cuMipmappedArrayDestroy(CUmipmappedArray array) {
  return initialised_call(__func__, [&] {
    check_not_null(array);
    runtime(cudaFreeMipmappedArray, array);
    disown(Resource::kMipmappedArray, number(array));
  });
}

CUresult cuDeviceGetTexture1DLinearMaxWidth(size_t* texels, CUarray_format format,
                                            unsigned channel_count, CUdevice device) {
  return initialised_call(__func__, [&] {
    const cudaChannelFormatDesc channels = channels_for({format, channel_count});
    runtime(cudaDeviceGetTexture1DLinearMaxWidth, texels, &channels, device);
  });
}
