// Stream capture, and the time that graphs take.

#include <thread>
#include <vector>

#include "helpers.h"

cudaStreamCaptureStatus status_of(cudaStream_t stream) {
  cudaStreamCaptureStatus status{};
  OK(cudaStreamIsCapturing(stream, &status));
  return status;
}

void wait_for(cudaStream_t waiter, cudaStream_t other) {
  static const cudaEvent_t event = new_event();
  OK(cudaEventRecord(event, other));
  OK(cudaStreamWaitEvent(waiter, event));
}

void fork_and_join(int* word) {
  const cudaStream_t origin = new_stream(), side = new_stream();
  static int back = 0, seen = 0;
  const cudaGraph_t graph = captured(origin, [&] {
    OK(cudaMemsetAsync(word, 0, 4, origin));
    append<<<1, 1, 0, origin>>>(word, 1);
    wait_for(side, origin);
    CHECK(status_of(side) == cudaStreamCaptureStatusActive);
    busy<<<1, 1, 0, origin>>>(0);
    append<<<1, 1, 0, side>>>(word, 2);
    wait_for(origin, side);
    OK(cudaMemcpyAsync(&back, word, 4, cudaMemcpyDeviceToHost, origin));
    OK(cudaLaunchHostFunc(
        origin, [](void*) { seen += back; }, nullptr));
  });
  CHECK(has_shape(graph, 6, 6) && status_of(side) == cudaStreamCaptureStatusNone);
  OK(cudaDeviceSynchronize());
  CHECK(seen == 0);
  const cudaGraphExec_t executable = instantiate(graph);
  OK(cudaGraphLaunch(executable, origin));
  OK(cudaGraphLaunch(executable, side));
  OK(cudaStreamSynchronize(side));
  CHECK(seen == 24);
}

void mixed_with_building(int* word) {
  const cudaStream_t stream = cudaStreamPerThread;
  const cudaGraph_t graph = new_graph();
  const cudaGraphNode_t first = add_kernel(graph, {}, append, word, 1);
  GIVES(cudaErrorIllegalState, cudaStreamUpdateCaptureDependencies(stream, nullptr, nullptr, 0));
  OK(cudaStreamBeginCaptureToGraph(stream, graph, &first, nullptr, 1, cudaStreamCaptureModeGlobal));
  append<<<1, 1, 0, stream>>>(word, 2);
  cudaStreamCaptureStatus status{};
  cudaGraph_t target = nullptr;
  const cudaGraphNode_t* tips = nullptr;
  size_t count = 0;
  OK(cudaStreamGetCaptureInfo(stream, &status, nullptr, &target, &tips, nullptr, &count));
  CHECK(status == cudaStreamCaptureStatusActive && target == graph && count == 1);
  cudaKernelNodeParams parameters{};
  OK(cudaGraphKernelNodeGetParams(tips[0], &parameters));
  CHECK(parameters.func == (void*)append && *static_cast<int*>(parameters.kernelParams[1]) == 2);
  cudaGraphNode_t added = add_kernel(graph, {tips[0]}, append, word, 3);
  OK(cudaStreamUpdateCaptureDependencies(stream, &added, nullptr, 1,
                                         cudaStreamSetCaptureDependencies));
  append<<<1, 1, 0, stream>>>(word, 4);
  GIVES(cudaErrorIllegalState, cudaGraphDestroy(graph));
  OK(cudaStreamEndCapture(stream, &target));
  CHECK(has_shape(graph, 4, 3) && digits_from(instantiate(graph), word) == 1234);
}

/// `misuse` gives `error`, and the capture can then only be ended.
template <typename Misuse>
void invalidates(cudaError_t error, Misuse misuse) {
  const cudaStream_t stream = new_stream();
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  GIVES(error, misuse(stream));
  CHECK(status_of(stream) == cudaStreamCaptureStatusInvalidated);
  busy<<<1, 1, 0, stream>>>(0);
  CHECK(cudaGetLastError() == cudaErrorStreamCaptureInvalidated);
  auto graph = reinterpret_cast<cudaGraph_t>(1);
  GIVES(cudaErrorStreamCaptureInvalidated, cudaStreamEndCapture(stream, &graph));
  CHECK(graph == nullptr && status_of(stream) == cudaStreamCaptureStatusNone);
  busy<<<1, 1, 0, stream>>>(0);
  CHECK(cudaGetLastError() == cudaSuccess);
}

void misuses(int* word) {
  const cudaError_t unsupported = cudaErrorStreamCaptureUnsupported;
  const cudaEvent_t outside = new_event(), inside = new_event();
  const cudaStream_t other = new_stream();
  OK(cudaEventRecord(outside));
  invalidates(unsupported, cudaStreamSynchronize);
  invalidates(unsupported, cudaStreamQuery);
  invalidates(unsupported, [](auto) { return cudaDeviceSynchronize(); });
  invalidates(unsupported, [&](auto) { return cudaFree(word); });
  invalidates(unsupported, [](auto stream) {
    return cudaStreamAddCallback(
        stream, [](cudaStream_t, cudaError_t, void*) {}, nullptr, 0);
  });
  invalidates(cudaErrorStreamCaptureImplicit, [&](auto) { return cudaMemset(word, 0, 4); });
  invalidates(cudaErrorStreamCaptureIsolation,
              [&](auto stream) { return cudaStreamWaitEvent(stream, outside); });
  invalidates(cudaErrorCapturedEvent, [&](auto stream) {
    OK(cudaEventRecord(inside, stream));
    return cudaEventQuery(inside);
  });
  cudaGraph_t graph = nullptr;
  invalidates(cudaErrorStreamCaptureUnmatched, [&](auto stream) {
    wait_for(other, stream);
    return cudaStreamEndCapture(other, &graph);
  });
  invalidates(cudaErrorStreamCaptureMerge, [&](auto stream) {
    OK(cudaStreamBeginCapture(other, cudaStreamCaptureModeGlobal));
    OK(cudaEventRecord(inside, other));
    return cudaStreamWaitEvent(stream, inside);
  });
  GIVES(cudaErrorStreamCaptureInvalidated, cudaStreamEndCapture(other, &graph));

  const cudaStream_t stream = new_stream();
  GIVES(unsupported, cudaStreamBeginCapture(cudaStreamLegacy, cudaStreamCaptureModeGlobal));
  GIVES(cudaErrorIllegalState, cudaStreamEndCapture(stream, &graph));
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  GIVES(cudaErrorIllegalState, cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  cudaStreamCaptureStatus status{};
  GIVES(cudaErrorStreamCaptureImplicit, cudaStreamIsCapturing(cudaStreamLegacy, &status));
  wait_for(other, stream);
  busy<<<1, 1, 0, other>>>(0);
  GIVES(cudaErrorStreamCaptureUnjoined, cudaStreamEndCapture(stream, &graph));

  // The legacy stream has nothing to do with a non-blocking one.
  const cudaStream_t apart = new_stream(cudaStreamNonBlocking);
  CHECK(has_shape(captured(apart, [&] { OK(cudaMemsetAsync(word, 0, 4)); }), 0, 0));
}

bool may_allocate(cudaStreamCaptureMode capture, cudaStreamCaptureMode mode, bool same_thread) {
  const cudaStream_t stream = new_stream();
  OK(cudaStreamBeginCapture(stream, capture));
  bool allowed = false;
  const auto attempt = [&] {
    void* pointer = nullptr;
    OK(cudaThreadExchangeStreamCaptureMode(&mode));
    allowed = cudaMalloc(&pointer, 4) == cudaSuccess;
    cudaGetLastError();
    OK(cudaThreadExchangeStreamCaptureMode(&mode));
  };
  same_thread ? attempt() : std::thread(attempt).join();
  cudaGraph_t graph = nullptr;
  GIVES(allowed ? cudaSuccess : cudaErrorStreamCaptureInvalidated,
        cudaStreamEndCapture(stream, &graph));
  return allowed;
}

void modes() {
  const auto global = cudaStreamCaptureModeGlobal;
  const auto local = cudaStreamCaptureModeThreadLocal;
  const auto relaxed = cudaStreamCaptureModeRelaxed;
  for (const auto capture : {global, local, relaxed}) {
    for (const auto mode : {global, local, relaxed}) {
      CHECK(may_allocate(capture, mode, true) == (capture == relaxed || mode == relaxed));
      CHECK(may_allocate(capture, mode, false) == (capture != global || mode != global));
    }
    const cudaStream_t stream = new_stream();
    OK(cudaStreamBeginCapture(stream, capture));
    std::thread([&] {
      cudaGraph_t graph = nullptr;
      GIVES(capture == relaxed ? cudaSuccess : cudaErrorStreamCaptureWrongThread,
            cudaStreamEndCapture(stream, &graph));
    }).join();
  }
}

float microseconds(cudaEvent_t start, cudaEvent_t end) {
  float milliseconds = 0;
  OK(cudaEventElapsedTime(&milliseconds, start, end));
  return milliseconds * 1000;
}

/// Only with a clock.
void times() {
  const cudaStream_t origin = new_stream(), side = new_stream();
  const cudaEvent_t start = new_event(), end = new_event();
  const auto time_of = [&](cudaStream_t second) {
    const cudaGraph_t graph = captured(origin, [&] {
      OK(cudaEventRecordWithFlags(start, origin, cudaEventRecordExternal));
      wait_for(side, origin);
      busy<<<1, 1, 0, origin>>>(100000);
      busy<<<1, 1, 0, second>>>(100000);
      wait_for(origin, side);
      OK(cudaEventRecordWithFlags(end, origin, cudaEventRecordExternal));
    });
    OK(cudaGraphLaunch(instantiate(graph), origin));
    return microseconds(start, end);
  };
  CHECK(time_of(side) < 0.55F * time_of(origin));

  // An idle stream's events show the host's clock.
  const auto host_time = [&](auto body) {
    OK(cudaDeviceSynchronize());
    OK(cudaEventRecord(start, side));
    body();
    OK(cudaEventRecord(end, side));
    return microseconds(start, end);
  };
  const auto launch_many = [&] {
    for (int launch = 0; launch < 20; ++launch) busy<<<1, 1, 0, origin>>>(0);
  };
  const cudaGraphExec_t executable = instantiate(captured(origin, launch_many));
  const float one = host_time([&] { busy<<<1, 1, 0, origin>>>(0); });
  CHECK(host_time([&] { OK(cudaGraphLaunch(executable, origin)); }) < 1.01F * one);
  CHECK(host_time(launch_many) > 19 * one);

  // gpu-benches measured 1.15 us less for each kernel of a graph on an H200.
  const auto gpu_time = [&](auto body) {
    busy<<<1, 1, 0, origin>>>(200000);  // So that the host is ahead.
    OK(cudaEventRecord(start, origin));
    body();
    OK(cudaEventRecord(end, origin));
    return microseconds(start, end) / 20;
  };
  const float saved =
      gpu_time(launch_many) - gpu_time([&] { cudaGraphLaunch(executable, origin); });
  CHECK(saved > 1.0F && saved < 1.3F);
}

void two_devices() {
  int* words[2];
  cudaStream_t streams[2];
  cudaEvent_t events[2];
  for (int device : {1, 0}) {
    OK(cudaSetDevice(device));
    words[device] = new_word();
    streams[device] = new_stream();
    events[device] = new_event();
  }
  const cudaGraph_t graph = captured(streams[0], [&] {
    for (int device : {0, 1}) {
      OK(cudaSetDevice(device));
      append<<<1, 1, 0, streams[device]>>>(words[device], device + 1);
      OK(cudaMemcpyAsync(words[1 - device], words[device], 4, cudaMemcpyDefault, streams[device]));
      OK(cudaEventRecord(events[device], streams[device]));
      OK(cudaStreamWaitEvent(streams[1 - device], events[device]));
    }
  });
  OK(cudaSetDevice(0));
  CHECK(digits_from(instantiate(graph), words[0]) == 12);
}

int main(int count, char**) {
  int* word = new_word();
  fork_and_join(word);
  mixed_with_building(word);
  misuses(word);
  modes();
  if (count > 1) times();
  two_devices();
  return failures;
}
