// Barrier-heavy: each block sorts a segment of keys in shared memory with a bitonic network, which
// has a barrier after each of its 45 steps.
#include "../inputs.cuh"

constexpr int kBlock = 256, kSegment = 2 * kBlock;

__global__ void bitonic_sort(float* all) {
  __shared__ float keys[kSegment];
  float* segment = all + blockIdx.x * kSegment;
  for (int i = threadIdx.x; i < kSegment; i += kBlock) keys[i] = segment[i];
  for (int run = 2; run <= kSegment; run *= 2) {
    for (int stride = run / 2; stride > 0; stride /= 2) {
      __syncthreads();
      const int low = 2 * threadIdx.x - (threadIdx.x & (stride - 1));
      const float first = keys[low], second = keys[low + stride];
      if ((first > second) == ((low & run) == 0)) {
        keys[low] = second;
        keys[low + stride] = first;
      }
    }
  }
  __syncthreads();
  for (int i = threadIdx.x; i < kSegment; i += kBlock) segment[i] = keys[i];
}

int main(int argc, char** argv) {
  const int segments = Arguments(argc, argv, {}, {{"SEGMENTS", 360, 1 << 16}}).size(0);
  std::vector<float> keys = random_floats(segments * kSegment, 1);

  const DeviceArray device_keys(keys);
  bitonic_sort<<<segments, kBlock>>>(device_keys.get());

  const std::vector<float> sorted = device_keys.download();
  for (auto first = keys.begin(); first != keys.end(); first += kSegment)
    std::sort(first, first + kSegment);
  return finish_exact(sorted, keys);
}
