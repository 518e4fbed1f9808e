#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>

#include "cuda/driver/call.h"

namespace warpwise::cuda {
namespace {

/// The other attributes have the same numbers and values as the runtime's.
constexpr std::array kDriversOwnFeatures = {
    CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED,
    CU_DEVICE_ATTRIBUTE_HOST_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED,
    CU_DEVICE_ATTRIBUTE_HOST_NUMA_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED,
    CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS,
    CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR};

cudaDeviceProp properties_at(CUdevice device) {
  cudaDeviceProp properties{};
  runtime(cudaGetDeviceProperties, &properties, device);
  return properties;
}

CUdevprop first_properties_of(CUdevice device) {
  const cudaDeviceProp all = properties_at(device);
  CUdevprop few{.maxThreadsPerBlock = all.maxThreadsPerBlock,
                .sharedMemPerBlock = static_cast<int>(all.sharedMemPerBlock),
                .totalConstantMemory = static_cast<int>(all.totalConstMem),
                .SIMDWidth = all.warpSize,
                .memPitch = static_cast<int>(all.memPitch),
                .regsPerBlock = all.regsPerBlock,
                .textureAlign = static_cast<int>(all.textureAlignment)};
  std::ranges::copy(all.maxThreadsDim, few.maxThreadsDim);
  std::ranges::copy(all.maxGridSize, few.maxGridSize);
  runtime(cudaDeviceGetAttribute, &few.clockRate, cudaDevAttrClockRate, device);
  return few;
}

}  // namespace
}  // namespace warpwise::cuda

using namespace warpwise::cuda;

CUresult cuDeviceGetCount(int* count) {
  return relay_anywhere(__func__, cudaGetDeviceCount, count);
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return initialised_call(__func__, [&] {
    check_device(ordinal);
    at(device) = ordinal;
  });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return initialised_call(__func__, [&] {
    check_range("the buffer's length", length, 1, INT_MAX);
    std::snprintf(&at(name), length, "%s", properties_at(device).name);
  });
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  return initialised_call(__func__, [&] { at(uuid) = properties_at(device).uuid; });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
  return initialised_call(__func__, [&] { at(bytes) = properties_at(device).totalGlobalMem; });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return initialised_call(__func__, [&] {
    runtime(cudaDeviceGetAttribute, value, attribute, device);
    if (std::ranges::count(kDriversOwnFeatures, attribute) != 0) *value = 1;
  });
}

CUresult cuDeviceGetProperties(CUdevprop* properties, CUdevice device) {
  return initialised_call(__func__, [&] { at(properties) = first_properties_of(device); });
}

CUresult cuDeviceComputeCapability(int* major, int* minor, CUdevice device) {
  return initialised_call(__func__, [&] {
    runtime(cudaDeviceGetAttribute, major, cudaDevAttrComputeCapabilityMajor, device);
    runtime(cudaDeviceGetAttribute, minor, cudaDevAttrComputeCapabilityMinor, device);
  });
}

CUresult cuDeviceGetPCIBusId(char* id, int length, CUdevice device) {
  return relay_anywhere(__func__, cudaDeviceGetPCIBusId, id, length, device);
}

CUresult cuDeviceGetByPCIBusId(CUdevice* device, const char* id) {
  return relay_anywhere(__func__, cudaDeviceGetByPCIBusId, device, id);
}

// It needs MPS.
CUresult cuDeviceGetExecAffinitySupport(int* supported, CUexecAffinityType type, CUdevice device) {
  return initialised_call(__func__, [&] {
    check_device(device);
    check_range("the kind of affinity", type, 0, CU_EXEC_AFFINITY_TYPE_MAX - 1);
    at(supported) = 0;
  });
}

CUresult cuDeviceCanAccessPeer(int* can_access, CUdevice device, CUdevice peer) {
  return relay_anywhere(__func__, cudaDeviceCanAccessPeer, can_access, device, peer);
}

CUresult cuDeviceGetP2PAttribute(int* value, CUdevice_P2PAttribute attribute, CUdevice source,
                                 CUdevice destination) {
  return relay_anywhere(__func__, cudaDeviceGetP2PAttribute, value, attribute, source, destination);
}

CUresult cuDeviceGetP2PAtomicCapabilities(unsigned* capabilities,
                                          const CUatomicOperation* operations, unsigned count,
                                          CUdevice source, CUdevice destination) {
  return relay_anywhere(__func__, cudaDeviceGetP2PAtomicCapabilities, capabilities, operations,
                        count, source, destination);
}

CUresult cuDeviceGetHostAtomicCapabilities(unsigned* capabilities,
                                           const CUatomicOperation* operations, unsigned count,
                                           CUdevice device) {
  return relay_anywhere(__func__, cudaDeviceGetHostAtomicCapabilities, capabilities, operations,
                        count, device);
}

CUresult cuDeviceRegisterAsyncNotification(CUdevice device, CUasyncCallback callback, void* data,
                                           CUasyncCallbackHandle* handle) {
  return relay_anywhere(__func__, cudaDeviceRegisterAsyncNotification, device, callback, data,
                        handle);
}

CUresult cuDeviceUnregisterAsyncNotification(CUdevice device, CUasyncCallbackHandle handle) {
  return relay_anywhere(__func__, cudaDeviceUnregisterAsyncNotification, device, handle);
}
