#pragma once

#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "check.h"

using Texture = cudaTextureObject_t;
using Surface = cudaSurfaceObject_t;

template <typename Rule, typename T>
__global__ void evaluate_kernel(Rule rule, T* results) {
  results[threadIdx.x] = rule(static_cast<int>(threadIdx.x));
}

/// `rule(0)` to `rule(count - 1)`, each by a thread. A fault ends the program.
template <typename T, typename Rule>
std::vector<T> evaluate(int count, Rule rule) {
  T* results = nullptr;
  OK(cudaMallocManaged(&results, count * sizeof(T)));
  evaluate_kernel<<<1, count>>>(rule, results);
  if (const cudaError_t error = cudaDeviceSynchronize()) {
    std::printf("%s\n", cudaGetErrorName(error));
    std::exit(1);
  }
  std::vector<T> copy(results, results + count);
  OK(cudaFree(results));
  return copy;
}

template <typename T>
void fill_array(cudaArray_t array, const std::vector<T>& texels) {
  cudaMemcpy3DParms copy{};
  OK(cudaArrayGetInfo(nullptr, &copy.extent, nullptr, array));
  copy.extent.height += copy.extent.height == 0;
  copy.extent.depth += copy.extent.depth == 0;
  copy.srcPtr = {const_cast<T*>(texels.data()), copy.extent.width * sizeof(T), copy.extent.width,
                 copy.extent.height};
  copy.dstArray = array;
  copy.kind = cudaMemcpyHostToDevice;
  OK(cudaMemcpy3D(&copy));
}

inline cudaResourceDesc resource_of(cudaArray_t array) {
  cudaResourceDesc resource{cudaResourceTypeArray};
  resource.res.array.array = array;
  return resource;
}

template <typename T>
cudaResourceDesc in_array(const std::vector<T>& texels, cudaExtent extent, unsigned flags = 0) {
  const cudaChannelFormatDesc channels = cudaCreateChannelDesc<T>();
  cudaArray_t array = nullptr;
  OK(cudaMalloc3DArray(&array, &channels, extent, flags));
  fill_array(array, texels);
  return resource_of(array);
}

template <typename T>
cudaResourceDesc in_linear(const std::vector<T>& texels,
                           cudaChannelFormatDesc channels = cudaCreateChannelDesc<T>()) {
  cudaResourceDesc resource{cudaResourceTypeLinear};
  auto& linear = resource.res.linear;
  linear = {nullptr, channels, texels.size() * sizeof(T)};
  OK(cudaMalloc(&linear.devPtr, linear.sizeInBytes));
  OK(cudaMemcpy(linear.devPtr, texels.data(), linear.sizeInBytes, cudaMemcpyDefault));
  return resource;
}

template <typename T>
cudaResourceDesc in_pitched(const std::vector<T>& texels, size_t width) {
  cudaResourceDesc resource{cudaResourceTypePitch2D};
  auto& pitched = resource.res.pitch2D;
  pitched = {nullptr, cudaCreateChannelDesc<T>(), width, texels.size() / width, 0};
  const size_t row = width * sizeof(T);
  OK(cudaMallocPitch(&pitched.devPtr, &pitched.pitchInBytes, row, pitched.height));
  OK(cudaMemcpy2D(pitched.devPtr, pitched.pitchInBytes, texels.data(), row, row, pitched.height,
                  cudaMemcpyDefault));
  return resource;
}

inline Texture texture_of(const cudaResourceDesc& resource, const cudaTextureDesc& mode = {},
                          const cudaResourceViewDesc* view = nullptr) {
  Texture texture = 0;
  OK(cudaCreateTextureObject(&texture, &resource, &mode, view));
  return texture;
}

inline Surface surface_of(const cudaResourceDesc& resource) {
  Surface surface = 0;
  OK(cudaCreateSurfaceObject(&surface, &resource));
  return surface;
}

template <typename T = float>
std::vector<T> counting(size_t count, int first = 0) {
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(first++);
  return values;
}

/// Runs the part that the first argument names.
inline int run_part(char** arguments, const std::map<std::string, void (*)()>& parts) {
  parts.at(arguments[1])();
  return failures != 0;
}
