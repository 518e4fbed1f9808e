#include <array>
#include <atomic>

#include "cuda/runtime/call.h"

namespace warpwise::cuda {
namespace {

/// What a program can read back. The flags change nothing in the simulation.
struct DeviceSettings {
  std::atomic<unsigned> flags = cudaDeviceScheduleAuto;
  std::atomic<cudaFuncCache> cache_preference = cudaFuncCachePreferNone;
};

DeviceSettings& settings_of(const device::Device& device) {
  static std::array<DeviceSettings, device::kMaxDevices> settings;
  return settings.at(device.ordinal());
}

void set_device_flags(const device::Device& device, unsigned flags) {
  check_flags(flags, cudaDeviceMask);
  const unsigned schedule = flags & cudaDeviceScheduleMask;
  if ((schedule & (schedule - 1)) != 0) {
    refuse(Status::kInvalidValue, "the flags {:#x} name more than one way to wait", flags);
  }
  settings_of(device).flags = flags;
}

device::Limit limit_of(cudaLimit limit) {
  if (static_cast<unsigned>(limit) > cudaLimitPersistingL2CacheSize) {
    refuse(Status::kUnsupportedLimit, "there is no limit {}", static_cast<int>(limit));
  }
  return static_cast<device::Limit>(limit);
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

// The devices are all alike.
cudaError_t cudaChooseDevice(int* ordinal, const cudaDeviceProp* wanted) {
  return call(__func__, [&] {
    at(wanted);
    at(ordinal) = static_cast<int>(device_at(0).ordinal());
  });
}

cudaError_t cudaSetValidDevices(int* ordinals, int count) {
  return call(__func__, [&] {
    check_range("the number of devices", count, 0, the_device().device_count());
    for (int index = 0; index < count; ++index) check_device((&at(ordinals))[index]);
    set_default_device(count != 0 ? ordinals[0] : 0);
  });
}

cudaError_t cudaInitDevice(int ordinal, unsigned flags_for_device, unsigned flags) {
  return call(__func__, [&] {
    check_device(ordinal);
    check_flags(flags, cudaInitDeviceFlagsAreValid);
    if (flags != 0) set_device_flags(device_at(ordinal), flags_for_device);
  });
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return call(__func__, [&] { set_device_flags(the_device(), flags); });
}

cudaError_t cudaGetDeviceFlags(unsigned* flags) {
  return call(__func__, [&] { at(flags) = settings_of(the_device()).flags | cudaDeviceMapHost; });
}

cudaError_t cudaDeviceSynchronize() {
  return call(__func__, [] { the_device().synchronize(); });
}

cudaError_t cudaDeviceReset() {
  return call(__func__, [] {
    the_device().reset();
    settings_of(the_device()).flags = cudaDeviceScheduleAuto;
    settings_of(the_device()).cache_preference = cudaFuncCachePreferNone;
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
  return call(__func__, [&] {
    // Maxwell and Pascal have shared memory apart from L1.
    const uint32_t major = the_device().gpu().compute.major;
    at(preference) = major == 5 || major == 6 ? cudaFuncCachePreferNone
                                              : settings_of(the_device()).cache_preference.load();
  });
}

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache preference) {
  return call(__func__, [&] {
    the_device().set_default_carveout(carveout_of(preference));
    settings_of(the_device()).cache_preference = preference;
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

// Their header is not in every toolkit. Like a profiler that was not told to wait for the first,
// warpwise reports every launch.
extern "C" cudaError_t cudaProfilerStart() { return cudaSuccess; }
extern "C" cudaError_t cudaProfilerStop() { return cudaSuccess; }

cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                            cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}
