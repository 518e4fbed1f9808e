// The one call that NVIDIA's runtime does not have. include/warpwise/quco/unit.h looks for it.

#include "base/host_memory.h"
#include "cuda/runtime/call.h"
#include "cuda/runtime/registry.h"
#include "warpwise/quco/interface.h"

namespace warpwise::cuda {
namespace {

void check_record(const char* name, const void* record, size_t bytes) {
  if (number(record) % alignof(uint32_t) != 0 || !host_has_mapped(number(record), bytes)) {
    refuse(Status::kInvalidValue, "the pointer to the {} is null, misaligned or wild", name);
  }
}

/// Before anything else is read, since another version's records may be shorter.
void check_interface_version(const quco::Request* request) {
  check_record("request", request, sizeof request->version);
  if (request->version == quco::kInterfaceVersion) return;
  refuse(Status::kInvalidValue,
         "the request has version {}, and the unit takes {}. Rebuild the program with this "
         "warpwise's headers",
         request->version, quco::kInterfaceVersion);
}

}  // namespace
}  // namespace warpwise::cuda

using namespace warpwise::cuda;

extern "C" cudaError_t warpwiseQucoConfigure(const void* kernel, warpwise::quco::Request* request,
                                             warpwise::quco::Configuration* configuration) {
  return call("configuring tile queues", [&] {
    check_interface_version(request);
    check_record("request", request, sizeof *request);
    check_record("configuration", configuration, sizeof *configuration);
    the_device().configure_queues(kernel_at(kernel), *request, *configuration);
  });
}
