#include "cuda/runtime/call.h"

#include <algorithm>
#include <utility>

#include "cuda/runtime/unsupported.h"
#include "device/architecture.h"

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
  last_error = status;
  return static_cast<cudaError_t>(status);
}

int unsupported_call(const char* name) {
  report_unsupported(name);
  return remember(Status::kNotSupported);
}

void check_device(int ordinal) {
  if (ordinal != 0) refuse(Status::kInvalidDevice, "there is no device {}, only device 0", ordinal);
}

void check_flags(uint64_t flags, uint64_t allowed) {
  if ((flags & ~allowed) != 0) {
    refuse(Status::kInvalidValue, "the flags {:#x} mean nothing here", flags & ~allowed);
  }
}

void check_range(const char* what, int64_t value, int64_t least, int64_t most) {
  if (value < least || value > most) {
    refuse(Status::kInvalidValue, "{} is {}, and must be from {} to {}", what, value, least, most);
  }
}

int clamp_priority(int priority) {
  const uint32_t architecture = device::own_architecture(the_device().gpu());
  if (architecture < 35) return 0;
  return std::clamp(priority, architecture < 70 ? -1 : -5, 0);
}

std::optional<uint32_t> carveout_of(cudaFuncCache preference) {
  check_range("the preference", preference, cudaFuncCachePreferNone, cudaFuncCachePreferEqual);
  switch (preference) {
    case cudaFuncCachePreferShared: return 100;
    case cudaFuncCachePreferEqual: return 50;
    case cudaFuncCachePreferL1: return 0;
    default: return std::nullopt;
  }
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
