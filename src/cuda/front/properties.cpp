#include "cuda/front/properties.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <initializer_list>

#include "base/bits.h"
#include "cuda/core/visible_devices.h"
#include "cuda/front/arguments.h"
#include "device/architecture.h"
#include "device/texture_source.h"
#include "spec/clusters.h"

namespace warpwise::cuda {
namespace {

int narrow(uint64_t value) { return static_cast<int>(std::min<uint64_t>(value, INT_MAX)); }
int kilohertz(double megahertz) { return static_cast<int>(std::lround(megahertz * 1e3)); }

void set(int* array, std::initializer_list<int> values) { std::ranges::copy(values, array); }
void set(int* array, Dim3 size) { set(array, {narrow(size.x), narrow(size.y), narrow(size.z)}); }

/// They are the same for every GPU since compute capability 6.0.
void set_texture_limits(cudaDeviceProp& p) {
  p.textureAlignment = p.surfaceAlignment = device::kAllocationAlignment;
  p.texturePitchAlignment = device::kTexturePitchAlignment;
  p.maxTexture1D = 131072;
  p.maxTexture1DMipmap = p.maxTextureCubemap = p.maxSurface1D = p.maxSurfaceCubemap = 32768;
  set(p.maxTexture2D, {131072, 65536});
  set(p.maxTexture2DMipmap, {32768, 32768});
  set(p.maxTexture2DLinear, {131072, 65000, device::kMaxTexturePitch});
  set(p.maxTexture2DGather, {32768, 32768});
  set(p.maxTexture3D, {16384, 16384, 16384});
  set(p.maxTexture3DAlt, {8192, 8192, 32768});
  set(p.maxTexture1DLayered, {32768, 2048});
  set(p.maxTexture2DLayered, {32768, 32768, 2048});
  set(p.maxTextureCubemapLayered, {32768, 2046});
  set(p.maxSurface2D, {131072, 65536});
  set(p.maxSurface3D, {16384, 16384, 16384});
  set(p.maxSurface1DLayered, {32768, 2048});
  set(p.maxSurface2DLayered, {32768, 32768, 2048});
  set(p.maxSurfaceCubemapLayered, {32768, 2046});
}

/// Those that were lower before compute capability 6.0.
void lower_texture_limits(cudaDeviceProp& p) {
  const int depth = p.major >= 3 ? 4096 : 2048;
  p.maxTexture1D = 65536;
  p.maxTexture1DMipmap = p.maxTextureCubemap = 16384;
  set(p.maxTexture2D, {65536, 65536});
  set(p.maxTexture2DMipmap, {16384, 16384});
  set(p.maxTexture2DLinear, {65000, 65000, 1048544});
  set(p.maxTexture2DGather, {16384, 16384});
  set(p.maxTexture3D, {depth, depth, depth});
  set(p.maxTexture3DAlt, {2048, 2048, depth == 2048 ? depth : 16384});
  set(p.maxTexture1DLayered, {16384, 2048});
  set(p.maxTexture2DLayered, {16384, 16384, 2048});
  set(p.maxTextureCubemapLayered, {16384, 2046});
  set(p.maxSurface2D, {65536, 32768});
  set(p.maxSurface3D, {depth, depth, depth});
}

/// A feature that warpwise lacks is reported as absent, so that a program can do without it.
void set_features(cudaDeviceProp& p, const spec::Gpu& gpu) {
  p.asyncEngineCount = narrow(device::copy_engines(gpu));
  p.canMapHostMemory = 1;
  p.canUseHostPointerForRegisteredMem = 1;
  p.clusterLaunch = spec::has_clusters(gpu);
  p.computePreemptionSupported = p.major >= 6;
  p.concurrentKernels = 1;
  p.concurrentManagedAccess = p.major >= 6;
  p.cooperativeLaunch = p.major >= 6;
  p.globalL1CacheSupported = p.major != 3 || gpu.l1.caches_global;
  p.hostRegisterReadOnlySupported = 1;
  p.hostRegisterSupported = 1;
  p.ipcEventSupported = 1;
  p.localL1CacheSupported = 1;
  p.managedMemory = p.major >= 3;
  p.memoryPoolsSupported = p.major >= 5;  // It stands for cudaMallocAsync.
  if (p.memoryPoolsSupported != 0) {
    p.memoryPoolSupportedHandleTypes = cudaMemHandleTypePosixFileDescriptor;
  }
  p.streamPrioritiesSupported = clamp_priority(INT_MIN) != 0;
  p.unifiedAddressing = 1;
  p.deviceNumaId = -1;
  p.hostNumaId = 0;  // The simulated host has one node.
}

}  // namespace

cudaDeviceProp properties_of(const spec::Gpu& gpu, uint32_t number) {
  cudaDeviceProp p{};
  gpu.product.copy(p.name, sizeof p.name - 1);
  uuid_of(gpu, number).copy(p.uuid.bytes, sizeof p.uuid.bytes);
  p.major = narrow(gpu.compute.major);
  p.minor = narrow(gpu.compute.minor);
  p.multiProcessorCount = narrow(gpu.sm.count);
  p.warpSize = kWarpSize;
  p.maxThreadsPerBlock = narrow(gpu.sm.max_threads_per_block);
  p.maxThreadsPerMultiProcessor = narrow(uint64_t{gpu.sm.max_warps} * kWarpSize);
  p.maxBlocksPerMultiProcessor = narrow(gpu.sm.max_blocks);
  set(p.maxThreadsDim, device::kMaxBlock);
  set(p.maxGridSize, device::max_grid(gpu));
  p.regsPerBlock = p.regsPerMultiprocessor = narrow(gpu.sm.registers);
  p.sharedMemPerBlock = gpu.shared.default_bytes_per_block;
  p.sharedMemPerBlockOptin = gpu.shared.max_bytes_per_block;
  p.sharedMemPerMultiprocessor = gpu.shared.bytes_per_sm;
  p.reservedSharedMemPerBlock = gpu.shared.reserved_bytes_per_block;
  p.totalConstMem = gpu.constant.bytes;
  p.totalGlobalMem = gpu.dram.bytes;
  p.memPitch = kMaxPitch;
  p.memoryBusWidth = narrow(gpu.dram.bus_bits);
  p.l2CacheSize = narrow(gpu.l2.bytes);
  p.pciBusID = pci_bus_of(number);
  set_texture_limits(p);
  if (p.major < 6) lower_texture_limits(p);
  set_features(p, gpu);
  return p;
}

int attribute_of(const spec::Gpu& gpu, cudaDeviceAttr attribute, uint32_t number) {
  const cudaDeviceProp p = properties_of(gpu, number);
  switch (attribute) {
#define WARPWISE_ATTRIBUTE(name, member) \
  case cudaDevAttr##name:                \
    return static_cast<int>(p.member);
#include "cuda/front/attributes.inc"
#undef WARPWISE_ATTRIBUTE
    case cudaDevAttrClockRate: return kilohertz(gpu.compute.clock_mhz);
    case cudaDevAttrMemoryClockRate: return kilohertz(gpu.dram.clock_mhz);
    case cudaDevAttrMaxTexture1DLinearWidth: return narrow(device::max_linear_texels(gpu));
    case cudaDevAttrReserved127: return p.major >= 9;  // The driver's TENSOR_MAP_ACCESS_SUPPORTED.
    case cudaDevAttrHostMemoryPoolsSupported:
    case cudaDevAttrHostNumaMemoryPoolsSupported: return p.memoryPoolsSupported;
    case cudaDevAttrGpuOverlap: return 1;
    case cudaDevAttrMemSyncDomainCount: return p.major >= 9 ? 4 : 1;
    case cudaDevAttrSingleToDoublePrecisionPerfRatio:
      return narrow(gpu.pipeline(spec::Pipe::kFp64).interval /
                    gpu.pipeline(spec::Pipe::kFp32).interval);
    default:
      // The rest are features that are absent, and modes whose default is 0.
      check_range("the attribute", attribute, 1, cudaDevAttrMax - 1);
      return 0;
  }
}

}  // namespace warpwise::cuda
