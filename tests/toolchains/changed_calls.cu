// Uses the calls and structures that differ between CUDA 12 and 13, and prints the device's
// properties. Built with either, it must print the same.

#include <cstring>

#include "../cuda/check.h"

namespace {

/// A structure with bytes behind it that no call may write.
template <typename T>
struct Guarded {
  T value;
  unsigned char guard[256];

  Guarded() { std::memset(static_cast<void*>(this), 0xA5, sizeof *this); }
  ~Guarded() {
    for (const unsigned char byte : guard) CHECK(byte == 0xA5);
  }
};

__global__ void add_one(int* value) { ++*value; }
__global__ void fetch(cudaTextureObject_t texture, int* out) { *out = tex1Dfetch<int>(texture, 0); }

void print_properties() {
  Guarded<cudaDeviceProp> guarded;
  const cudaDeviceProp& p = guarded.value;
  OK(cudaGetDeviceProperties(&guarded.value, 0));
  std::printf("%s\n", p.name);
#define PRINT(member) std::printf(#member " %lld\n", static_cast<long long>(p.member));
  PRINT(maxGridSize[2]) PRINT(totalConstMem) PRINT(major) PRINT(texturePitchAlignment);
  PRINT(multiProcessorCount) PRINT(canMapHostMemory) PRINT(maxTexture1D) PRINT(maxTexture2D[0]);
  PRINT(maxSurfaceCubemapLayered[1]) PRINT(surfaceAlignment) PRINT(unifiedAddressing);
  PRINT(memoryBusWidth) PRINT(localL1CacheSupported) PRINT(sharedMemPerMultiprocessor);
  PRINT(managedMemory) PRINT(concurrentManagedAccess) PRINT(cooperativeLaunch);
  PRINT(sharedMemPerBlockOptin) PRINT(reservedSharedMemPerBlock) PRINT(clusterLaunch);

#if CUDART_VERSION < 13000
  const auto attribute = [](cudaDeviceAttr which) {
    int value = -1;
    OK(cudaDeviceGetAttribute(&value, which, 0));
    return value;
  };
  CHECK(p.clockRate == attribute(cudaDevAttrClockRate));
  CHECK(p.deviceOverlap == attribute(cudaDevAttrGpuOverlap));
  CHECK(p.kernelExecTimeoutEnabled == attribute(cudaDevAttrKernelExecTimeout));
  CHECK(p.computeMode == attribute(cudaDevAttrComputeMode));
  CHECK(p.maxTexture1DLinear == attribute(cudaDevAttrMaxTexture1DLinearWidth));
  CHECK(p.memoryClockRate == attribute(cudaDevAttrMemoryClockRate));
  CHECK(p.singleToDoublePrecisionPerfRatio ==
        attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio));
  CHECK(p.cooperativeMultiDeviceLaunch == 0);
#endif
}

void use_structures(int* values) {
  Guarded<cudaPointerAttributes> pointer;
  OK(cudaPointerGetAttributes(&pointer.value, values));
  CHECK(pointer.value.type == cudaMemoryTypeManaged && pointer.value.hostPointer == values);

  Guarded<cudaResourceDesc> resource;
  resource.value = {};
  resource.value.resType = cudaResourceTypeLinear;
  resource.value.res.linear = {values, cudaCreateChannelDesc<int>(), sizeof(int)};
  const cudaTextureDesc sampling{};
  cudaTextureObject_t texture = 0;
  OK(cudaCreateTextureObject(&texture, &resource.value, &sampling, nullptr));
  Guarded<cudaResourceDesc> asked;
  OK(cudaGetTextureObjectResourceDesc(&asked.value, texture));
  CHECK(asked.value.res.linear.devPtr == values);
  fetch<<<1, 1>>>(texture, values + 1);
  CHECK(read(values + 1) == values[0]);
}

#if CUDART_VERSION < 13000
void use_old_signatures(int* value) {
  OK(cudaMemAdvise(value, sizeof *value, cudaMemAdviseSetPreferredLocation, cudaCpuDeviceId));
  OK(cudaMemPrefetchAsync(value, sizeof *value, 0));
  GIVES(cudaErrorInvalidDevice, cudaMemPrefetchAsync(value, sizeof *value, 7));

  cudaStream_t stream = nullptr;
  OK(cudaStreamCreate(&stream));
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  add_one<<<1, 1, 0, stream>>>(value);
  cudaStreamCaptureStatus status{};
  cudaGraph_t graph = nullptr;
  const cudaGraphNode_t* last = nullptr;
  size_t count = 0;
  OK(cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph, &last, &count));
  CHECK(status == cudaStreamCaptureStatusActive && count == 1);
  cudaGraphNode_t first = last[0];
  OK(cudaStreamUpdateCaptureDependencies(stream, &first, 1, cudaStreamSetCaptureDependencies));
  add_one<<<1, 1, 0, stream>>>(value);
  OK(cudaStreamEndCapture(stream, &graph));

  cudaGraphNode_t from = nullptr;
  cudaGraphNode_t to = nullptr;
  OK(cudaGraphGetEdges(graph, &from, &to, &count));
  CHECK(count == 1 && from == first);
  OK(cudaGraphRemoveDependencies(graph, &from, &to, 1));
  OK(cudaGraphNodeGetDependencies(to, nullptr, &count));
  CHECK(count == 0);
  OK(cudaGraphAddDependencies(graph, &from, &to, 1));
  OK(cudaGraphNodeGetDependentNodes(from, nullptr, &count));
  CHECK(count == 1);

  const int before = *value;
  cudaGraphExec_t executable = nullptr;
  OK(cudaGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  OK(cudaGraphLaunch(executable, stream));
  OK(cudaThreadSynchronize());
  CHECK(*value == before + 2);
}
#endif

}  // namespace

int main() {
  int version = 0;
  OK(cudaRuntimeGetVersion(&version));
  CHECK(version / 1000 == CUDART_VERSION / 1000);
  print_properties();

  int* values = nullptr;
  OK(cudaMallocManaged(&values, 2 * sizeof(int)));
  values[0] = 41;
  add_one<<<1, 1>>>(values);
  CHECK(read(values) == 42);
  use_structures(values);
#if CUDART_VERSION < 13000
  use_old_signatures(values);
#endif
  return failures;
}
