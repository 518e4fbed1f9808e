// Rules of NVIDIA's runtime reference, for the calls that the other programs here do not cover.

#include <cstring>
#include <string>

#include "check.h"

__global__ void say() { printf("printed\n"); }
__global__ void set(int* word) { *word = 3; }

constexpr size_t kPage = 4096;
constexpr cudaMemLocation kGpu{cudaMemLocationTypeDevice, 0};
constexpr cudaMemLocation kHost{cudaMemLocationTypeHost, 0};

int hint(cudaMemRangeAttribute attribute, const void* start, size_t bytes) {
  int value = -9;
  OK(cudaMemRangeGetAttribute(&value, sizeof value, attribute, start, bytes));
  return value;
}

void advice(cudaStream_t stream) {
  constexpr size_t kBytes = 2 << 20;
  char* data = nullptr;
  GIVES(cudaErrorInvalidValue, cudaMallocManaged(&data, 0));
  OK(cudaMallocManaged(&data, kBytes));
  OK(cudaMemAdvise(data + 10, kPage, cudaMemAdviseSetReadMostly, {}));
  CHECK(hint(cudaMemRangeAttributeReadMostly, data, 2 * kPage) == 1);
  CHECK(hint(cudaMemRangeAttributeReadMostly, data, 2 * kPage + 1) == 0);
  OK(cudaMemAdvise(data, kBytes, cudaMemAdviseSetPreferredLocation, kHost));
  OK(cudaMemAdvise(data, kPage, cudaMemAdviseSetPreferredLocation, kGpu));
  CHECK(hint(cudaMemRangeAttributePreferredLocation, data, 1) == 0);
  CHECK(hint(cudaMemRangeAttributePreferredLocation, data + kPage, 1) == cudaCpuDeviceId);
  CHECK(hint(cudaMemRangeAttributePreferredLocation, data, kBytes) == cudaInvalidDeviceId);
  CHECK(hint(cudaMemRangeAttributePreferredLocationType, data, 1) == cudaMemLocationTypeDevice);

  int list[3] = {};
  void* lists[] = {list};
  size_t list_bytes = sizeof list;
  cudaMemRangeAttribute accessed_by = cudaMemRangeAttributeAccessedBy;
  OK(cudaMemAdvise(data, kBytes, cudaMemAdviseSetAccessedBy, kGpu));
  OK(cudaMemAdvise(data, kPage, cudaMemAdviseSetAccessedBy, kHost));
  OK(cudaMemRangeGetAttributes(lists, &list_bytes, &accessed_by, 1, data, kBytes));
  CHECK(list[0] == 0 && list[1] == cudaInvalidDeviceId && list[2] == cudaInvalidDeviceId);
  GIVES(cudaErrorInvalidValue,
        cudaMemRangeGetAttribute(list, 8, cudaMemRangeAttributeReadMostly, data, 1));
  GIVES(cudaErrorInvalidValue, cudaMemAdvise(data, 1, cudaMemAdviseSetAccessedBy,
                                             cudaMemLocation{cudaMemLocationTypeHostNuma, 0}));

  void* starts[] = {data, data + kPage, data + 2 * kPage};
  size_t sizes[] = {1, 1, 1}, firsts[] = {0, 2};
  cudaMemLocation places[] = {kGpu, kHost};
  OK(cudaMemPrefetchBatchAsync(starts, sizes, 3, places, firsts, 2, 0, stream));
  CHECK(hint(cudaMemRangeAttributeLastPrefetchLocation, data, 2 * kPage) == 0);
  CHECK(hint(cudaMemRangeAttributeLastPrefetchLocation, starts[2], 1) == cudaCpuDeviceId);
  OK(cudaMemDiscardBatchAsync(starts, sizes, 3, 0, stream));
  GIVES(cudaErrorInvalidValue,
        cudaMemDiscardAndPrefetchBatchAsync(starts, sizes, 2, places, firsts, 2, 0, stream));

  unsigned flags = 0;
  GIVES(cudaErrorInvalidValue, cudaHostGetFlags(&flags, data));
  OK(cudaStreamAttachMemAsync(stream, data));
  GIVES(cudaErrorInvalidValue, cudaStreamAttachMemAsync(stream, data, kPage));
  GIVES(cudaErrorInvalidValue, cudaStreamAttachMemAsync(nullptr, data));
  GIVES(cudaErrorInvalidValue, cudaStreamAttachMemAsync(stream, data, 0, 3));

  OK(cudaFree(data));
  OK(cudaMallocManaged(&data, kBytes));
  CHECK(hint(cudaMemRangeAttributeReadMostly, data, 1) == 0);
}

void batches(cudaStream_t stream, int* words) {
  int* pinned = nullptr;
  OK(cudaMallocHost(&pinned, 8));
  pinned[0] = 11, pinned[1] = 22;
  void* to[] = {words + 1, words};
  const void* from[] = {pinned, pinned + 1};
  size_t sizes[] = {4, 4}, first = 0;
  cudaMemcpyAttributes attributes{};
  GIVES(cudaErrorInvalidValue,
        cudaMemcpyBatchAsync(to, from, sizes, 2, &attributes, &first, 1, stream));
  attributes.srcAccessOrder = cudaMemcpySrcAccessOrderDuringApiCall;
  GIVES(cudaErrorInvalidValue,
        cudaMemcpyBatchAsync(to, from, sizes, 2, &attributes, &first, 1, nullptr));
  OK(cudaMemcpyBatchAsync(to, from, sizes, 2, &attributes, &first, 1, stream));
  pinned[0] = 0;
  CHECK(read(words) == 22 && read(words + 1) == 11);

  const cudaChannelFormatDesc channels = cudaCreateChannelDesc<int>();
  cudaArray_t array = nullptr;
  OK(cudaMallocArray(&array, &channels, 4, 4));
  int rows[] = {1, 2, 0, 3, 4, 0}, back[4] = {};
  cudaMemcpy3DBatchOp operation{{}, {}, {2, 2, 1}, cudaMemcpySrcAccessOrderStream};
  operation.src.type = cudaMemcpyOperandTypePointer;
  operation.src.op.ptr = {rows, 3};
  operation.dst.type = cudaMemcpyOperandTypeArray;
  operation.dst.op.array = {array, {1, 2, 0}};
  OK(cudaMemcpy3DBatchAsync(1, &operation, 0, stream));
  // The direction is wrong, and cudaMemcpy3D corrects it.
  const cudaMemcpy3DParms box{array, {1, 2, 0},       {},        nullptr,
                              {},    {back, 8, 2, 2}, {2, 2, 1}, cudaMemcpyHostToHost};
  OK(cudaMemcpy3D(&box));
  CHECK(back[0] == 1 && back[1] == 2 && back[2] == 3 && back[3] == 4);

  cudaArrayMemoryRequirements requirements;
  GIVES(cudaErrorInvalidValue, cudaArrayGetMemoryRequirements(&requirements, array, 0));
  GIVES(cudaErrorInvalidValue, cudaArrayGetPlane(&array, array, 0));
  OK(cudaMallocArray(&array, &channels, 32769));
  GIVES(cudaErrorInvalidValue,
        cudaMallocArray(&array, &channels, 32769, 0, cudaArraySurfaceLoadStore));
}

void stream_attributes(cudaStream_t stream) {
  cudaStreamAttrValue value{};
  OK(cudaStreamGetAttribute(stream, cudaStreamAttributeSynchronizationPolicy, &value));
  CHECK(value.syncPolicy == cudaSyncPolicyAuto);
  value.accessPolicyWindow = {nullptr, 0, 0.5F, cudaAccessPropertyPersisting};
  OK(cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &value));
  value.priority = -100;
  OK(cudaStreamSetAttribute(stream, cudaStreamAttributePriority, &value));
  GIVES(cudaErrorInvalidValue,
        cudaStreamSetAttribute(stream, cudaLaunchAttributeCooperative, &value));

  cudaStream_t copy;
  int priority = 0;
  unsigned flags = 0;
  OK(cudaStreamCreateWithFlags(&copy, cudaStreamNonBlocking));
  OK(cudaStreamCopyAttributes(copy, stream));
  OK(cudaStreamGetPriority(copy, &priority));
  OK(cudaStreamGetFlags(copy, &flags));
  value = {};
  OK(cudaStreamGetAttribute(copy, cudaStreamAttributeAccessPolicyWindow, &value));
  CHECK(priority == -5 && flags == cudaStreamNonBlocking);
  CHECK(value.accessPolicyWindow.hitRatio == 0.5F);
  OK(cudaCtxResetPersistingL2Cache());
}

void launch_events(cudaStream_t stream, int* words) {
  cudaStream_t other;
  OK(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
  cudaLaunchAttribute attribute{cudaLaunchAttributeLaunchCompletionEvent};
  cudaEvent_t& event = attribute.val.launchCompletionEvent.event;
  OK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  const cudaLaunchConfig_t config{1, 1, 0, stream, &attribute, 1};
  OK(cudaLaunchKernelEx(&config, set, words));
  OK(cudaStreamWaitEvent(other, event));
  int seen = 0;
  OK(cudaMemcpyAsync(&seen, words, 4, cudaMemcpyDefault, other));
  CHECK(seen == 3);
  attribute.id = cudaLaunchAttributeSynchronizationPolicy;
  GIVES(cudaErrorInvalidValue, cudaLaunchKernelEx(&config, set, words));

  cudaFunction_t function = nullptr;
  OK(cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(set)));
  GIVES(cudaErrorInvalidDeviceFunction, cudaGetFuncBySymbol(&function, &seen));
}

void logs() {
  std::string heard;
  const auto listen = [](void* to, cudaLogLevel, char* message, size_t length) {
    static_cast<std::string*>(to)->assign(message, length);
  };
  cudaLogsCallbackHandle handle;
  cudaLogIterator iterator;
  OK(cudaLogsRegisterCallback(listen, &heard, &handle));
  OK(cudaLogsCurrent(&iterator, 0));
  GIVES(cudaErrorInvalidDevice, cudaSetDevice(9));
  OK(cudaLogsUnregisterCallback(handle));
  char buffer[256];
  size_t size = sizeof buffer;
  OK(cudaLogsDumpToMemory(&iterator, buffer, &size, 0));
  CHECK(heard.find("no device 9") != std::string::npos && buffer == heard + '\n');
  CHECK(size == std::strlen(buffer));
  size = sizeof buffer;
  OK(cudaLogsDumpToMemory(&iterator, buffer, &size, 0));
  CHECK(size == 0);
  size = sizeof buffer;
  OK(cudaLogsDumpToMemory(nullptr, buffer, &size, 0));
  CHECK(std::strstr(buffer, "left out") && std::strstr(buffer, "no device 9"));
  OK(cudaLogsDumpToFile(nullptr, "log.txt", 0));
  size = 4;
  GIVES(cudaErrorInvalidValue, cudaLogsDumpToMemory(nullptr, buffer, &size, 0));
  GIVES(cudaErrorInvalidValue, cudaLogsUnregisterCallback(handle));
}

void device() {
  int ordinal = -1;
  for (const char* id : {"0000:01:00.0", "00000000:01:00", "1:0.0"}) {
    OK(cudaDeviceGetByPCIBusId(&ordinal, id));
  }
  for (const char* id : {"", "01:00", "0000:01:00.0 or so"}) {
    GIVES(cudaErrorInvalidValue, cudaDeviceGetByPCIBusId(&ordinal, id));
  }
  cudaAsyncCallbackHandle_t handle;
  const auto ignore = [](cudaAsyncNotificationInfo_t*, void*, cudaAsyncCallbackHandle_t) {};
  OK(cudaDeviceRegisterAsyncNotification(0, ignore, nullptr, &handle));
  OK(cudaDeviceUnregisterAsyncNotification(0, handle));
  GIVES(cudaErrorInvalidValue, cudaDeviceUnregisterAsyncNotification(0, handle));
  const cudaAtomicOperation operation = cudaAtomicOperationCAS;
  unsigned capabilities = 1;
  OK(cudaDeviceGetHostAtomicCapabilities(&capabilities, &operation, 1, 0));
  CHECK(capabilities == 0);

  OK(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 2 << 20));
  say<<<1, 1>>>();
  GIVES(cudaErrorInvalidValue, cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 4 << 20));
  OK(cudaDeviceReset());
  OK(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 4 << 20));
}

/// Prints what depends on the GPU's age.
void describe() {
  cudaFuncCache preference;
  OK(cudaDeviceSetCacheConfig(cudaFuncCachePreferL1));
  OK(cudaDeviceGetCacheConfig(&preference));
  std::printf("%d %d %d", preference, cudaDeviceSetLimit(cudaLimitDevRuntimeSyncDepth, 25),
              cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, 4096));
}

int main(int argc, char**) {
  if (argc > 1) {
    describe();
    return failures;
  }
  cudaStream_t stream;
  int* words = nullptr;
  OK(cudaStreamCreate(&stream));
  OK(cudaMalloc(&words, 8));
  advice(stream);
  batches(stream, words);
  launch_events(stream, words);
  stream_attributes(stream);
  logs();
  device();
  return failures;
}
