// There is one context, the runtime's. It is current wherever a thread has not chosen otherwise.

#include <cstdint>

#include "cuda/driver/call.h"

namespace warpwise::cuda {
namespace {

constexpr auto kInvalidContext = static_cast<Status>(CUDA_ERROR_INVALID_CONTEXT);

/// How many times this thread's stack holds the context.
thread_local uint64_t context_depth = 1;

void check_context(CUcontext context) {
  if (context != the_context()) refuse(kInvalidContext, "there is no such context");
}

/// A null argument stands for the current context.
void check_context_or_current(CUcontext context) {
  if (context != nullptr) return check_context(context);
  if (context_depth == 0) refuse(kInvalidContext, "this thread has no current context");
}

}  // namespace
}  // namespace warpwise::cuda

using namespace warpwise::cuda;

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return driver_call(__func__, [&] {
    check_device(device);
    at(context) = the_context();
  });
}

// The runtime keeps its own hold on the context, so this is never the last.
CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return driver_call(__func__, [&] { check_device(device); });
}

CUresult cuCtxCreate(CUcontext* context, CUctxCreateParams* parameters, unsigned flags,
                     CUdevice device) {
  return driver_call(__func__, [&] {
    check_device(device);
    check_flags(flags, CU_CTX_FLAGS_MASK);
    if (parameters != nullptr &&
        (parameters->numExecAffinityParams != 0 || parameters->cigParams != nullptr)) {
      refuse(Status::kNotSupported, "a context with part of the GPU, or shared with graphics");
    }
    at(context) = the_context();
    ++context_depth;
  });
}

CUresult cuCtxDestroy(CUcontext context) {
  return driver_call(__func__, [&] {
    check_context(context);
    if (context_depth > 0) --context_depth;
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return driver_call(__func__, [&] { at(context) = context_depth > 0 ? the_context() : nullptr; });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return driver_call(__func__, [&] {
    if (context != nullptr) check_context(context);
    if (context_depth > 0) --context_depth;
    if (context != nullptr) ++context_depth;
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return driver_call(__func__, [&] {
    check_context(context);
    ++context_depth;
  });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return driver_call(__func__, [&] {
    check_context_or_current(nullptr);
    --context_depth;
    if (context != nullptr) *context = the_context();
  });
}

CUresult cuCtxGetDevice_v2(CUdevice* device, CUcontext context) {
  return driver_call("cuCtxGetDevice", [&] {
    check_context_or_current(context);
    at(device) = 0;
  });
}

CUresult cuCtxGetDevice(CUdevice* device) { return cuCtxGetDevice_v2(device, nullptr); }

// A reset ends the context, though the next has the same handle.
CUresult cuCtxGetId(CUcontext context, unsigned long long* id) {
  return driver_call(__func__, [&] {
    check_context_or_current(context);
    at(id) = the_device().resets() + 1;
  });
}

CUresult cuCtxSynchronize_v2(CUcontext context) {
  return driver_call("cuCtxSynchronize", [&] {
    check_context_or_current(context);
    the_device().synchronize();
  });
}

CUresult cuCtxSynchronize() { return cuCtxSynchronize_v2(nullptr); }
