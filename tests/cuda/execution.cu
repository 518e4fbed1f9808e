// The device, launches, streams and events. It is built for per-thread default streams.

#include <cstring>

#include "check.h"

struct Mixed {
  char small;
  double large;
};

__global__ void append(int* digits, int digit) { *digits = *digits * 10 + digit; }
__global__ void sum(char a, Mixed b, short c, double* out) { *out = a + b.small + b.large + c; }
__global__ void __launch_bounds__(256) tiled(int* out, int last) {
  __shared__ volatile int fixed[256];
  extern __shared__ volatile int more[];
  fixed[threadIdx.x] = 1;
  more[last] = 2;
  *out = fixed[0] + more[last];
}

int attribute(cudaDeviceAttr which) {
  int value = -1;
  OK(cudaDeviceGetAttribute(&value, which, 0));
  return value;
}

void device() {
  int number = -1;
  OK(cudaGetDeviceCount(&number));
  CHECK(number == 1);
  OK(cudaRuntimeGetVersion(&number));
  CHECK(number == CUDART_VERSION);
  GIVES(cudaErrorInvalidDevice, cudaSetDevice(1));
  GIVES(cudaErrorInvalidDevice, cudaDeviceEnablePeerAccess(0, 0));

  cudaDeviceProp p{};
  OK(cudaGetDeviceProperties(&p, 0));
  CHECK(std::strstr(p.name, "H100") && p.major == 9 && p.minor == 0 && p.warpSize == 32);
  CHECK(p.multiProcessorCount == 132 && p.maxThreadsPerMultiProcessor == 2048);
  CHECK(p.sharedMemPerBlock == 48 << 10 && p.sharedMemPerBlockOptin == 227 << 10);
  CHECK(attribute(cudaDevAttrMaxBlockDimZ) == 64 && attribute(cudaDevAttrMaxGridDimY) == 65535);
  CHECK(attribute(cudaDevAttrClockRate) == 1980000 && attribute(cudaDevAttrComputeMode) == 0);
  CHECK(attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio) == 2);
  GIVES(cudaErrorInvalidValue, cudaDeviceGetAttribute(&number, cudaDevAttrMax, 0));
  char bus[16];
  OK(cudaDeviceGetPCIBusId(bus, sizeof bus, 0));
  OK(cudaDeviceGetByPCIBusId(&number, bus));
  GIVES(cudaErrorInvalidDevice, cudaDeviceGetByPCIBusId(&number, "0000:7f:00.0"));

  size_t limit = 0;
  unsigned flags = 0;
  OK(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
  OK(cudaDeviceGetLimit(&limit, cudaLimitStackSize));
  OK(cudaSetDeviceFlags(cudaDeviceScheduleYield));
  OK(cudaGetDeviceFlags(&flags));
  CHECK(limit == 4096 && (flags & cudaDeviceScheduleMask) == cudaDeviceScheduleYield);
  GIVES(cudaErrorInvalidValue, cudaSetDeviceFlags(cudaDeviceScheduleMask));
  GIVES(cudaErrorUnsupportedLimit, cudaDeviceSetLimit(cudaLimitDevRuntimeSyncDepth, 4));
}

void launches(int* word) {
  double* total = nullptr;
  OK(cudaMalloc(&total, 8));
  sum<<<1, 1>>>(1, {20, 0.5}, 300, total);
  CHECK(read(total) == 321.5);

  int digit = 2;
  void* arguments[] = {&word, &digit};
  cudaLaunchAttribute priority{cudaLaunchAttributePriority};
  const cudaLaunchConfig_t config{1, 1, 0, nullptr, &priority, 1};
  OK(cudaMemset(word, 0, 4));
  append<<<1, 1>>>(word, 1);
  OK(cudaLaunchKernel(append, 1, 1, arguments));
  OK(cudaLaunchKernelEx(&config, append, word, 3));
  CHECK(read(word) == 123);

  append<<<1, 1025>>>(word, 4);
  GIVES(cudaErrorInvalidConfiguration, cudaPeekAtLastError());
  GIVES(cudaErrorInvalidDeviceFunction, cudaLaunchKernel(attribute, 1, 1, arguments));
  CHECK(read(word) == 123);
}

void functions(int* word) {
  cudaFuncAttributes a{};
  OK(cudaFuncGetAttributes(&a, tiled));
  CHECK(a.sharedSizeBytes == 1024 && a.maxThreadsPerBlock == 256 && a.ptxVersion == 90);
  CHECK(a.maxDynamicSharedSizeBytes == 47 << 10 && a.numRegs > 0 && a.numRegs <= 32);
  size_t offset = 0, bytes = 0;
  OK(cudaFuncGetParamInfo(reinterpret_cast<const void*>(sum), 1, &offset, &bytes));
  CHECK(offset == 8 && bytes == 16);

  tiled<<<1, 1, 100 << 10>>>(word, 25599);
  GIVES(cudaErrorInvalidValue, cudaPeekAtLastError());
  OK(cudaFuncSetAttribute(tiled, cudaFuncAttributeMaxDynamicSharedMemorySize, 200 << 10));
  GIVES(cudaErrorInvalidValue,
        cudaFuncSetAttribute(tiled, cudaFuncAttributePreferredSharedMemoryCarveout, 101));
  tiled<<<1, 1, 100 << 10>>>(word, 25599);
  CHECK(read(word) == 3);

  int blocks = 0, threads = 0;
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, tiled, 256, 100 << 10));
  CHECK(blocks == 2);
  OK(cudaOccupancyAvailableDynamicSMemPerBlock(&bytes, tiled, 4, 256));
  CHECK(bytes == (228 / 4 - 2) << 10);
  OK(cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, append));
  CHECK(threads == 1024 && blocks == 2 * 132);
}

void streams() {
  cudaStream_t first = nullptr, second = nullptr;
  int priority = 0, greatest = 0;
  unsigned flags = 0;
  OK(cudaStreamCreate(&first));
  OK(cudaStreamCreateWithPriority(&second, cudaStreamNonBlocking, -100));
  OK(cudaDeviceGetStreamPriorityRange(nullptr, &greatest));
  OK(cudaStreamGetPriority(second, &priority));
  OK(cudaStreamGetFlags(second, &flags));
  CHECK(priority == greatest && greatest < 0 && flags == cudaStreamNonBlocking);
  unsigned long long null_id = 0, own_id = 1, legacy_id = 0;
  OK(cudaStreamGetId(nullptr, &null_id));
  OK(cudaStreamGetId(cudaStreamPerThread, &own_id));
  OK(cudaStreamGetId(cudaStreamLegacy, &legacy_id));
  CHECK(null_id == own_id && null_id != legacy_id);

  cudaEvent_t start = nullptr, middle = nullptr, end = nullptr;
  int *digits = nullptr, *result = nullptr;
  OK(cudaEventCreate(&start));
  OK(cudaEventCreateWithFlags(&middle, cudaEventDisableTiming));
  OK(cudaEventCreate(&end));
  OK(cudaMallocHost(&result, 4));
  OK(cudaEventRecord(start, first));
  OK(cudaMallocAsync(&digits, 4, first));
  OK(cudaMemsetAsync(digits, 0, 4, first));
  append<<<1, 1, 0, first>>>(digits, 1);
  OK(cudaEventRecord(middle, first));
  OK(cudaStreamWaitEvent(second, middle));
  append<<<1, 1, 0, second>>>(digits, 2);
  OK(cudaMemcpyAsync(result, digits, 4, cudaMemcpyDeviceToHost, second));
  OK(cudaFreeAsync(digits, second));
  const auto twice = [](void* value) { *static_cast<int*>(value) *= 2; };
  const auto next = [](cudaStream_t, cudaError_t, void* value) { ++*static_cast<int*>(value); };
  OK(cudaLaunchHostFunc(second, twice, result));
  OK(cudaStreamAddCallback(second, next, result, 0));
  OK(cudaEventRecord(end, second));
  while (cudaEventQuery(end) == cudaErrorNotReady) CHECK(cudaPeekAtLastError() == cudaSuccess);
  CHECK(*result == 25);

  float milliseconds = 0;
  OK(cudaEventElapsedTime(&milliseconds, start, end));
  CHECK(milliseconds > 0.003F && milliseconds < 1);
  GIVES(cudaErrorInvalidResourceHandle, cudaEventElapsedTime(&milliseconds, start, middle));
  OK(cudaStreamDestroy(first));
  OK(cudaEventDestroy(end));
  GIVES(cudaErrorInvalidResourceHandle, cudaStreamQuery(first));
  GIVES(cudaErrorInvalidResourceHandle, cudaEventRecord(end));
  GIVES(cudaErrorInvalidResourceHandle, cudaEventSynchronize(nullptr));
}

void sticky_error(int* word) {
  append<<<1, 1>>>(nullptr, 1);
  GIVES(cudaErrorIllegalAddress, cudaDeviceSynchronize());
  GIVES(cudaErrorIllegalAddress, cudaMemset(word, 0, 4));
  GIVES(cudaErrorIllegalAddress, cudaMalloc(&word, 4));
  OK(cudaDeviceReset());
  OK(cudaMalloc(&word, 4));
  launches(word);
}

int main() {
  int* word = nullptr;
  OK(cudaMalloc(&word, 4));
  device();
  launches(word);
  functions(word);
  streams();
  sticky_error(word);
  return failures;
}
