// Launches from kernels. Each part checks itself, and prints what is wrong.

#include <algorithm>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

int failures = 0;

void expect(bool holds, const char* claim) {
  if (!holds) std::printf("not true: %s\n", claim);
  failures += !holds;
}
#define EXPECT(...) expect((__VA_ARGS__), #__VA_ARGS__)

using Ints = std::vector<int>;

/// Runs `launch` on a copy of `values`. The copy back must wait for every grid that it starts.
template <typename Launch>
Ints after(Ints values, Launch launch) {
  int* on_device = nullptr;
  cudaMalloc(&on_device, values.size() * sizeof(int));
  cudaMemcpy(on_device, values.data(), values.size() * sizeof(int), cudaMemcpyDefault);
  launch(on_device);
  const cudaError_t error =
      cudaMemcpy(values.data(), on_device, values.size() * sizeof(int), cudaMemcpyDefault);
  if (error != cudaSuccess) std::printf("%s\n", cudaGetErrorName(error));
  return values;
}

__global__ void merge_halves(int* values, int count) {
  int* merged = nullptr;
  cudaMalloc(&merged, count * sizeof(int));
  for (int left = 0, right = count / 2, at = 0; at < count; ++at) {
    const bool takes_left = right == count || (left < count / 2 && values[left] < values[right]);
    merged[at] = values[takes_left ? left++ : right++];
  }
  cudaMemcpyAsync(values, merged, count * sizeof(int), cudaMemcpyDeviceToDevice);
}

/// A tail launch follows the grid's other children, and all of theirs.
__global__ void merge_sort(int* values, int count) {
  if (count < 2) return;
  merge_halves<<<1, 1, 0, cudaStreamTailLaunch>>>(values, count);
  merge_sort<<<1, 1, 0, cudaStreamFireAndForget>>>(values, count / 2);
  merge_sort<<<1, 1>>>(values + count / 2, count - count / 2);
}

void recursion() {
  Ints values(37);
  for (int index = 0; index < 37; ++index) values[index] = index * 11 % 37;
  const Ints sorted = after(values, [](int* all) { merge_sort<<<1, 1>>>(all, 37); });
  std::sort(values.begin(), values.end());
  EXPECT(sorted == values);
}

/// The earlier that a digit is, the slower, so only the right order puts it first.
__global__ void append(int* number, int digit) {
  __nanosleep(20'000 / digit);
  *number = *number * 10 + digit;
}

__global__ void order_children(int* numbers) {
  int* const own = numbers + blockIdx.x;
  cudaStream_t first = nullptr;
  cudaEvent_t done = nullptr;
  cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
  cudaEventCreateWithFlags(&done, cudaEventDisableTiming);
  append<<<1, 1, 0, cudaStreamTailLaunch>>>(own, 5);
  cudaMemsetAsync(own, 0, sizeof(int), first);
  append<<<1, 1, 0, first>>>(own, 1);
  append<<<1, 1, 0, first>>>(own, 2);
  cudaEventRecord(done, first);
  cudaStreamWaitEvent(nullptr, done, 0);
  append<<<1, 1>>>(own, 3);
  append<<<1, 1>>>(own, 4);
  append<<<1, 1, 0, cudaStreamTailLaunch>>>(own, 6);
  cudaEventDestroy(done);
  cudaStreamDestroy(first);
}

void order() {
  const Ints numbers = after(Ints(3, 9), [](int* all) {
    order_children<<<3, 1>>>(all);
    append<<<1, 1>>>(all, 7);
  });
  EXPECT(numbers == Ints{1234567, 123456, 123456});
}

struct Mixed {
  char small;
  double large;
};

__global__ void add_up(char scale, int* sum, Mixed mixed) {
  extern __shared__ int staged[];
  staged[threadIdx.y] = scale * mixed.small + static_cast<int>(mixed.large);
  __syncthreads();
  atomicAdd(sum, staged[blockDim.y - 1]);
}

__global__ void fan_out(int* sums) {
  add_up<<<dim3(1, 1, threadIdx.x + 1), dim3(1, 3), 12>>>(2, sums + threadIdx.x, {5, 100.5});
}

void shapes() {
  Ints expected(40);
  for (int index = 0; index < 40; ++index) expected[index] = (index + 1) * 3 * 110;
  EXPECT(after(Ints(40), [](int* sums) { fan_out<<<1, 40>>>(sums); }) == expected);
}

__global__ void go_wrong(int* codes) {
  if (threadIdx.x == 1) append<<<1, 2000>>>(codes, 1);
  __syncthreads();
  codes[threadIdx.x] = cudaPeekAtLastError();
  if (threadIdx.x == 0) return;
  printf("%s\n", cudaGetErrorString(cudaGetLastError()));
  codes[2] = cudaGetLastError();
  cudaStream_t stream = nullptr;
  codes[3] = cudaStreamCreateWithFlags(&stream, cudaStreamDefault);
  void* huge = nullptr;
  codes[4] = cudaMalloc(&huge, size_t{1} << 30);
  codes[5] = cudaMemsetAsync(codes, 0, 1 << 20);
  codes[6] = cudaStreamDestroy(reinterpret_cast<cudaStream_t>(0x7777));
}

void errors() {
  EXPECT(after(Ints(7, -1), [](int* codes) { go_wrong<<<1, 2>>>(codes); }) ==
         Ints{cudaSuccess, cudaErrorInvalidConfiguration, cudaSuccess, cudaErrorInvalidValue,
              cudaErrorMemoryAllocation, cudaErrorInvalidValue, cudaErrorInvalidResourceHandle});
}

__global__ void start_stray(int* number) {
  append<<<1, 1>>>(nullptr, 1);
  append<<<1, 1, 0, cudaStreamTailLaunch>>>(number, 1);
}

void fault() {
  after(Ints(1), [](int* number) { start_stray<<<1, 1>>>(number); });
}

int main(int, char** arguments) {
  const std::map<std::string, void (*)()> parts = {{"recursion", recursion},
                                                   {"order", order},
                                                   {"shapes", shapes},
                                                   {"errors", errors},
                                                   {"fault", fault}};
  parts.at(arguments[1])();
  return failures != 0;
}
