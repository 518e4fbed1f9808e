#include <climits>
#include <utility>

#include "cuda/runtime/call.h"
#include "cuda/runtime/host_call.h"

namespace warpwise::cuda {
namespace {

void create_stream(cudaStream_t* stream, unsigned flags, int priority) {
  check_flags(flags, cudaStreamNonBlocking);
  cudaStream_t& result = at(stream);
  result = as_pointer<cudaStream_t>(
      the_device().create_stream({flags == cudaStreamNonBlocking, clamp_priority(priority)}));
}

device::StreamOptions options_of(cudaStream_t stream) {
  return the_device().stream_options(stream_of(stream));
}

void create_event(cudaEvent_t* event, unsigned flags) {
  check_flags(flags, cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess);
  const bool timed = (flags & cudaEventDisableTiming) == 0;
  if (timed && (flags & cudaEventInterprocess) != 0) {
    refuse(Status::kInvalidValue, "cudaEventInterprocess needs cudaEventDisableTiming");
  }
  cudaEvent_t& result = at(event);
  result = as_pointer<cudaEvent_t>(the_device().create_event(timed));
}

device::EventId event_of(cudaEvent_t event) { return device::EventId{number(event)}; }

}  // namespace
}  // namespace warpwise::cuda

using namespace warpwise::cuda;

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return call(__func__, [&] {
    if (least != nullptr) *least = clamp_priority(INT_MAX);
    if (greatest != nullptr) *greatest = clamp_priority(INT_MIN);
  });
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return call(__func__, [&] { create_stream(stream, cudaStreamDefault, 0); });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return call(__func__, [&] { create_stream(stream, flags, 0); });
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority) {
  return call(__func__, [&] { create_stream(stream, flags, priority); });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return call(__func__, [&] { the_device().destroy_stream(stream_of(stream)); });
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned* flags) {
  return call(__func__, [&] {
    at(flags) = options_of(stream).non_blocking ? cudaStreamNonBlocking : cudaStreamDefault;
  });
}

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int* priority) {
  return call(__func__, [&] { at(priority) = options_of(stream).priority; });
}

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long* id) {
  return call(__func__, [&] {
    // Every device's legacy stream has the serial number 0.
    const uint64_t serial = the_device().stream_serial(stream_of(stream));
    at(id) = serial != 0 ? serial : uint64_t{the_device().ordinal()} << 48;
  });
}

cudaError_t cudaStreamGetDevice(cudaStream_t stream, int* ordinal) {
  return call(__func__, [&] {
    at(ordinal) = static_cast<int>(the_device().device_of(stream_of(stream)).ordinal());
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return call(__func__, [&] { the_device().synchronize(stream_of(stream)); });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return query(__func__, [&] { return the_device().query(stream_of(stream)); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return call(__func__, [&] {
    check_flags(flags, cudaEventWaitExternal);
    the_device().wait_for(event_of(event), stream_of(stream), flags != 0);
  });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  return call(__func__,
              [&] { the_device().call_on_host(host_call_of(function, data), stream_of(stream)); });
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* data,
                                  unsigned flags) {
  return call(__func__, [&] {
    at(callback);
    check_flags(flags, 0);
    the_device().call_on_host(
        [=](Status fault) { callback(stream, static_cast<cudaError_t>(fault), data); },
        stream_of(stream));
  });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return call(__func__, [&] { create_event(event, cudaEventDefault); });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return call(__func__, [&] { create_event(event, flags); });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return call(__func__, [&] { the_device().destroy_event(event_of(event)); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return call(__func__, [&] { the_device().record(event_of(event), stream_of(stream)); });
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return call(__func__, [&] {
    check_flags(flags, cudaEventRecordExternal);
    the_device().record(event_of(event), stream_of(stream), flags != 0);
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return call(__func__, [&] { the_device().synchronize(event_of(event)); });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return query(__func__, [&] { return the_device().query(event_of(event)); });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return call(__func__, [&] {
    at(milliseconds) =
        static_cast<float>(the_device().elapsed_ns(event_of(start), event_of(end)) * 1e-6);
  });
}
