#include <array>
#include <climits>
#include <optional>

#include "cuda/runtime/call.h"
#include "cuda/runtime/registry.h"
#include "device/architecture.h"
#include "lower/program.h"

namespace warpwise::cuda {
namespace {

cudaFuncAttributes attributes_of(const device::Symbol& symbol) {
  device::Device& device = the_device();
  const device::Kernel kernel = device.kernel(symbol);
  cudaFuncAttributes attributes{};
  attributes.sharedSizeBytes = kernel.program->static_shared_bytes;
  attributes.constSizeBytes = kernel.constant_bytes;
  attributes.localSizeBytes = kernel.program->local_bytes;
  attributes.maxThreadsPerBlock = static_cast<int>(device.max_threads_per_block(symbol));
  attributes.numRegs = static_cast<int>(kernel.registers);
  attributes.ptxVersion = static_cast<int>(kernel.architecture);
  attributes.binaryVersion = static_cast<int>(device::own_architecture(device.gpu()));
  attributes.maxDynamicSharedSizeBytes = static_cast<int>(device.max_dynamic_shared_bytes(symbol));
  attributes.preferredShmemCarveout = kernel.preferred_carveout_percent
                                          ? static_cast<int>(*kernel.preferred_carveout_percent)
                                          : cudaSharedmemCarveoutDefault;
  const Dim3 cluster = kernel.compiled_cluster.value_or(kernel.cluster.required);
  attributes.requiredClusterWidth = static_cast<int>(cluster.x);
  attributes.requiredClusterHeight = static_cast<int>(cluster.y);
  attributes.requiredClusterDepth = static_cast<int>(cluster.z);
  attributes.clusterDimMustBeSet = kernel.needs_cluster || kernel.cluster.must_be_given;
  attributes.nonPortableClusterSizeAllowed = kernel.cluster.may_be_unportable;
  attributes.clusterSchedulingPolicyPreference = kernel.cluster.policy;
  return attributes;
}

void set_cluster_attribute(device::Device& device, const device::Symbol& symbol,
                           cudaFuncAttribute attribute, int value) {
  const device::Kernel kernel = device.kernel(symbol);
  device::ClusterSettings settings = kernel.cluster;
  if (attribute == cudaFuncAttributeNonPortableClusterSizeAllowed) {
    settings.may_be_unportable = value != 0;
  } else if (attribute == cudaFuncAttributeClusterDimMustBeSet) {
    settings.must_be_given = value != 0;
  } else if (attribute == cudaFuncAttributeClusterSchedulingPolicyPreference) {
    check_range("the policy", value, 0, cudaClusterSchedulingPolicyLoadBalancing);
    settings.policy = value;
  } else if (kernel.compiled_cluster) {
    refuse(Status::kNotPermitted, "{} was compiled for the cluster {}", kernel.name,
           to_text(*kernel.compiled_cluster));
  } else {
    check_range("the cluster's size", value, 0, INT_MAX);
    Dim3& size = settings.required;
    *std::array{&size.x, &size.y, &size.z}[attribute - cudaFuncAttributeRequiredClusterWidth] =
        value;
  }
  device.set_cluster_settings(symbol, settings);
}

void set_attribute(device::Device& device, const device::Symbol& symbol,
                   cudaFuncAttribute attribute, int value) {
  switch (attribute) {
    case cudaFuncAttributeMaxDynamicSharedMemorySize:
      check_range("the size", value, 0, INT_MAX);
      return device.set_max_dynamic_shared_bytes(symbol, value);
    case cudaFuncAttributePreferredSharedMemoryCarveout:
      return device.set_preferred_carveout(symbol, value == cudaSharedmemCarveoutDefault
                                                       ? std::nullopt
                                                       : std::optional<uint32_t>(value));
    case cudaFuncAttributeRequiredClusterWidth:
    case cudaFuncAttributeRequiredClusterHeight:
    case cudaFuncAttributeRequiredClusterDepth:
    case cudaFuncAttributeClusterDimMustBeSet:
    case cudaFuncAttributeNonPortableClusterSizeAllowed:
    case cudaFuncAttributeClusterSchedulingPolicyPreference:
      return set_cluster_attribute(device, symbol, attribute, value);
    default:
      // With no warning: Triton tries one of a later release, and has a way to do without.
      if (attribute >= cudaFuncAttributeMax) refuse(Status::kInvalidValue, "");
      refuse(Status::kInvalidValue, "the attribute {} cannot be set", static_cast<int>(attribute));
  }
}

uint32_t blocks_per_sm(const void* function, int threads, size_t dynamic_shared_bytes) {
  check_range("the block size", threads, 1, INT_MAX);
  return the_device().blocks_per_sm(kernel_at(function), threads, dynamic_shared_bytes);
}

/// The most dynamic shared memory with which `blocks` blocks still fit on an SM.
size_t room_for_shared_memory(const void* function, int blocks, int threads) {
  check_range("the number of blocks", blocks, 1, blocks_per_sm(function, threads, 0));
  size_t fits = 0;
  size_t too_much = size_t{the_device().max_dynamic_shared_bytes(kernel_at(function))} + 1;
  while (too_much - fits > 1) {
    const size_t bytes = (fits + too_much) / 2;
    const bool fit = blocks_per_sm(function, threads, bytes) >= static_cast<uint32_t>(blocks);
    (fit ? fits : too_much) = bytes;
  }
  return fits;
}

}  // namespace
}  // namespace warpwise::cuda

using namespace warpwise::cuda;

// A kernel's handle is its host function, so the calls that take either need not tell them apart.
cudaError_t cudaGetKernel(cudaKernel_t* kernel, const void* function) {
  return call(__func__, [&] {
    kernel_at(function);
    at(kernel) = as_pointer<cudaKernel_t>(number(function));
  });
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t* handle, const void* function) {
  return call(__func__, [&] {
    kernel_at(function);
    at(handle) = as_pointer<cudaFunction_t>(number(function));
  });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* function) {
  return call(__func__, [&] { at(attributes) = attributes_of(kernel_at(function)); });
}

cudaError_t cudaFuncSetAttribute(const void* function, cudaFuncAttribute attribute, int value) {
  return call(__func__,
              [&] { set_attribute(the_device(), kernel_at(function), attribute, value); });
}

cudaError_t cudaKernelSetAttributeForDevice(cudaKernel_t kernel, cudaFuncAttribute attribute,
                                            int value, int ordinal) {
  return call(__func__,
              [&] { set_attribute(device_at(ordinal), kernel_at(kernel), attribute, value); });
}

cudaError_t cudaFuncSetCacheConfig(const void* function, cudaFuncCache preference) {
  return call(__func__, [&] {
    the_device().set_fallback_carveout(kernel_at(function), carveout_of(preference));
  });
}

// As on any GPU whose banks have a fixed size, it has no effect.
cudaError_t cudaFuncSetSharedMemConfig(const void* function, cudaSharedMemConfig banks) {
  return call(__func__, [&] {
    kernel_at(function);
    check_range("the bank size", banks, 0, cudaSharedMemBankSizeEightByte);
  });
}

cudaError_t cudaFuncGetName(const char** name, const void* function) {
  return call(__func__, [&] { at(name) = kernel_name_at(function); });
}

cudaError_t cudaFuncGetParamInfo(const void* function, size_t index, size_t* offset, size_t* size) {
  return call(__func__, [&] {
    const auto program = the_device().kernel(kernel_at(function)).program;
    // With no warning: asking until it fails is how a program counts them.
    if (index >= program->parameters.size()) refuse(Status::kInvalidValue, "");
    at(offset) = program->parameters[index].offset;
    if (size != nullptr) *size = program->parameters[index].size;
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks,
                                                                   const void* function,
                                                                   int threads, size_t shared_bytes,
                                                                   unsigned flags) {
  return call(__func__, [&] {
    check_flags(flags, cudaOccupancyDisableCachingOverride);
    at(blocks) = static_cast<int>(blocks_per_sm(function, threads, shared_bytes));
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* function,
                                                          int threads, size_t shared_bytes) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function, threads,
                                                                shared_bytes, cudaOccupancyDefault);
}

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t* shared_bytes, const void* function,
                                                      int blocks, int threads) {
  return call(__func__,
              [&] { at(shared_bytes) = room_for_shared_memory(function, blocks, threads); });
}
