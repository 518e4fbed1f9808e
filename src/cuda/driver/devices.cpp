#include <climits>
#include <cstdio>

#include "cuda/driver/call.h"
#include "cuda/front/properties.h"

namespace warpwise::cuda {
namespace {

const spec::Gpu& gpu_at(CUdevice ordinal) {
  check_device(ordinal);
  return the_device().gpu();
}

}  // namespace
}  // namespace warpwise::cuda

using namespace warpwise::cuda;

CUresult cuDeviceGetCount(int* count) {
  return driver_call(__func__, [&] { at(count) = 1; });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return driver_call(__func__, [&] {
    check_device(ordinal);
    at(device) = ordinal;
  });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return driver_call(__func__, [&] {
    check_range("the buffer's length", length, 1, INT_MAX);
    std::snprintf(&at(name), length, "%s", gpu_at(device).product.c_str());
  });
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  return driver_call(__func__, [&] { at(uuid) = properties_of(gpu_at(device)).uuid; });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
  return driver_call(__func__, [&] { at(bytes) = gpu_at(device).dram.bytes; });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return driver_call(__func__, [&] {
    at(value) = attribute_of(gpu_at(device), static_cast<cudaDeviceAttr>(attribute));
  });
}

CUresult cuDeviceComputeCapability(int* major, int* minor, CUdevice device) {
  return driver_call(__func__, [&] {
    at(major) = attribute_of(gpu_at(device), cudaDevAttrComputeCapabilityMajor);
    at(minor) = attribute_of(gpu_at(device), cudaDevAttrComputeCapabilityMinor);
  });
}
