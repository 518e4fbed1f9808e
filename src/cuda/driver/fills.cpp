// Memsets, of elements of 1, 2 or 4 bytes.

#include "cuda/driver/context.h"
#include "cuda/runtime/transfers.h"

namespace warpwise::cuda {
namespace {

/// `width` counts elements.
template <typename Element>
CUresult set_rows(const char* name, Async async, CUdeviceptr to, size_t pitch, Element value,
                  size_t width, size_t height) {
  return initialised_call(name, [&] {
    context_of(async.value_or(nullptr));
    if (to % sizeof value != 0 || (height > 1 && pitch % sizeof value != 0)) {
      refuse(Status::kInvalidValue, "the address and the pitch must be multiples of {}",
             sizeof value);
    }
    if (width > SIZE_MAX / sizeof value) {
      refuse(Status::kInvalidValue, "{} elements do not fit in the address space", width);
    }
    return transfer(name, async, [&] {
      return device::Fill{{to, pitch}, {width * sizeof value, height}, value, sizeof value};
    });
  });
}

}  // namespace
}  // namespace warpwise::cuda

using namespace warpwise::cuda;

CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t count) {
  return set_rows(__func__, {}, to, 0, value, count, 1);
}

CUresult cuMemsetD16(CUdeviceptr to, unsigned short value, size_t count) {
  return set_rows(__func__, {}, to, 0, value, count, 1);
}

CUresult cuMemsetD32(CUdeviceptr to, unsigned value, size_t count) {
  return set_rows(__func__, {}, to, 0, value, count, 1);
}

CUresult cuMemsetD2D8(CUdeviceptr to, size_t pitch, unsigned char value, size_t width,
                      size_t height) {
  return set_rows(__func__, {}, to, pitch, value, width, height);
}

CUresult cuMemsetD2D16(CUdeviceptr to, size_t pitch, unsigned short value, size_t width,
                       size_t height) {
  return set_rows(__func__, {}, to, pitch, value, width, height);
}

CUresult cuMemsetD2D32(CUdeviceptr to, size_t pitch, unsigned value, size_t width, size_t height) {
  return set_rows(__func__, {}, to, pitch, value, width, height);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
  return set_rows(__func__, stream, to, 0, value, count, 1);
}

CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream stream) {
  return set_rows(__func__, stream, to, 0, value, count, 1);
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
  return set_rows(__func__, stream, to, 0, value, count, 1);
}

CUresult cuMemsetD2D8Async(CUdeviceptr to, size_t pitch, unsigned char value, size_t width,
                           size_t height, CUstream stream) {
  return set_rows(__func__, stream, to, pitch, value, width, height);
}

CUresult cuMemsetD2D16Async(CUdeviceptr to, size_t pitch, unsigned short value, size_t width,
                            size_t height, CUstream stream) {
  return set_rows(__func__, stream, to, pitch, value, width, height);
}

CUresult cuMemsetD2D32Async(CUdeviceptr to, size_t pitch, unsigned value, size_t width,
                            size_t height, CUstream stream) {
  return set_rows(__func__, stream, to, pitch, value, width, height);
}
