#include "embedded/launcher.h"

#include <algorithm>
#include <span>

#include "base/error.h"
#include "cuda/front/carveout.h"
#include "device/kernel.h"
#include "embedded/calls.h"
#include "embedded/context.h"
#include "embedded/cuda_backend.h"
#include "embedded/decision_log.h"
#include "embedded/measurement.h"
#include "embedded/settings.h"
#include "embedded/unnoticed.h"

namespace warpwise::embedded {
namespace {

std::span<const cudaLaunchAttribute> attributes_of(const cudaLaunchConfig_t& config) {
  if (config.attrs == nullptr && config.numAttrs != 0) fail("its attributes are a null pointer");
  return {config.attrs, config.numAttrs};
}

/// The others tie blocks to each other, or the launch to those around it.
void check_attribute(const cudaLaunchAttribute& attribute) {
  switch (attribute.id) {
    case cudaLaunchAttributeIgnore:
    case cudaLaunchAttributePriority:
    case cudaLaunchAttributeAccessPolicyWindow:
    case cudaLaunchAttributeMemSyncDomain:
    case cudaLaunchAttributeMemSyncDomainMap:
    case cudaLaunchAttributePreferredSharedMemoryCarveout: return;
    case cudaLaunchAttributeCooperative:
      if (attribute.val.cooperative != 0) fail("the launch is cooperative");
      return;
    case cudaLaunchAttributeClusterDimension: fail("the launch has clusters");
    default: fail("the launch has the attribute {}", static_cast<int>(attribute.id));
  }
}

void check_not_captured(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream, &status), "asking about the stream");
  if (status != cudaStreamCaptureStatusNone) fail("the launch is being captured");
}

Dim3 size_of(dim3 size) { return {size.x, size.y, size.z}; }

bool is_within(Dim3 size, Dim3 most) {
  return size.count() != 0 && size.x <= most.x && size.y <= most.y && size.z <= most.z;
}

/// The copy may need fewer registers than the original, and must not run where that would fail.
void check_shape(const placer::Launch& launch, const cudaFuncAttributes& own,
                 const spec::Gpu& gpu) {
  if (own.clusterDimMustBeSet != 0 || own.requiredClusterWidth != 0) {
    fail("the launch has clusters");
  }
  if (!is_within(launch.grid, device::max_grid(gpu)) ||
      !is_within(launch.block, device::kMaxBlock) ||
      launch.block.count() > static_cast<uint64_t>(own.maxThreadsPerBlock) ||
      launch.dynamic_shared_bytes > static_cast<uint64_t>(own.maxDynamicSharedSizeBytes)) {
    fail("the launch is not valid");
  }
}

std::span<const void* const> checked_arguments(void** arguments, size_t count) {
  if (count != 0 &&
      (arguments == nullptr || std::count(arguments, arguments + count, nullptr) != 0)) {
    fail("the launch is not valid");
  }
  return {arguments, count};
}

/// The first that is set, of the launch's, the kernel's two and the device's.
std::optional<uint32_t> carveout_for(const cudaLaunchConfig_t& config, const Preferences& own) {
  int percent = own.carveout;
  for (const cudaLaunchAttribute& attribute : attributes_of(config)) {
    if (attribute.id != cudaLaunchAttributePreferredSharedMemoryCarveout) continue;
    const auto asked = static_cast<int>(attribute.val.sharedMemCarveout);
    if (asked != cudaSharedmemCarveoutDefault) percent = asked;
  }
  if (percent != cudaSharedmemCarveoutDefault) return std::clamp(percent, 0, 100);
  cudaFuncCache cache = own.cache;
  if (cache == cudaFuncCachePreferNone) {
    check(cudaDeviceGetCacheConfig(&cache), "asking for the cache configuration");
  }
  return cuda::carveout_percent_of(cache);
}

bool place_and_launch(const RegisteredKernel& registered, const cudaLaunchConfig_t& config,
                      void** arguments) {
  std::ranges::for_each(attributes_of(config), check_attribute);
  check_not_captured(config.stream);
  // This also makes the context current, as the launch would have.
  cudaFuncAttributes own{};
  check(cudaFuncGetAttributes(&own, registered.host_function), "asking about the kernel");
  const std::shared_ptr<Context> context = current_context();
  if (!context->can_place()) return false;

  placer::Launch launch{size_of(config.gridDim), size_of(config.blockDim), config.dynamicSmemBytes,
                        static_cast<uint32_t>(own.numRegs)};
  check_shape(launch, own, context->gpu());
  unsigned long long stream_id = 0;
  check(cudaStreamGetId(config.stream, &stream_id), "asking about the stream");
  launch.stream = stream_id;

  const std::shared_ptr<PlacedKernel> kernel = context->kernel(registered);
  const std::scoped_lock lock(kernel->mutex);
  const bool is_first = !kernel->placer;
  context->prepare(*kernel, registered);
  const Preferences preferences{own.preferredShmemCarveout, kernel->cache};
  launch.carveout_percent = carveout_for(config, preferences);
  launch.arguments = checked_arguments(arguments, kernel->parameters);

  CudaBackend backend(registered, config, launch, context->resources());
  const placer::Decision decision = kernel->placer->place(launch, backend);
  log_decision(registered, decision.record, kernel->orders);
  if (is_first || decision.record.effort.builds != 0) Measurement::restart_clock();
  if (decision.code) backend.launch(decision, preferences);
  return decision.code != nullptr;
}

}  // namespace

bool launch_placed(const void* function, cudaLaunchConfig_t config, void** arguments,
                   cudaStream_t null_stream) noexcept {
  if (!settings().enabled) return false;
  const std::optional<RegisteredKernel> kernel = registry().find_kernel(function);
  if (!kernel || kernel->passed_over) return false;
  if (config.stream == nullptr) config.stream = null_stream;
  const Unnoticed unnoticed;
  try {
    if (unnoticed.error_pending()) fail("the program has not yet read an earlier call's error");
    return place_and_launch(*kernel, config, arguments);
  } catch (const std::exception& error) {
    log_left_alone(*kernel, error.what());
    Measurement::restart_clock();
    return false;
  }
}

void note_cache_preference(const void* function, cudaFuncCache preference) noexcept {
  if (!settings().enabled) return;
  const std::optional<RegisteredKernel> registered = registry().find_kernel(function);
  if (!registered) return;
  const Unnoticed unnoticed;
  try {
    const std::shared_ptr<PlacedKernel> kernel = current_context()->kernel(*registered);
    const std::scoped_lock lock(kernel->mutex);
    kernel->cache = preference;
  } catch (const std::exception& error) {
    log_left_alone(*registered, error.what());
  }
}

}  // namespace warpwise::embedded
