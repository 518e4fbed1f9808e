#include "embedded/calls.h"

#include <cuda.h>

#include <array>

#include "base/error.h"

namespace warpwise::embedded {
namespace {

template <typename Function>
Function* driver_function(const char* name) {
  void* function = nullptr;
  check(cudaGetDriverEntryPointByVersion(name, &function, CUDA_VERSION, cudaEnableDefault, nullptr),
        name);
  if (function == nullptr) fail("the driver has no {}", name);
  return reinterpret_cast<Function*>(function);
}

bool is_one_mapping(const passes::Extent& extent, uint64_t address) {
  static auto* const range =
      driver_function<decltype(cuMemGetAddressRange)>("cuMemGetAddressRange");
  CUdeviceptr base = 0;
  size_t bytes = 0;
  return range(&base, &bytes, address) == CUDA_SUCCESS && passes::Extent{base, bytes} == extent;
}

}  // namespace

void check(cudaError_t result, const char* doing) {
  if (result != cudaSuccess) fail("{} failed with {}", doing, cudaGetErrorName(result));
}

int current_device() {
  int device = 0;
  check(cudaGetDevice(&device), "asking for the device");
  return device;
}

int device_attribute(cudaDeviceAttr attribute, int device) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, attribute, device), "asking for the device's limits");
  return value;
}

std::optional<uint64_t> current_context_id() {
  static auto* const current = driver_function<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
  static auto* const identify = driver_function<decltype(cuCtxGetId)>("cuCtxGetId");
  CUcontext context = nullptr;
  unsigned long long id = 0;
  if (current(&context) != CUDA_SUCCESS || context == nullptr) return std::nullopt;
  if (identify(context, &id) != CUDA_SUCCESS) return std::nullopt;
  return id;
}

std::optional<Allocation> allocation_at(uint64_t address) {
  static auto* const describe =
      driver_function<decltype(cuPointerGetAttributes)>("cuPointerGetAttributes");
  Allocation found;
  unsigned type = 0;
  int device = 0;
  std::array names = {CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
                      CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  std::array<void*, names.size()> values = {&found.extent.base, &found.extent.bytes, &type,
                                            &device};
  if (describe(names.size(), names.data(), values.data(), address) != CUDA_SUCCESS ||
      address - found.extent.base >= found.extent.bytes) {
    return std::nullopt;
  }
  if (type == CU_MEMORYTYPE_HOST) return found;
  // After cuMemMap, the range may have holes, and an array may go on past its mapping.
  if (!is_one_mapping(found.extent, address)) return std::nullopt;
  found.device = device;
  return found;
}

}  // namespace warpwise::embedded
