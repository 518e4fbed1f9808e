// Allocation, copies and symbols.

#include <cstdint>
#include <cstring>

#include "check.h"

__device__ int counter = 3;
__constant__ int weights[4] = {1, 2, 3, 4};
__device__ const int* last_weight = &weights[3];
__managed__ int managed = 5;

__global__ void add(int* value, int amount) { *value += amount; }
__global__ void use_symbols() { counter += weights[1] * *last_weight + managed++; }

void linear() {
  size_t before = 0, during = 0, total = 0;
  OK(cudaMemGetInfo(&before, &total));
  int* words = nullptr;
  OK(cudaMalloc(&words, 8 << 20));
  OK(cudaMemGetInfo(&during, &total));
  CHECK(before - during == 8 << 20 && before <= total);
  CHECK(reinterpret_cast<uintptr_t>(words) % 512 == 0);

  const int value = 40;
  OK(cudaMemcpy(words, &value, 4, cudaMemcpyDefault));
  add<<<1, 1>>>(words, 2);
  OK(cudaMemcpy(words + 1, words, 4, cudaMemcpyDeviceToDevice));
  OK(cudaMemcpyPeer(words + 2, 0, words + 1, 0, 4));
  OK(cudaMemset(words + 3, 0x1ab, 4));
  CHECK(read(words + 2) == 42 && read(words + 3) == static_cast<int>(0xabababab));

  int host = 0;
  OK(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyDeviceToHost));
  GIVES(cudaErrorInvalidValue, cudaMemcpy(nullptr, words, 4, cudaMemcpyDeviceToHost));
  GIVES(cudaErrorInvalidValue, cudaMemcpy(&host, words, 4, cudaMemcpyHostToDevice));
  GIVES(cudaErrorInvalidMemcpyDirection, cudaMemcpy(&host, words, 4, cudaMemcpyKind(7)));
  GIVES(cudaErrorInvalidValue, cudaMemset(words + 1, 0, 8 << 20));
  GIVES(cudaErrorInvalidValue, cudaMemset(&host, 0, 4));
  GIVES(cudaErrorInvalidValue, cudaMalloc(static_cast<void**>(nullptr), 4));
  GIVES(cudaErrorInvalidValue, cudaFree(&host));
  OK(cudaFree(words));
  GIVES(cudaErrorInvalidValue, cudaFree(words));
  GIVES(cudaErrorInvalidValue, cudaMemcpy(&host, words, 4, cudaMemcpyDefault));
  OK(cudaFree(nullptr));
  GIVES(cudaErrorMemoryAllocation, cudaMalloc(&words, total + 1));
  OK(cudaMalloc(&words, 0));
  CHECK(words == nullptr);
}

void rows() {
  char* image = nullptr;
  size_t pitch = 0;
  OK(cudaMallocPitch(&image, &pitch, 5, 3));
  CHECK(pitch == 512);
  char out[16] = {};
  OK(cudaMemcpy2D(image, pitch, "abcde fghij klmno", 6, 5, 3, cudaMemcpyHostToDevice));
  OK(cudaMemset2D(image + pitch + 1, pitch, '-', 2, 2));
  OK(cudaMemcpy2D(out, 5, image, pitch, 5, 3, cudaMemcpyDeviceToHost));
  CHECK(std::strcmp(out, "abcdef--ijk--no") == 0);
  GIVES(cudaErrorInvalidPitchValue, cudaMemcpy2D(out, 4, image, pitch, 5, 3, cudaMemcpyDefault));
  GIVES(cudaErrorInvalidValue, cudaMemcpy2D(out, 1, image, pitch, 1, 4, cudaMemcpyDefault));
  GIVES(cudaErrorInvalidValue, cudaMemset2D(image, 4, 0, 5, 2));
  GIVES(cudaErrorMemoryAllocation, cudaMallocPitch(&image, &pitch, SIZE_MAX, 1));
}

void slices() {
  cudaPitchedPtr volume{};
  const cudaExtent whole = make_cudaExtent(3, 2, 3);
  OK(cudaMalloc3D(&volume, whole));
  OK(cudaMemset3D(volume, '.', whole));

  char in[] = "abcdefgh";
  cudaMemcpy3DParms copy{};
  copy.srcPtr = make_cudaPitchedPtr(in, 2, 2, 2);
  copy.srcPos = make_cudaPos(0, 1, 0);
  copy.dstPtr = volume;
  copy.dstPos = make_cudaPos(1, 0, 1);
  copy.extent = make_cudaExtent(2, 1, 2);
  copy.kind = cudaMemcpyHostToDevice;
  OK(cudaMemcpy3DAsync(&copy));

  char out[19] = {};
  copy = {};
  copy.srcPtr = volume;
  copy.dstPtr = make_cudaPitchedPtr(out, 3, 3, 2);
  copy.extent = whole;
  copy.kind = cudaMemcpyDeviceToHost;
  OK(cudaMemcpy3D(&copy));
  CHECK(std::strcmp(out, ".......cd....gh...") == 0);
  copy.srcPos.z = 1;
  GIVES(cudaErrorInvalidValue, cudaMemcpy3D(&copy));
  GIVES(cudaErrorInvalidValue, cudaMemcpy3D(nullptr));
}

cudaMemoryType type_of(const void* pointer) {
  cudaPointerAttributes attributes{};
  OK(cudaPointerGetAttributes(&attributes, pointer));
  return attributes.type;
}

void shared_with_host() {
  static int registered[2] = {0, 1};
  int *pinned = nullptr, *unified = nullptr, *alias = nullptr, *on_device = nullptr;
  OK(cudaHostAlloc(&pinned, 4, cudaHostAllocMapped | cudaHostAllocPortable));
  OK(cudaMallocManaged(&unified, 4));
  OK(cudaMalloc(&on_device, 8));
  CHECK(type_of(registered) == cudaMemoryTypeUnregistered);
  OK(cudaHostRegister(registered, sizeof registered, cudaHostRegisterMapped));
  GIVES(cudaErrorHostMemoryAlreadyRegistered, cudaHostRegister(registered + 1, 4, 0));
  OK(cudaHostGetDevicePointer(&alias, registered + 1, 0));
  CHECK(type_of(pinned) == cudaMemoryTypeHost && type_of(registered) == cudaMemoryTypeHost);
  CHECK(type_of(unified) == cudaMemoryTypeManaged);
  CHECK(type_of(on_device + 1) == cudaMemoryTypeDevice);
  unsigned flags = 0;
  OK(cudaHostGetFlags(&flags, pinned));
  CHECK(flags == (cudaHostAllocMapped | cudaHostAllocPortable));

  const cudaMemLocation gpu{cudaMemLocationTypeDevice, 0};
  *pinned = *unified = 1;
  OK(cudaMemAdvise(unified, 4, cudaMemAdviseSetPreferredLocation, gpu));
  OK(cudaMemPrefetchAsync(unified, 4, gpu, 0));
  GIVES(cudaErrorInvalidValue, cudaMemPrefetchAsync(on_device, 4, gpu, 0));
  for (int* pointer : {pinned, unified, alias}) add<<<1, 1>>>(pointer, 10);
  OK(cudaDeviceSynchronize());
  CHECK(*pinned == 11 && *unified == 11 && registered[1] == 11);

  GIVES(cudaErrorInvalidValue, cudaFree(pinned));
  OK(cudaFreeHost(pinned));
  OK(cudaFree(unified));
  OK(cudaHostUnregister(registered));
  GIVES(cudaErrorHostMemoryNotRegistered, cudaHostUnregister(registered));
  GIVES(cudaErrorInvalidValue, cudaHostGetDevicePointer(&alias, registered, 0));
  GIVES(cudaErrorInvalidValue, cudaMallocManaged(&unified, 4, 0));
}

void symbols() {
  int value = 10;
  CHECK(managed == 5);
  OK(cudaMemcpyToSymbol(weights, &value, 4, 4));
  OK(cudaMemcpyToSymbolAsync(managed, &value, 4));
  use_symbols<<<1, 1>>>();
  OK(cudaMemcpyFromSymbol(&value, counter, 4));
  CHECK(value == 3 + 10 * 4 + 10 && managed == 11);

  size_t bytes = 0;
  void* address = nullptr;
  OK(cudaGetSymbolSize(&bytes, weights));
  OK(cudaGetSymbolAddress(&address, counter));
  CHECK(bytes == 16 && read(static_cast<int*>(address)) == 53);
  GIVES(cudaErrorInvalidValue, cudaMemcpyToSymbol(weights, &value, 4, 13));
  GIVES(cudaErrorInvalidSymbol, cudaMemcpyToSymbol("counter", &value, 4));
  GIVES(cudaErrorInvalidMemcpyDirection,
        cudaMemcpyToSymbol(counter, &value, 4, 0, cudaMemcpyDeviceToHost));

  OK(cudaDeviceReset());
  use_symbols<<<1, 1>>>();
  OK(cudaMemcpyFromSymbol(&value, counter, 4));
  CHECK(value == 3 + 2 * 4 + 5);
}

int main() {
  linear();
  rows();
  slices();
  shared_with_host();
  symbols();
  return failures;
}
