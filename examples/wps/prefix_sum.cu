// Barrier-heavy: each block scans a segment with Brent and Kung's tree, up and then down. Fewer
// warps have work at each level, and all meet at its barrier.
#include <numeric>

#include "../inputs.cuh"

constexpr int kBlock = 256, kSegment = 2 * kBlock;

// A gap after every 32 words keeps the tree's strides off one bank.
__host__ __device__ constexpr int padded(int index) { return index + index / 32; }

__global__ void prefix_sum(int* all) {
  __shared__ int sums[padded(kSegment)];
  int* segment = all + blockIdx.x * kSegment;
  for (int i = threadIdx.x; i < kSegment; i += kBlock) sums[padded(i)] = segment[i];
  for (int stride = 1; stride < kSegment; stride *= 2) {
    __syncthreads();
    const int to = 2 * stride * (threadIdx.x + 1) - 1;
    if (to < kSegment) sums[padded(to)] += sums[padded(to - stride)];
  }
  for (int stride = kSegment / 4; stride > 0; stride /= 2) {
    __syncthreads();
    const int from = 2 * stride * (threadIdx.x + 1) - 1;
    if (from + stride < kSegment) sums[padded(from + stride)] += sums[padded(from)];
  }
  __syncthreads();
  for (int i = threadIdx.x; i < kSegment; i += kBlock) segment[i] = sums[padded(i)];
}

int main(int argc, char** argv) {
  const int segments = Arguments(argc, argv, {}, {{"SEGMENTS", 600, 1 << 16}}).size(0);
  std::vector<int> values(segments * kSegment);
  Random random(1);
  for (int& value : values) value = random.below(1000);

  const DeviceArray device_values(values);
  prefix_sum<<<segments, kBlock>>>(device_values.get());

  for (auto first = values.begin(); first != values.end(); first += kSegment)
    std::partial_sum(first, first + kSegment, first);
  return finish_exact(device_values.download(), values);
}
