#include "cuda/runtime/launches.h"

#include <cstdlib>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "base/environment.h"
#include "cuda/graph/capture.h"
#include "cuda/runtime/compiler_calls.h"
#include "cuda/runtime/registry.h"

namespace warpwise::cuda {
namespace {

/// A stack, since an argument of one <<<>>> can call a function that launches another. It has no
/// destructor, so that exit handlers can launch.
struct PendingLaunch {
  cudaLaunchConfig_t config;
  PendingLaunch* outer;
};
thread_local PendingLaunch* pending = nullptr;

bool launches_block() {
  static const bool blocking = environment_variable("CUDA_LAUNCH_BLOCKING") == "1";
  return blocking;
}

void apply(const cudaLaunchAttribute& attribute, device::LaunchShape& shape,
           std::optional<int>& priority) {
  const cudaLaunchAttributeValue& value = attribute.val;
  switch (attribute.id) {
    case cudaLaunchAttributeCooperative: shape.cooperative = value.cooperative != 0; return;
    case cudaLaunchAttributeClusterDimension:
      shape.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
      return;
    case cudaLaunchAttributePreferredSharedMemoryCarveout:
      if (const auto percent = static_cast<int>(value.sharedMemCarveout);
          percent != cudaSharedmemCarveoutDefault) {
        check_range("the carve-out", percent, 0, 100);
        shape.carveout_percent = percent;
      }
      return;
    case cudaLaunchAttributePriority: priority = clamp_priority(value.priority); return;
    case cudaLaunchAttributeProgrammaticEvent:
    case cudaLaunchAttributeLaunchCompletionEvent:
      return;  // Recorded after the launch.
    // Hints and permissions, which a GPU is free to pass over.
    case cudaLaunchAttributeIgnore:
    case cudaLaunchAttributeNvlinkUtilCentricScheduling:
    case cudaLaunchAttributeAccessPolicyWindow:
    case cudaLaunchAttributeClusterSchedulingPolicyPreference:
    case cudaLaunchAttributeMemSyncDomain:
    case cudaLaunchAttributeMemSyncDomainMap:
    case cudaLaunchAttributePreferredClusterDimension:
    case cudaLaunchAttributeProgrammaticStreamSerialization: return;
    case cudaLaunchAttributeDeviceUpdatableKernelNode:
      if (value.deviceUpdatableKernelNode.deviceUpdatable == 0) return;
      refuse(Status::kNotSupported, "kernel nodes that a kernel updates");
    default:
      refuse(Status::kInvalidValue, "a launch has no attribute {}", static_cast<int>(attribute.id));
  }
}

Dim3 dim3_of(dim3 size) { return {size.x, size.y, size.z}; }

struct Configuration {
  device::LaunchShape shape;
  std::optional<int> priority;
};

Configuration read(const cudaLaunchConfig_t& config) {
  Configuration asked{{dim3_of(config.gridDim), dim3_of(config.blockDim), config.dynamicSmemBytes}};
  if (config.numAttrs == 0) return asked;
  for (const cudaLaunchAttribute& attribute : std::span(&at(config.attrs), config.numAttrs)) {
    apply(attribute, asked.shape, asked.priority);
  }
  return asked;
}

/// CUDA may signal them as late as the kernel's end, and here it always does.
void record_launch_events(device::Device& device, const cudaLaunchConfig_t& config) {
  for (const cudaLaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
    const auto record = [&](cudaEvent_t event, int flags) {
      device.record(device::EventId{number(event)}, stream_of(config.stream),
                    (flags & cudaEventRecordExternal) != 0);
    };
    const cudaLaunchAttributeValue& value = attribute.val;
    if (attribute.id == cudaLaunchAttributeProgrammaticEvent) {
      record(value.programmaticEvent.event, value.programmaticEvent.flags);
    } else if (attribute.id == cudaLaunchAttributeLaunchCompletionEvent) {
      record(value.launchCompletionEvent.event, value.launchCompletionEvent.flags);
    }
  }
}

void launch(const cudaLaunchConfig_t& config, const void* function, void** arguments) {
  device::Device& device = the_device();
  device.submit(prepare_launch(device, config, function, arguments), stream_of(config.stream));
  record_launch_events(device, config);
  if (launches_block() && !graph::any_capture()) device.synchronize(stream_of(config.stream));
}

}  // namespace

device::Launch prepare_launch(device::Device& device, const cudaLaunchConfig_t& config,
                              const void* function, void** arguments) {
  const Configuration asked = read(config);
  device::Launch prepared = device.prepare(kernel_at(function), asked.shape, arguments);
  prepared.priority = asked.priority;
  prepared.function = number(function);
  const auto attributes = std::as_bytes(std::span(config.attrs, config.numAttrs));
  prepared.attributes.assign(attributes.begin(), attributes.end());
  return prepared;
}

}  // namespace warpwise::cuda

using namespace warpwise::cuda;

// NOLINTBEGIN(bugprone-reserved-identifier)

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                     cudaStream_t stream) {
  pending = new PendingLaunch{{grid, block, shared_bytes, stream}, pending};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes,
                                       void* stream) {
  return call("a kernel launch", [&] {
    if (pending == nullptr) {
      refuse(Status::kMissingConfiguration, "a __global__ function was called without <<<>>>");
    }
    const PendingLaunch top = *pending;
    delete pending;
    pending = top.outer;
    at(grid) = top.config.gridDim;
    at(block) = top.config.blockDim;
    at(shared_bytes) = top.config.dynamicSmemBytes;
    at(static_cast<cudaStream_t*>(stream)) = top.config.stream;
  });
}

cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* host_function) {
  // Unchecked: nvcc's code asks only once, and the launch will say what is wrong.
  return call(__func__, [&] { at(kernel) = as_pointer<cudaKernel_t>(number(host_function)); });
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments,
                               size_t shared_bytes, cudaStream_t stream) {
  return call("a kernel launch", [&] {
    launch({grid, block, shared_bytes, stream}, kernel, arguments);
  });
}

// NOLINTEND(bugprone-reserved-identifier)

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                             size_t shared_bytes, cudaStream_t stream) {
  return call(__func__, [&] { launch({grid, block, shared_bytes, stream}, function, arguments); });
}

cudaError_t cudaLaunchCooperativeKernel(const void* function, dim3 grid, dim3 block,
                                        void** arguments, size_t shared_bytes,
                                        cudaStream_t stream) {
  cudaLaunchAttribute cooperative{cudaLaunchAttributeCooperative};
  cooperative.val.cooperative = 1;
  return call(__func__, [&] {
    launch({grid, block, shared_bytes, stream, &cooperative, 1}, function, arguments);
  });
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function,
                                void** arguments) {
  return call(__func__, [&] { launch(at(config), function, arguments); });
}

cudaError_t cudaOccupancyMaxActiveClusters(int* clusters, const void* function,
                                           const cudaLaunchConfig_t* config) {
  return call(__func__, [&] {
    at(clusters) = static_cast<int>(
        the_device().max_active_clusters(kernel_at(function), read(at(config)).shape));
  });
}

cudaError_t cudaOccupancyMaxPotentialClusterSize(int* blocks, const void* function,
                                                 const cudaLaunchConfig_t* config) {
  return call(__func__, [&] {
    at(blocks) = static_cast<int>(
        the_device().max_cluster_size(kernel_at(function), read(at(config)).shape));
  });
}
