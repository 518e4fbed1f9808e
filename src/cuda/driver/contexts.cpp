// The calls about contexts.

#include "cuda/driver/context.h"
#include "cuda/graph/capture.h"

namespace warpwise::cuda {
namespace {

/// What every context made since CUDA 3.2 reports.
constexpr unsigned kContextApiVersion = 3020;

CUcontext or_current(CUcontext context) { return context != nullptr ? context : current_context(); }

void destroy_context(CUcontext context) {
  if (context == nullptr) refuse(Status::kInvalidValue, "the context is a null pointer");
  if (is_primary(context)) {
    refuse(status_of(CUDA_ERROR_INVALID_CONTEXT),
           "the context is a primary one: use cuDevicePrimaryCtxRelease");
  }
  if (top_context() == context) pop_context();
  end_context(context);
}

CUdevice peer_of(CUcontext peer) {
  if (peer == current_context()) {
    refuse(status_of(CUDA_ERROR_INVALID_CONTEXT), "a context is not its own peer");
  }
  if (device_of(peer) == device_of(current_context())) {
    refuse(status_of(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED), "both contexts are on one device");
  }
  return device_of(peer);
}

}  // namespace
}  // namespace warpwise::cuda

using namespace warpwise::cuda;

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return initialised_call(__func__, [&] {
    at(context) = primary_context(device);
    hold(*context);
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return initialised_call(__func__, [&] { let_go(primary_context(device)); });
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
  return initialised_call(__func__, [&] { end_context(primary_context(device)); });
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned flags) {
  return initialised_call(__func__, [&] { set_flags(primary_context(device), flags); });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* active) {
  return initialised_call(__func__, [&] {
    at(flags) = flags_of(primary_context(device));
    at(active) = is_active(primary_context(device)) ? 1 : 0;
  });
}

CUresult cuCtxCreate(CUcontext* context, CUctxCreateParams* parameters, unsigned flags,
                     CUdevice device) {
  return initialised_call(__func__, [&] {
    CUcontext& result = at(context);
    if (parameters != nullptr && parameters->numExecAffinityParams != 0) {
      refuse(status_of(CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY), "part of a GPU needs MPS");
    }
    if (parameters != nullptr && parameters->cigParams != nullptr) {
      refuse(Status::kNotSupported, "a context that is shared with graphics");
    }
    result = create_context(device, flags);
    push_context(result);
  });
}

CUresult cuCtxDestroy(CUcontext context) {
  return initialised_call(__func__, [&] { destroy_context(context); });
}

CUresult cuCtxAttach(CUcontext* context, unsigned flags) {
  return context_call(__func__, [&] {
    check_flags(flags, 0);
    at(context) = current_context();
    hold(*context);
  });
}

CUresult cuCtxDetach(CUcontext context) {
  return context_call(__func__, [&] {
    if (context != current_context()) {
      refuse(status_of(CUDA_ERROR_INVALID_CONTEXT), "the context is not the current one");
    }
    let_go(context);
    if (!is_active(context)) pop_context();
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return initialised_call(__func__, [&] { at(context) = top_context(); });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return initialised_call(__func__, [&] {
    if (context != nullptr) device_of(context);
    pop_context();
    if (context != nullptr) push_context(context);
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return initialised_call(__func__, [&] { push_context(context); });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return initialised_call(__func__, [&] {
    CUcontext top = top_context();
    if (top == nullptr) current_context();
    pop_context();
    if (context != nullptr) *context = top;
  });
}

CUresult cuCtxGetDevice_v2(CUdevice* device, CUcontext context) {
  return initialised_call(__func__, [&] {
    // With no warning: asking is how libraries tell whether there is a context.
    if (context == nullptr && top_context() == nullptr) {
      refuse(status_of(CUDA_ERROR_INVALID_CONTEXT), "");
    }
    at(device) = device_of(or_current(context));
  });
}

CUresult cuCtxGetDevice(CUdevice* device) { return cuCtxGetDevice_v2(device, nullptr); }

CUresult cuCtxGetId(CUcontext context, unsigned long long* id) {
  return initialised_call(__func__, [&] { at(id) = id_of(or_current(context)); });
}

CUresult cuCtxGetApiVersion(CUcontext context, unsigned* version) {
  return initialised_call(__func__, [&] {
    device_of(or_current(context));
    at(version) = kContextApiVersion;
  });
}

CUresult cuCtxGetFlags(unsigned* flags) {
  return context_call(__func__, [&] { at(flags) = flags_of(current_context()); });
}

CUresult cuCtxSetFlags(unsigned flags) {
  return context_call(__func__, [&] { set_flags(current_context(), flags); });
}

CUresult cuCtxSynchronize_v2(CUcontext context) {
  return initialised_call(__func__, [&] {
    const UsingDevice scope(device_of(or_current(context)));
    return cudaDeviceSynchronize();
  });
}

CUresult cuCtxSynchronize() { return cuCtxSynchronize_v2(nullptr); }

// These two make the host wait, where a GPU would only order its own work.

CUresult cuCtxRecordEvent(CUcontext context, CUevent event) {
  return initialised_call(__func__, [&] {
    const UsingDevice scope(device_of(or_current(context)));
    check_event_in(or_current(context), event);
    runtime(cudaDeviceSynchronize);
    runtime(cudaEventRecord, event, CU_STREAM_LEGACY);
  });
}

CUresult cuCtxWaitEvent(CUcontext context, CUevent event) {
  return initialised_call(__func__, [&] {
    const UsingDevice scope(device_of(or_current(context)));
    // It refuses and invalidates a capture on this device, of any mode.
    if (graph::any_capture()) runtime(cudaDeviceSynchronize);
    const cudaError_t error = cudaEventSynchronize(event);
    return error == cudaErrorCapturedEvent ? cudaErrorStreamCaptureUnsupported : error;
  });
}

CUresult cuCtxGetLimit(size_t* value, CUlimit limit) {
  return relay(__func__, cudaDeviceGetLimit, value, limit);
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
  return relay(__func__, cudaDeviceSetLimit, limit, value);
}

CUresult cuCtxGetCacheConfig(CUfunc_cache* preference) {
  return relay(__func__, cudaDeviceGetCacheConfig, preference);
}

CUresult cuCtxSetCacheConfig(CUfunc_cache preference) {
  return relay(__func__, cudaDeviceSetCacheConfig, preference);
}

CUresult cuCtxGetSharedMemConfig(CUsharedconfig* banks) {
  return relay(__func__, cudaDeviceGetSharedMemConfig, banks);
}

CUresult cuCtxSetSharedMemConfig(CUsharedconfig banks) {
  return relay(__func__, cudaDeviceSetSharedMemConfig, banks);
}

CUresult cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  return relay(__func__, cudaDeviceGetStreamPriorityRange, least, greatest);
}

CUresult cuCtxResetPersistingL2Cache() { return relay(__func__, cudaCtxResetPersistingL2Cache); }

CUresult cuCtxGetExecAffinity(CUexecAffinityParam* affinity, CUexecAffinityType type) {
  return context_call(__func__, [&] {
    if (type != CU_EXEC_AFFINITY_TYPE_SM_COUNT) {
      refuse(status_of(CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY), "there is no such kind of affinity");
    }
    at(affinity).type = type;
    runtime(cudaDeviceGetAttribute, &affinity->param.smCount.val, cudaDevAttrMultiProcessorCount,
            device_of(current_context()));
  });
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  return context_call(__func__, [&] { return cudaDeviceEnablePeerAccess(peer_of(peer), flags); });
}

CUresult cuCtxDisablePeerAccess(CUcontext peer) {
  return context_call(__func__, [&] { return cudaDeviceDisablePeerAccess(peer_of(peer)); });
}
