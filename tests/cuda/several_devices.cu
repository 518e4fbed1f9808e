// With no argument, it checks what two devices do. With one, it lists the devices.

#include <thread>
#include <vector>

#include "check.h"

__device__ int own = 5;
__constant__ int step = 1;
__managed__ int common = 100;

__global__ void add(int* word) {
  atomicAdd(word, step);
  ++own;
  atomicAdd(&common, 1);
}

__global__ void relay(volatile int* from, volatile int* to) {
  while (*from == 0) {
  }
  *to = *from + 1;
}

int* word_on(int device) {
  int* word = nullptr;
  OK(cudaSetDevice(device));
  OK(cudaMalloc(&word, sizeof *word));
  OK(cudaMemset(word, 0, sizeof *word));
  return word;
}

void variables() {
  int* words[] = {word_on(0), word_on(1)};
  int value = 7;
  OK(cudaMemcpyToSymbol(step, &value, sizeof value));
  for (const int device : {0, 1, 1}) {
    OK(cudaSetDevice(device));
    add<<<1, 1>>>(words[device]);
  }
  OK(cudaSetDevice(0));
  CHECK(read(words[1]) == 14 && read(words[0]) == 1 && common == 103);
  for (const int device : {0, 1}) {
    OK(cudaSetDevice(device));
    OK(cudaMemcpyFromSymbol(&value, own, sizeof value));
    CHECK(value == 6 + device);
  }
  OK(cudaMemcpyPeer(words[0], 0, words[1], 1, sizeof value));
  CHECK(read(words[0]) == 14);
}

void memory_of_all() {
  OK(cudaSetDevice(0));
  int* words[3] = {};
  static int registered = 0;
  OK(cudaMallocManaged(&words[0], 4));
  OK(cudaMallocHost(&words[1], 4));
  OK(cudaHostRegister(words[2] = &registered, 4, 0));
  OK(cudaSetDevice(1));
  for (int* word : words) {
    *word = 1;
    add<<<1, 1>>>(word);
    OK(cudaDeviceSynchronize());
    CHECK(*word == 8);
  }
  OK(cudaFree(words[0]));
  OK(cudaFreeHost(words[1]));
  OK(cudaHostUnregister(words[2]));
}

void handles() {
  int* word = word_on(0);
  cudaStream_t stream;
  cudaEvent_t first, second;
  unsigned long long ids[2];
  OK(cudaStreamCreate(&stream));
  OK(cudaEventCreate(&first));
  OK(cudaStreamGetId(nullptr, &ids[0]));
  OK(cudaSetDeviceFlags(cudaDeviceScheduleYield));
  OK(cudaSetDevice(1));
  OK(cudaEventCreate(&second));
  OK(cudaStreamGetId(nullptr, &ids[1]));
  int device = -1;
  unsigned flags = 0;
  OK(cudaStreamGetDevice(stream, &device));
  OK(cudaGetDeviceFlags(&flags));
  CHECK(device == 0 && ids[0] != ids[1] && (flags & cudaDeviceScheduleMask) == 0);

  void* arguments[] = {&word};
  GIVES(cudaErrorInvalidResourceHandle, cudaLaunchKernel(add, 1, 1, arguments, 0, stream));
  GIVES(cudaErrorInvalidResourceHandle, cudaEventRecord(second, stream));
  GIVES(cudaErrorInvalidValue, cudaStreamCopyAttributes(stream, nullptr));
  OK(cudaMemsetAsync(word, 1, 1, stream));
  OK(cudaEventRecord(first, stream));
  OK(cudaStreamWaitEvent(nullptr, first));
  OK(cudaEventRecord(second));
  OK(cudaEventSynchronize(second));
  OK(cudaEventQuery(first));
  float milliseconds = 0;
  GIVES(cudaErrorInvalidResourceHandle, cudaEventElapsedTime(&milliseconds, first, second));
  OK(cudaStreamDestroy(stream));

  cudaFuncAttributes attributes;
  cudaKernel_t kernel;
  OK(cudaGetKernel(&kernel, add));
  OK(cudaKernelSetAttributeForDevice(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 64, 0));
  for (const int each : {0, 1}) {
    OK(cudaSetDevice(each));
    OK(cudaFuncGetAttributes(&attributes, add));
    CHECK((attributes.maxDynamicSharedSizeBytes == 64) == (each == 0));
  }
}

void peer_access() {
  int* word = word_on(1);
  int value = 0;
  cudaPointerAttributes attributes;
  OK(cudaSetDevice(0));
  OK(cudaDeviceCanAccessPeer(&value, 0, 1));
  CHECK(value == 1);
  OK(cudaDeviceGetP2PAttribute(&value, cudaDevP2PAttrPerformanceRank, 0, 1));
  CHECK(value == 0);
  GIVES(cudaErrorInvalidDevice,
        cudaDeviceGetP2PAttribute(&value, cudaDevP2PAttrAccessSupported, 1, 1));
  const cudaAtomicOperation operation = cudaAtomicOperationCAS;
  unsigned capabilities = 0;
  OK(cudaDeviceGetP2PAtomicCapabilities(&capabilities, &operation, 1, 0, 1));
  CHECK((capabilities & cudaAtomicCapabilityScalar64) != 0);
  OK(cudaPointerGetAttributes(&attributes, word));
  CHECK(attributes.device == 1 && attributes.devicePointer == nullptr);

  GIVES(cudaErrorPeerAccessNotEnabled, cudaDeviceDisablePeerAccess(1));
  GIVES(cudaErrorInvalidValue, cudaDeviceEnablePeerAccess(1, 1));
  GIVES(cudaErrorInvalidDevice, cudaDeviceEnablePeerAccess(2, 0));
  OK(cudaDeviceEnablePeerAccess(1, 0));
  GIVES(cudaErrorPeerAccessAlreadyEnabled, cudaDeviceEnablePeerAccess(1, 0));
  OK(cudaPointerGetAttributes(&attributes, word));
  CHECK(attributes.devicePointer == word);
  add<<<1, 1>>>(word);
  OK(cudaDeviceDisablePeerAccess(1));
  CHECK(read(word) == 1);
}

/// Each thread's kernel waits for that of the next.
void thread_for_each_stream() {
  constexpr int kThreads = 4;
  int* words = nullptr;
  OK(cudaMallocManaged(&words, (kThreads + 1) * sizeof(int)));
  for (int index = 0; index <= kThreads; ++index) words[index] = index == kThreads;
  OK(cudaSetDevice(1));
  std::vector<std::thread> threads;
  for (int index = 0; index < kThreads; ++index) {
    threads.emplace_back([=] {
      int device = -1;
      OK(cudaGetDevice(&device));
      CHECK(device == 0);
      OK(cudaSetDevice(index % 2));
      relay<<<1, 1, 0, cudaStreamPerThread>>>(words + index + 1, words + index);
      OK(cudaStreamSynchronize(cudaStreamPerThread));
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(words[0] == kThreads + 1);

  int valid[] = {1, 0, 1};
  GIVES(cudaErrorInvalidValue, cudaSetValidDevices(valid, 3));
  OK(cudaSetValidDevices(valid, 2));
  std::thread([&] { OK(cudaGetDevice(&valid[1])); }).join();
  CHECK(valid[1] == 1);
}

/// Prints each one's bus, and the first byte of its UUID.
void list() {
  int count = -1;
  const cudaError_t error = cudaGetDeviceCount(&count);
  std::printf("%s %d", cudaGetErrorName(error), count);
  for (int device = 0; device < count; ++device) {
    char bus[16];
    int found = -1;
    cudaDeviceProp properties;
    OK(cudaGetDeviceProperties(&properties, device));
    OK(cudaDeviceGetPCIBusId(bus, sizeof bus, device));
    OK(cudaDeviceGetByPCIBusId(&found, bus));
    CHECK(found == device);
    std::printf(" %d:%02x", properties.pciBusID, properties.uuid.bytes[0]);
    add<<<1, 1>>>(word_on(device));
  }
}

int main(int argc, char**) {
  if (argc > 1) {
    list();
    return failures;
  }
  variables();
  memory_of_all();
  handles();
  peer_access();
  thread_for_each_stream();
  return failures;
}
