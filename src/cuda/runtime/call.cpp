#include "cuda/runtime/call.h"

#include <utility>

#include "cuda/front/carveout.h"
#include "cuda/runtime/unsupported.h"

namespace warpwise::cuda {
namespace {

thread_local Status last_error = Status::kSuccess;
thread_local device::StreamId null_stream = device::StreamId::kLegacy;

/// A kernel's fault cannot be cleared by asking for it.
cudaError_t or_fault(const char* name, Status error) {
  Status fault = Status::kSuccess;
  call(name, [&] { fault = the_device().fault(); });
  return static_cast<cudaError_t>(fault != Status::kSuccess ? fault : error);
}

}  // namespace

cudaError_t remember(Status status) {
  if (driver_function() == nullptr) last_error = status;
  return static_cast<cudaError_t>(status);
}

int unsupported_call(const char* name) {
  report_unsupported(name_for_user(name));
  return remember(Status::kNotSupported);
}

std::optional<uint32_t> carveout_of(cudaFuncCache preference) {
  check_range("the preference", preference, cudaFuncCachePreferNone, cudaFuncCachePreferEqual);
  return carveout_percent_of(preference);
}

device::StreamId stream_of(cudaStream_t stream) {
  return stream == nullptr ? null_stream : device::StreamId{number(stream)};
}

PerThreadDefault::PerThreadDefault() { null_stream = device::StreamId::kPerThread; }
PerThreadDefault::~PerThreadDefault() { null_stream = device::StreamId::kLegacy; }

}  // namespace warpwise::cuda

using namespace warpwise::cuda;

cudaError_t cudaGetLastError() {
  return or_fault(__func__, std::exchange(last_error, Status::kSuccess));
}

cudaError_t cudaPeekAtLastError() { return or_fault(__func__, last_error); }
