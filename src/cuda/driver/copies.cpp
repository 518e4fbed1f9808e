#include "cuda/driver/copies.h"

#include "cuda/driver/context.h"
#include "cuda/driver/formats.h"

namespace warpwise::cuda {
namespace {

/// One end of a copy, with the members of CUDA_MEMCPY3D.
struct End {
  CUmemorytype type;
  const void* host;
  CUdeviceptr address;
  CUarray array;
  cudaPos position;
  size_t pitch;
  size_t rows;
};

/// Divides `bytes` by the size of the array's texels.
size_t in_texels(size_t bytes, cudaArray_t array) {
  const size_t texel_bytes = texel_bytes_of(array);
  if (bytes % texel_bytes != 0) {
    refuse(Status::kInvalidValue, "{} bytes are not a whole number of texels of {}", bytes,
           texel_bytes);
  }
  return bytes / texel_bytes;
}

/// A pitch or a count of rows. If the program gives 0, it is the least that holds the copy.
size_t stride_for(const char* what, size_t given, size_t start, size_t count) {
  if (given == 0) return start + count;
  if (start > given || count > given - start) {
    refuse(Status::kInvalidValue, "a {} is {}, and the copy takes {} from {}", what, given, count,
           start);
  }
  return given;
}

void convert(const End& end, cudaExtent bytes, cudaArray_t& array, cudaPitchedPtr& pitched,
             cudaPos& position) {
  check_range("a type of memory", end.type, CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_UNIFIED);
  position = end.position;
  if (end.type == CU_MEMORYTYPE_ARRAY) {
    array = same_as<cudaArray_t>(end.array);
    position.x = in_texels(position.x, array);
    return;
  }
  pitched = {as_pointer(end.type == CU_MEMORYTYPE_HOST ? number(end.host) : end.address),
             stride_for("pitch", end.pitch, position.x, bytes.width), bytes.width,
             stride_for("height", end.rows, position.y, bytes.height)};
}

cudaMemcpyKind kind_between(CUmemorytype to, CUmemorytype from) {
  if (to == CU_MEMORYTYPE_UNIFIED || from == CU_MEMORYTYPE_UNIFIED) return cudaMemcpyDefault;
  if (to == CU_MEMORYTYPE_HOST) {
    return from == CU_MEMORYTYPE_HOST ? cudaMemcpyHostToHost : cudaMemcpyDeviceToHost;
  }
  return from == CU_MEMORYTYPE_HOST ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToDevice;
}

cudaMemcpy3DParms between(const End& to, const End& from, cudaExtent bytes) {
  cudaMemcpy3DParms copy{.extent = bytes, .kind = kind_between(to.type, from.type)};
  convert(to, bytes, copy.dstArray, copy.dstPtr, copy.dstPos);
  convert(from, bytes, copy.srcArray, copy.srcPtr, copy.srcPos);
  if (cudaArray_t array = copy.dstArray != nullptr ? copy.dstArray : copy.srcArray) {
    copy.extent.width = in_texels(bytes.width, array);
  }
  return copy;
}

template <typename Solid>
cudaMemcpy3DParms solid_form(const Solid& c) {
  if (c.srcLOD != 0 || c.dstLOD != 0) refuse(Status::kInvalidValue, "the levels must be 0");
  return between({c.dstMemoryType, c.dstHost, c.dstDevice, c.dstArray,
                  cudaPos{c.dstXInBytes, c.dstY, c.dstZ}, c.dstPitch, c.dstHeight},
                 {c.srcMemoryType, c.srcHost, c.srcDevice, c.srcArray,
                  cudaPos{c.srcXInBytes, c.srcY, c.srcZ}, c.srcPitch, c.srcHeight},
                 {c.WidthInBytes, c.Height, c.Depth});
}

using cuda::runtime_form;

cudaMemcpy3DParms runtime_form(const CUDA_MEMCPY2D& c) {
  return between({c.dstMemoryType, c.dstHost, c.dstDevice, c.dstArray,
                  cudaPos{c.dstXInBytes, c.dstY, 0}, c.dstPitch, 0},
                 {c.srcMemoryType, c.srcHost, c.srcDevice, c.srcArray,
                  cudaPos{c.srcXInBytes, c.srcY, 0}, c.srcPitch, 0},
                 {c.WidthInBytes, c.Height, 1});
}

// Addresses are unified, so they already say which devices are meant.
cudaMemcpy3DParms runtime_form(const CUDA_MEMCPY3D_PEER& copy) {
  for (CUcontext context : {copy.srcContext, copy.dstContext}) {
    if (context != nullptr) device_of(context);
  }
  return solid_form(copy);
}

template <typename Description>
CUresult copy_now(const char* name, const Description* description) {
  return context_call(name, [&] {
    const cudaMemcpy3DParms copy = runtime_form(at(description));
    return cudaMemcpy3D(&copy);
  });
}

template <typename Description>
CUresult copy_in(CUstream stream, const char* name, const Description* description) {
  return initialised_call(name, [&] {
    context_of(stream);
    const cudaMemcpy3DParms copy = runtime_form(at(description));
    return cudaMemcpy3DAsync(&copy, stream);
  });
}

}  // namespace

cudaMemcpy3DParms runtime_form(const CUDA_MEMCPY3D& copy) { return solid_form(copy); }

}  // namespace warpwise::cuda

using namespace warpwise::cuda;

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return relay(__func__, cudaMemcpy, to, from, bytes, cudaMemcpyDefault);
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t bytes) {
  return relay(__func__, cudaMemcpy, to, from, bytes, cudaMemcpyHostToDevice);
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t bytes) {
  return relay(__func__, cudaMemcpy, to, from, bytes, cudaMemcpyDeviceToHost);
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return relay(__func__, cudaMemcpy, to, from, bytes, cudaMemcpyDeviceToDevice);
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return relay_in(stream, __func__, cudaMemcpyAsync, to, from, bytes, cudaMemcpyDefault, stream);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  return relay_in(stream, __func__, cudaMemcpyAsync, to, from, bytes, cudaMemcpyHostToDevice,
                  stream);
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return relay_in(stream, __func__, cudaMemcpyAsync, to, from, bytes, cudaMemcpyDeviceToHost,
                  stream);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return relay_in(stream, __func__, cudaMemcpyAsync, to, from, bytes, cudaMemcpyDeviceToDevice,
                  stream);
}

CUresult cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                      CUcontext from_context, size_t bytes) {
  return context_call(__func__, [&] {
    runtime(cudaMemcpyPeer, to, device_of(to_context), from, device_of(from_context), bytes);
  });
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, size_t bytes, CUstream stream) {
  return initialised_call(__func__, [&] {
    context_of(stream);
    runtime(cudaMemcpyPeerAsync, to, device_of(to_context), from, device_of(from_context), bytes,
            stream);
  });
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D* copy) { return copy_now(__func__, copy); }
CUresult cuMemcpy2DUnaligned(const CUDA_MEMCPY2D* copy) { return copy_now(__func__, copy); }
CUresult cuMemcpy3D(const CUDA_MEMCPY3D* copy) { return copy_now(__func__, copy); }
CUresult cuMemcpy3DPeer(const CUDA_MEMCPY3D_PEER* copy) { return copy_now(__func__, copy); }

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* copy, CUstream stream) {
  return copy_in(stream, __func__, copy);
}

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D* copy, CUstream stream) {
  return copy_in(stream, __func__, copy);
}

CUresult cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER* copy, CUstream stream) {
  return copy_in(stream, __func__, copy);
}

CUresult cuMemcpyBatchAsync(CUdeviceptr* targets, CUdeviceptr* sources, size_t* sizes, size_t count,
                            CUmemcpyAttributes* attributes, size_t* starts, size_t attribute_count,
                            CUstream stream) {
  return relay_in(stream, __func__, cudaMemcpyBatchAsync, targets, sources, sizes, count,
                  attributes, starts, attribute_count, stream);
}

CUresult cuMemcpy3DBatchAsync(size_t count, CUDA_MEMCPY3D_BATCH_OP* copies,
                              unsigned long long flags, CUstream stream) {
  return relay_in(stream, __func__, cudaMemcpy3DBatchAsync, count, copies, flags, stream);
}

// Arrays of one dimension.

CUresult cuMemcpyHtoA(CUarray to, size_t offset, const void* from, size_t bytes) {
  return relay(__func__, cudaMemcpyToArray, to, offset, 0U, from, bytes, cudaMemcpyHostToDevice);
}

CUresult cuMemcpyDtoA(CUarray to, size_t offset, CUdeviceptr from, size_t bytes) {
  return relay(__func__, cudaMemcpyToArray, to, offset, 0U, from, bytes, cudaMemcpyDeviceToDevice);
}

CUresult cuMemcpyAtoH(void* to, CUarray from, size_t offset, size_t bytes) {
  return relay(__func__, cudaMemcpyFromArray, to, from, offset, 0U, bytes, cudaMemcpyDeviceToHost);
}

CUresult cuMemcpyAtoD(CUdeviceptr to, CUarray from, size_t offset, size_t bytes) {
  return context_call(__func__, [&] {
    const size_t texel_bytes = texel_bytes_of(same_as<cudaArray_t>(from));
    if (to % texel_bytes != 0 || bytes % texel_bytes != 0) {
      refuse(Status::kInvalidValue, "the address and the size must be multiples of {}",
             texel_bytes);
    }
    runtime(cudaMemcpyFromArray, to, from, offset, 0U, bytes, cudaMemcpyDeviceToDevice);
  });
}

CUresult cuMemcpyAtoA(CUarray to, size_t to_offset, CUarray from, size_t from_offset,
                      size_t bytes) {
  return context_call(__func__, [&] {
    if (in_texels(bytes, same_as<cudaArray_t>(to)) !=
        in_texels(bytes, same_as<cudaArray_t>(from))) {
      refuse(Status::kInvalidValue, "the arrays have texels of different sizes");
    }
    runtime(cudaMemcpyArrayToArray, to, to_offset, 0U, from, from_offset, 0U, bytes,
            cudaMemcpyDeviceToDevice);
  });
}

CUresult cuMemcpyHtoAAsync(CUarray to, size_t offset, const void* from, size_t bytes,
                           CUstream stream) {
  return relay_in(stream, __func__, cudaMemcpyToArrayAsync, to, offset, 0U, from, bytes,
                  cudaMemcpyHostToDevice, stream);
}

CUresult cuMemcpyAtoHAsync(void* to, CUarray from, size_t offset, size_t bytes, CUstream stream) {
  return relay_in(stream, __func__, cudaMemcpyFromArrayAsync, to, from, offset, 0U, bytes,
                  cudaMemcpyDeviceToHost, stream);
}
