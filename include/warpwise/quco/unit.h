// The program's side of the launch handshake. See docs/quco-unit.md.

#pragma once

#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <cstdlib>
#include <cstring>

#include "warpwise/quco/host_table.h"
#include "warpwise/quco/interface.h"
#include "warpwise/quco/policy.h"

namespace warpwise::quco {
namespace detail {

using UnitCall = cudaError_t (*)(const void* kernel, Request*, Configuration*);

/// Null with NVIDIA's runtime, or if the user has asked for the host's policy.
inline UnitCall find_unit() {
  const char* on_host = std::getenv("WARPWISE_QUCO_ON_HOST");
  if (on_host != nullptr && *on_host != '\0' && std::strcmp(on_host, "0") != 0) return nullptr;
  return reinterpret_cast<UnitCall>(dlsym(RTLD_DEFAULT, "warpwiseQucoConfigure"));
}

}  // namespace detail

/// Call it just before launching `kernel`, on the same thread. The caller fills in all of the
/// request but `work`, which the unit takes from the kernel's PTX.
///
/// Queues that cannot fit give cudaErrorLaunchOutOfResources, with the numbers in `configuration`.
/// A bad request gives cudaErrorInvalidValue.
inline cudaError_t configure_launch(const void* kernel, Request& request,
                                    Configuration& configuration) {
  static const detail::UnitCall unit = detail::find_unit();
  configuration = {};
  if (unit != nullptr) return unit(kernel, &request, &configuration);

  Table table{};
  if (const cudaError_t error = host_table(table); error != cudaSuccess) return error;
  configure(table, request, configuration);
  if (configuration.status == Status::kConfigured) return cudaSuccess;
  return configuration.status == Status::kTooLarge ? cudaErrorLaunchOutOfResources
                                                   : cudaErrorInvalidValue;
}

}  // namespace warpwise::quco
