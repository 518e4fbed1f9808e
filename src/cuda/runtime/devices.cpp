#include <atomic>
#include <climits>

#include "cuda/runtime/call.h"

namespace warpwise::cuda {
namespace {

// Settings that a program can read back. The flags change nothing in the simulation.
std::atomic<unsigned> device_flags = cudaDeviceScheduleAuto;
std::atomic<cudaFuncCache> cache_preference = cudaFuncCachePreferNone;

void set_device_flags(unsigned flags) {
  check_flags(flags, cudaDeviceMask);
  const unsigned schedule = flags & cudaDeviceScheduleMask;
  if ((schedule & (schedule - 1)) != 0) {
    refuse(Status::kInvalidValue, "the flags {:#x} name more than one way to wait", flags);
  }
  device_flags = flags;
}

device::Limit limit_of(cudaLimit limit) {
  if (static_cast<unsigned>(limit) > cudaLimitPersistingL2CacheSize) {
    refuse(Status::kUnsupportedLimit, "there is no limit {}", static_cast<int>(limit));
  }
  return static_cast<device::Limit>(limit);
}

[[noreturn]] void refuse_peer(int peer) {
  refuse(Status::kInvalidDevice, "device {} is not a peer: there is only one device", peer);
}

}  // namespace
}  // namespace warpwise::cuda

using namespace warpwise::cuda;

cudaError_t cudaDriverGetVersion(int* version) {
  return call(__func__, [&] { at(version) = CUDART_VERSION; });
}

cudaError_t cudaRuntimeGetVersion(int* version) {
  return call(__func__, [&] { at(version) = CUDART_VERSION; });
}

cudaError_t cudaGetDeviceCount(int* count) {
  return call(__func__, [&] {
    at(count) = 0;
    *count = static_cast<int>(the_device().device_count());
  });
}

cudaError_t cudaGetDevice(int* ordinal) {
  return call(__func__, [&] { at(ordinal) = static_cast<int>(the_device().ordinal()); });
}

cudaError_t cudaSetDevice(int ordinal) {
  return call(__func__, [&] { set_current_device(ordinal); });
}

cudaError_t cudaChooseDevice(int* ordinal, const cudaDeviceProp* wanted) {
  return call(__func__, [&] {
    at(wanted);
    at(ordinal) = 0;
  });
}

cudaError_t cudaSetValidDevices(int* ordinals, int count) {
  return call(__func__, [&] {
    check_range("the number of devices", count, 0, INT_MAX);
    for (int index = 0; index < count; ++index) check_device((&at(ordinals))[index]);
  });
}

cudaError_t cudaInitDevice(int ordinal, unsigned flags_for_device, unsigned flags) {
  return call(__func__, [&] {
    check_device(ordinal);
    check_flags(flags, cudaInitDeviceFlagsAreValid);
    if (flags != 0) set_device_flags(flags_for_device);
  });
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return call(__func__, [&] { set_device_flags(flags); });
}

cudaError_t cudaGetDeviceFlags(unsigned* flags) {
  return call(__func__, [&] { at(flags) = device_flags | cudaDeviceMapHost; });
}

cudaError_t cudaDeviceSynchronize() {
  return call(__func__, [] { the_device().synchronize(); });
}

cudaError_t cudaDeviceReset() {
  return call(__func__, [] {
    the_device().reset();
    device_flags = cudaDeviceScheduleAuto;
    cache_preference = cudaFuncCachePreferNone;
    remember(Status::kSuccess);
  });
}

cudaError_t cudaDeviceGetLimit(size_t* value, cudaLimit limit) {
  return call(__func__, [&] { at(value) = the_device().limit(limit_of(limit)); });
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  return call(__func__, [&] { the_device().set_limit(limit_of(limit), value); });
}

cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache* preference) {
  return call(__func__, [&] { at(preference) = cache_preference; });
}

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache preference) {
  return call(__func__, [&] {
    the_device().set_default_carveout(carveout_of(preference));
    cache_preference = preference;
  });
}

cudaError_t cudaDeviceGetSharedMemConfig(cudaSharedMemConfig* banks) {
  return call(__func__, [&] { at(banks) = cudaSharedMemBankSizeFourByte; });
}

// As on any GPU whose banks have a fixed size, it has no effect.
cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig banks) {
  return call(__func__,
              [&] { check_range("the bank size", banks, 0, cudaSharedMemBankSizeEightByte); });
}

cudaError_t cudaDeviceCanAccessPeer(int* can_access, int ordinal, int peer) {
  return call(__func__, [&] {
    check_device(ordinal);
    check_device(peer);
    at(can_access) = 0;
  });
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned /*flags*/) {
  return call(__func__, [&] { refuse_peer(peer); });
}

cudaError_t cudaDeviceDisablePeerAccess(int peer) {
  return call(__func__, [&] { refuse_peer(peer); });
}

cudaError_t cudaDeviceGetP2PAttribute(int* /*value*/, cudaDeviceP2PAttr /*attribute*/,
                                      int /*source*/, int destination) {
  return call(__func__, [&] { refuse_peer(destination); });
}

// Their header is not in every toolkit. Like a profiler that was not told to wait for the first,
// warpwise reports every launch.
extern "C" cudaError_t cudaProfilerStart() { return cudaSuccess; }
extern "C" cudaError_t cudaProfilerStop() { return cudaSuccess; }

cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                            cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}
