// Streams and events.

#include <memory>
#include <optional>
#include <tuple>

#include "cuda/driver/context.h"

namespace warpwise::cuda {
namespace {

struct StreamCallback {
  CUstreamCallback function;
  void* data;
};

void call_back(cudaStream_t stream, cudaError_t fault, void* data) {
  const auto* const callback = static_cast<StreamCallback*>(data);
  callback->function(stream, result_of(fault), callback->data);
  delete callback;
}

/// Nothing for a stream that the runtime made, which could be in any context of its device.
std::optional<CUcontext> known_context_of(CUstream stream) {
  if (number(stream) <= number(CU_STREAM_PER_THREAD)) return current_context();
  return owner_of(Resource::kStream, number(stream));
}

/// The only flag for recording or awaiting an event makes it a node of a graph.
void check_event_flags(CUstream stream, unsigned flags) {
  if (flags == 0) return;
  cudaStreamCaptureStatus status{};
  runtime(cudaStreamIsCapturing, stream, &status);
  if (status == cudaStreamCaptureStatusNone) {
    refuse(Status::kInvalidValue, "the flags must be 0 unless the stream is being captured");
  }
}

}  // namespace
}  // namespace warpwise::cuda

using namespace warpwise::cuda;

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int priority) {
  return context_call(__func__, [&] {
    runtime(cudaStreamCreateWithPriority, stream, flags, priority);
    own(Resource::kStream, number(*stream));
  });
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  const OnBehalfOfDriver scope(__func__);
  return cuStreamCreateWithPriority(stream, flags, 0);
}

CUresult cuStreamDestroy(CUstream stream) {
  return initialised_call(__func__, [&] {
    runtime(cudaStreamDestroy, stream);
    disown(Resource::kStream, number(stream));
  });
}

CUresult cuStreamGetPriority(CUstream stream, int* priority) {
  return relay_in(stream, __func__, cudaStreamGetPriority, stream, priority);
}

CUresult cuStreamGetFlags(CUstream stream, unsigned* flags) {
  return relay_in(stream, __func__, cudaStreamGetFlags, stream, flags);
}

CUresult cuStreamGetId(CUstream stream, unsigned long long* id) {
  return relay_in(stream, __func__, cudaStreamGetId, stream, id);
}

CUresult cuStreamGetDevice(CUstream stream, CUdevice* device) {
  return relay_in(stream, __func__, cudaStreamGetDevice, stream, device);
}

CUresult cuStreamGetCtx_v2(CUstream stream, CUcontext* context, CUgreenCtx* green) {
  return initialised_call(__func__, [&] {
    CUcontext found = context_of(stream);
    if (context != nullptr || green == nullptr) at(context) = found;
    if (green != nullptr) *green = nullptr;
  });
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  return cuStreamGetCtx_v2(stream, context, nullptr);
}

CUresult cuStreamGetGreenCtx(CUstream stream, CUgreenCtx* green) {
  const OnBehalfOfDriver scope(__func__);
  return cuStreamGetCtx_v2(stream, nullptr, green);
}

CUresult cuStreamGetAttribute(CUstream stream, CUstreamAttrID attribute, CUstreamAttrValue* value) {
  return relay_in(stream, __func__, cudaStreamGetAttribute, stream, attribute, value);
}

CUresult cuStreamSetAttribute(CUstream stream, CUstreamAttrID attribute,
                              const CUstreamAttrValue* value) {
  return relay_in(stream, __func__, cudaStreamSetAttribute, stream, attribute, value);
}

CUresult cuStreamCopyAttributes(CUstream to, CUstream from) {
  return initialised_call(__func__, [&] {
    const auto target = known_context_of(to);
    const auto source = known_context_of(from);
    if (target && source && target != source) {
      refuse(Status::kInvalidValue, "the streams belong to different contexts");
    }
    return cudaStreamCopyAttributes(to, from);
  });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return relay_in(stream, __func__, cudaStreamSynchronize, stream);
}

CUresult cuStreamQuery(CUstream stream) {
  return relay_in(stream, __func__, cudaStreamQuery, stream);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return initialised_call(__func__, [&] {
    context_of(stream);
    check_event_flags(stream, flags);
    return cudaStreamWaitEvent(stream, event, flags);
  });
}

CUresult cuStreamAttachMemAsync(CUstream stream, CUdeviceptr address, size_t bytes,
                                unsigned flags) {
  return relay_in(stream, __func__, cudaStreamAttachMemAsync, stream, address, bytes, flags);
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  return relay_in(stream, __func__, cudaLaunchHostFunc, stream, function, data);
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback function, void* data,
                             unsigned flags) {
  return initialised_call(__func__, [&] {
    context_of(stream);
    auto callback = std::make_unique<StreamCallback>(StreamCallback{&at(function), data});
    runtime(cudaStreamAddCallback, stream, call_back, callback.get(), flags);
    std::ignore = callback.release();
  });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return context_call(__func__, [&] {
    runtime(cudaEventCreateWithFlags, event, flags);
    own(Resource::kEvent, number(*event));
  });
}

CUresult cuEventDestroy(CUevent event) {
  return initialised_call(__func__, [&] {
    runtime(cudaEventDestroy, event);
    disown(Resource::kEvent, number(event));
  });
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags) {
  return initialised_call(__func__, [&] {
    if (const auto context = known_context_of(stream)) check_event_in(*context, event);
    check_event_flags(stream, flags);
    return cudaEventRecordWithFlags(event, stream, flags);
  });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  const OnBehalfOfDriver scope(__func__);
  return cuEventRecordWithFlags(event, stream, CU_EVENT_RECORD_DEFAULT);
}

CUresult cuEventQuery(CUevent event) { return relay_anywhere(__func__, cudaEventQuery, event); }

CUresult cuEventSynchronize(CUevent event) {
  return relay_anywhere(__func__, cudaEventSynchronize, event);
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return relay_anywhere(__func__, cudaEventElapsedTime, milliseconds, start, end);
}
