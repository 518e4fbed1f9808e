#include "cuda/runtime/transfers.h"

#include "cuda/runtime/registry.h"

namespace warpwise::cuda {
namespace {

using device::Copy;
using device::Direction;
using device::Fill;

/// A copy between peers that names no stream comes after all the work of the devices that it
/// involves.
void synchronize_peers(int to_ordinal, int from_ordinal) {
  for (device::Device* device : {&device_at(to_ordinal), &device_at(from_ordinal), &the_device()}) {
    device->synchronize();
  }
}

Copy between_peers(void* to, int to_ordinal, const void* from, int from_ordinal, size_t bytes) {
  check_device(to_ordinal);
  check_device(from_ordinal);
  return linear(to, from, bytes, cudaMemcpyDeviceToDevice);
}

void* within_symbol(const void* symbol, size_t offset, size_t bytes) {
  const device::Allocation variable = variable_at(symbol);
  if (offset > variable.bytes || bytes > variable.bytes - offset) {
    refuse(Status::kInvalidValue, "{} bytes at offset {} run past the variable, which has {}",
           bytes, offset, variable.bytes);
  }
  return as_pointer(variable.address + offset);
}

cudaMemcpyKind for_symbol(cudaMemcpyKind kind, cudaMemcpyKind with_host) {
  if (kind != with_host && kind != cudaMemcpyDeviceToDevice && kind != cudaMemcpyDefault) {
    refuse(Status::kInvalidDirection, "the direction puts the variable on the host");
  }
  return kind;
}

Copy planar(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
            size_t height, cudaMemcpyKind kind) {
  check_pitch(to_pitch, width, height <= 1);
  check_pitch(from_pitch, width, height <= 1);
  return {{number(to), to_pitch}, {number(from), from_pitch}, {width, height}, direction_of(kind)};
}

device::Extent extent_of(cudaExtent extent) { return {extent.width, extent.height, extent.depth}; }

template <typename Parameters>
Copy solid_as(const Parameters& p, cudaMemcpyKind kind) {
  if (p.srcArray != nullptr || p.dstArray != nullptr) {
    return solid_with_array(
        {p.srcArray, p.srcPos, p.srcPtr, p.dstArray, p.dstPos, p.dstPtr, p.extent, kind});
  }
  if (p.extent.height > 1 || p.extent.depth > 1) {
    check_pitch(p.dstPtr.pitch, p.dstPos.x + p.extent.width, false);
    check_pitch(p.srcPtr.pitch, p.srcPos.x + p.extent.width, false);
  }
  return {place_of(p.dstPtr, p.dstPos), place_of(p.srcPtr, p.srcPos), extent_of(p.extent),
          direction_of(kind)};
}

Copy solid(const cudaMemcpy3DPeerParms& parameters) {
  check_device(parameters.srcDevice);
  check_device(parameters.dstDevice);
  return solid_as(parameters, cudaMemcpyDeviceToDevice);
}

cudaError_t fill(const char* name, Async async, device::Place to, device::Extent extent,
                 int value) {
  return transfer(name, async, [&] { return Fill{to, extent, static_cast<uint8_t>(value)}; });
}

}  // namespace

Copy linear(const void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return {{number(to)}, {number(from)}, {bytes}, direction_of(kind)};
}

Copy to_symbol(const void* symbol, const void* from, size_t bytes, size_t offset,
               cudaMemcpyKind kind) {
  return linear(within_symbol(symbol, offset, bytes), from, bytes,
                for_symbol(kind, cudaMemcpyHostToDevice));
}

Copy from_symbol(void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind) {
  return linear(to, within_symbol(symbol, offset, bytes), bytes,
                for_symbol(kind, cudaMemcpyDeviceToHost));
}

Copy solid(const cudaMemcpy3DParms& parameters) { return solid_as(parameters, parameters.kind); }

void submit(const Copy& copy, device::StreamId stream) { the_device().copy(copy, stream); }
void submit(const Fill& fill, device::StreamId stream) { the_device().fill(fill, stream); }

void submit(const std::vector<Copy>& copies, device::StreamId stream) {
  for (const Copy& copy : copies) submit(copy, stream);
}

Direction direction_of(cudaMemcpyKind kind) {
  if (static_cast<unsigned>(kind) > cudaMemcpyDefault) {
    refuse(Status::kInvalidDirection, "{} is not a cudaMemcpyKind", static_cast<int>(kind));
  }
  return static_cast<Direction>(kind);
}

void check_pitch(size_t pitch, size_t width, bool one_row) {
  if (width > pitch || (pitch > kMaxPitch && !one_row)) {
    refuse(Status::kInvalidPitch, "a pitch is {}, and must be from the rows' {} bytes to {}", pitch,
           width, kMaxPitch);
  }
}

device::Place place_of(const cudaPitchedPtr& pitched, cudaPos position) {
  const uint64_t slice_pitch = pitched.pitch * pitched.ysize;
  return {number(pitched.ptr) + position.x + position.y * pitched.pitch + position.z * slice_pitch,
          pitched.pitch, slice_pitch};
}

}  // namespace warpwise::cuda

using namespace warpwise::cuda;

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return transfer(__func__, {}, [&] { return linear(to, from, bytes, kind); });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return transfer(__func__, stream, [&] { return linear(to, from, bytes, kind); });
}

cudaError_t cudaMemcpyPeer(void* to, int to_ordinal, const void* from, int from_ordinal,
                           size_t bytes) {
  return transfer(__func__, {}, [&] {
    synchronize_peers(to_ordinal, from_ordinal);
    return between_peers(to, to_ordinal, from, from_ordinal, bytes);
  });
}

cudaError_t cudaMemcpyPeerAsync(void* to, int to_ordinal, const void* from, int from_ordinal,
                                size_t bytes, cudaStream_t stream) {
  return transfer(__func__, stream,
                  [&] { return between_peers(to, to_ordinal, from, from_ordinal, bytes); });
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset,
                               cudaMemcpyKind kind) {
  return transfer(__func__, {}, [&] { return to_symbol(symbol, from, bytes, offset, kind); });
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes,
                                    size_t offset, cudaMemcpyKind kind, cudaStream_t stream) {
  return transfer(__func__, stream, [&] { return to_symbol(symbol, from, bytes, offset, kind); });
}

cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset,
                                 cudaMemcpyKind kind) {
  return transfer(__func__, {}, [&] { return from_symbol(to, symbol, bytes, offset, kind); });
}

cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t bytes, size_t offset,
                                      cudaMemcpyKind kind, cudaStream_t stream) {
  return transfer(__func__, stream, [&] { return from_symbol(to, symbol, bytes, offset, kind); });
}

cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                         size_t width, size_t height, cudaMemcpyKind kind) {
  return transfer(__func__, {},
                  [&] { return planar(to, to_pitch, from, from_pitch, width, height, kind); });
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                              size_t width, size_t height, cudaMemcpyKind kind,
                              cudaStream_t stream) {
  return transfer(__func__, stream,
                  [&] { return planar(to, to_pitch, from, from_pitch, width, height, kind); });
}

cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms* parameters) {
  return transfer(__func__, {}, [&] { return solid(at(parameters)); });
}

cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms* parameters, cudaStream_t stream) {
  return transfer(__func__, stream, [&] { return solid(at(parameters)); });
}

cudaError_t cudaMemcpy3DPeer(const cudaMemcpy3DPeerParms* parameters) {
  return transfer(__func__, {}, [&] {
    synchronize_peers(at(parameters).dstDevice, parameters->srcDevice);
    return solid(*parameters);
  });
}

cudaError_t cudaMemcpy3DPeerAsync(const cudaMemcpy3DPeerParms* parameters, cudaStream_t stream) {
  return transfer(__func__, stream, [&] { return solid(at(parameters)); });
}

cudaError_t cudaMemset(void* to, int value, size_t bytes) {
  return fill(__func__, {}, {number(to)}, {bytes}, value);
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  return fill(__func__, stream, {number(to)}, {bytes}, value);
}

cudaError_t cudaMemset2D(void* to, size_t pitch, int value, size_t width, size_t height) {
  return fill(__func__, {}, {number(to), pitch}, {width, height}, value);
}

cudaError_t cudaMemset2DAsync(void* to, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream) {
  return fill(__func__, stream, {number(to), pitch}, {width, height}, value);
}

cudaError_t cudaMemset3D(cudaPitchedPtr to, int value, cudaExtent extent) {
  return fill(__func__, {}, place_of(to), extent_of(extent), value);
}

cudaError_t cudaMemset3DAsync(cudaPitchedPtr to, int value, cudaExtent extent,
                              cudaStream_t stream) {
  return fill(__func__, stream, place_of(to), extent_of(extent), value);
}
