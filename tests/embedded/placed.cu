// Checks its own results in each scenario that its arguments name.

#include <cstdlib>
#include <map>
#include <string>
#include <thread>

#include "gather.h"

__constant__ int scale[4];
__device__ int bias[kEntries];
__device__ int calls;
__managed__ int extra;

__device__ int own_output() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void gather(const int* table, int* out) {
  out[own_output()] = gathered(table, own_output());
}

/// With one array for both, each thread reads what it has just written.
__global__ void write_then_read(const int* in, int* out, int zero) {
  out[own_output()] = own_output();
  out[own_output()] = in[own_output() + zero] + 1;
}

__global__ void with_variables(const int* table, int* out) {
  const int output = own_output();
  out[output] = gathered(table, output) * scale[output % 4] + bias[output % kEntries];
  if (output == 0) ++calls;
}

__global__ void through_shared(const int* table, int* out, int last) {
  extern __shared__ int room[];
  room[last - threadIdx.x] = gathered(table, own_output());
  __syncthreads();
  out[own_output() ^ 1] = room[last - (threadIdx.x ^ 1)];
}

template <typename Index>
__global__ void indexed(const int* table, const Index* first, int* out) {
  out[own_output()] = gathered(table + *first, own_output());
}

__global__ void step_back(int* first) { *first -= 2 * kEntries; }

__global__ void with_managed(const int* table, int* out) {
  out[own_output()] = gathered(table, own_output()) + extra;
}

/// The host cannot find its variable, so a copy of the kernel could not share it.
__global__ void with_static(const int* table, int* out) {
  static __device__ int turns[kOutputs];
  out[own_output()] = table[0] + ++turns[own_output()];
}

namespace {

void launch(const Problem& problem, cudaStream_t stream = nullptr, int offset = 0) {
  gather<<<kBlocks, kThreads, 0, stream>>>(problem.table + offset, problem.out);
}

void repeats() {
  const Problem problem;
  for (int turn = 0; turn < 3; ++turn) launch(problem);
  CHECK(problem.was_gathered());
}

void launch_calls() {
  Problem problem;
  void* arguments[] = {&problem.table, &problem.out};
  cudaKernel_t handle = nullptr;
  OK(cudaGetKernel(&handle, gather));
  for (const void* kernel :
       {reinterpret_cast<const void*>(gather), static_cast<const void*>(handle)}) {
    OK(cudaLaunchKernel(kernel, kBlocks, kThreads, arguments, 0, nullptr));
    CHECK(problem.was_gathered());
  }
  cudaLaunchAttribute attribute{cudaLaunchAttributePriority};
  const cudaLaunchConfig_t config{kBlocks, kThreads, 0, nullptr, &attribute, 1};
  OK(cudaLaunchKernelEx(&config, gather, problem.table, problem.out));
  CHECK(problem.was_gathered());
}

void changes() {
  Problem problem;
  for (int seed = 1; seed < 4; ++seed) {
    problem.fill(seed);
    launch(problem, nullptr, seed - 1);
    CHECK(problem.was_gathered(seed - 1));
  }
  // The same addresses again, in new allocations.
  OK(cudaFree(problem.table));
  OK(cudaFree(problem.out));
  const Problem next(9);
  launch(next);
  CHECK(next.was_gathered());
}

void aliases() {
  const Problem problem;
  const Problem zeros;
  OK(cudaMemset(zeros.out, 0, kOutputs * sizeof(int)));
  write_then_read<<<kBlocks, kThreads>>>(zeros.out, problem.out, 0);
  CHECK(problem.gave([](int) { return 1; }));
  write_then_read<<<kBlocks, kThreads>>>(problem.out, problem.out, 0);
  CHECK(problem.gave([](int output) { return output + 1; }));
}

/// Data turn the start of one table into the end of another, which CUDA would put just before it.
template <typename Allocate>
void ends_with(Allocate allocate) {
  const Problem problem;
  constexpr size_t kBytes = 2 * kEntries * sizeof(int);
  int *low = nullptr, *high = nullptr, *first = nullptr;
  for (int** array : {&low, &high, &first}) {
    OK(allocate(array, kBytes));
    OK(cudaMemset(*array, 0, kBytes));
  }
  OK(cudaMemcpy(low, problem.table, kBytes, cudaMemcpyDefault));
  for (int turn = 0; turn < 2; ++turn) indexed<<<kBlocks, kThreads>>>(high, first, problem.out);
  step_back<<<1, 1>>>(first);
  indexed<<<kBlocks, kThreads>>>(low + 2 * kEntries, first, problem.out);
  CHECK(problem.was_gathered());
  OK(cudaDeviceReset());
}

void ends() {
  ends_with([](int** to, size_t bytes) { return cudaMalloc(to, bytes); });
  ends_with([](int** to, size_t bytes) { return cudaMallocManaged(to, bytes); });
  ends_with([](int** to, size_t bytes) { return cudaMallocAsync(to, bytes, nullptr); });
}

/// This call gets no spare byte.
void border() {
  ends_with([](int** to, size_t bytes) { return cudaMallocPitch(to, &bytes, bytes, 1); });
}

void all_memory() {
  size_t free = 0, total = 0;
  void* all = nullptr;
  OK(cudaMemGetInfo(&free, &total));
  OK(cudaMalloc(&all, free));
  OK(cudaGetLastError());
  OK(cudaFree(all));
}

void far_offset() {
  const Problem one(1), other(2);
  long* first = nullptr;
  OK(cudaMallocManaged(&first, sizeof *first));
  for (const Problem* each : {&one, &one, &other}) {
    *first = each->table - one.table;
    indexed<<<kBlocks, kThreads>>>(one.table, first, each->out);
    CHECK(each->was_gathered());
  }
}

void variables() {
  const Problem problem;
  for (int turn = 1; turn < 3; ++turn) {
    const int scales[] = {turn, 2, 3, -turn};
    const int* biases = problem.entries.data() + turn;
    OK(cudaMemcpyToSymbol(scale, scales, sizeof scales));
    OK(cudaMemcpyToSymbol(bias, biases, sizeof bias));
    with_variables<<<kBlocks, kThreads>>>(problem.table, problem.out);
    CHECK(problem.gave([&](int output) {
      return gathered(problem.entries.data(), output) * scales[output % 4] +
             biases[output % kEntries];
    }));
    int count = 0;
    OK(cudaMemcpyFromSymbol(&count, calls, sizeof count));
    CHECK(count == turn);
  }
}

void unusual_variables() {
  const Problem problem;
  const int* entries = problem.entries.data();
  for (int turn = 1; turn < 3; ++turn) {
    extra = 100 * turn;
    with_managed<<<kBlocks, kThreads>>>(problem.table, problem.out);
    CHECK(problem.gave([&](int output) { return gathered(entries, output) + 100 * turn; }));
    with_static<<<kBlocks, kThreads>>>(problem.table, problem.out);
    CHECK(problem.gave([&](int) { return entries[0] + turn; }));
  }
}

void streams() {
  const Problem problems[] = {Problem(1), Problem(2)};
  cudaStream_t both[2];
  for (cudaStream_t& stream : both) OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  for (int turn = 0; turn < 4; ++turn) launch(problems[turn % 2], both[turn % 2]);
  for (cudaStream_t stream : both) OK(cudaStreamDestroy(stream));
  for (const Problem& problem : problems) CHECK(problem.was_gathered());
}

void threads() {
  const Problem problems[] = {Problem(3), Problem(4)};
  std::thread other([&] { launch(problems[0], cudaStreamPerThread); });
  launch(problems[1], cudaStreamPerThread);
  other.join();
  for (const Problem& problem : problems) CHECK(problem.was_gathered());
}

/// More than the placer keeps textures for, with none of the launches waited for.
void many_arrays() {
  const Problem problem;
  constexpr int kArrays = 1100;
  std::vector<int*> tables(kArrays);
  for (int*& table : tables) {
    OK(cudaMalloc(&table, kEntries * sizeof(int)));
    OK(cudaMemcpy(table, problem.table, kEntries * sizeof(int), cudaMemcpyDeviceToDevice));
  }
  for (int i = 0; i < kArrays; ++i) gather<<<1, 1>>>(tables[i], problem.out + i);
  OK(cudaDeviceSynchronize());
  for (int i = 0; i < kArrays; ++i) CHECK(read(problem.out + i) == kSteps * problem.entries[0]);
}

void errors() {
  const Problem problem;
  launch(problem);
  OK(cudaPeekAtLastError());
  gather<<<kBlocks, 2048>>>(problem.table, problem.out);
  launch(problem);
  CHECK(cudaGetLastError() == cudaErrorInvalidConfiguration);
  gather<<<kBlocks, kThreads, 49 << 10>>>(problem.table, problem.out);
  CHECK(cudaGetLastError() == cudaErrorInvalidValue);
  GIVES(cudaErrorInvalidValue, cudaLaunchKernel(gather, 1, 1, nullptr, 0, nullptr));
  CHECK(problem.was_gathered());
}

/// In the simulator, a host function runs only once something has waited for it.
void no_wait() {
  const Problem problem;
  launch(problem);
  CHECK(problem.was_gathered());
  bool ran = false;
  OK(cudaLaunchHostFunc(
      nullptr, [](void* flag) { *static_cast<bool*>(flag) = true; }, &ran));
  launch(problem);
  CHECK(!ran);
  CHECK(problem.was_gathered());
}

template <int kBytes>
void dynamic_shared() {
  const Problem problem;
  OK(cudaFuncSetAttribute(through_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, kBytes));
  through_shared<<<kBlocks, kThreads, kBytes>>>(problem.table, problem.out, kBytes / 4 - 1);
  CHECK(problem.was_gathered());
}

/// Each preference leaves room for fewer blocks than the default does.
void carveouts() {
  const Problem problem;
  const auto launch_with_8_kib = [&] {
    gather<<<kBlocks, kThreads, 8 << 10>>>(problem.table, problem.out);
    CHECK(problem.was_gathered());
  };
  launch_with_8_kib();
  OK(cudaFuncSetCacheConfig(gather, cudaFuncCachePreferEqual));
  launch_with_8_kib();
  OK(cudaFuncSetAttribute(gather, cudaFuncAttributePreferredSharedMemoryCarveout, 10));
  launch_with_8_kib();
}

void tied_blocks() {
  const Problem problem;
  cudaLaunchAttribute attributes[] = {{cudaLaunchAttributeCooperative},
                                      {cudaLaunchAttributeClusterDimension}};
  attributes[0].val.cooperative = 1;
  attributes[1].val.clusterDim = {2, 1, 1};
  for (cudaLaunchAttribute& attribute : attributes) {
    const cudaLaunchConfig_t config{kBlocks, kThreads, 0, nullptr, &attribute, 1};
    OK(cudaLaunchKernelEx(&config, gather, problem.table, problem.out));
  }
}

void reset() {
  repeats();
  OK(cudaDeviceReset());
  repeats();
}

/// As the program's own static objects go.
void at_exit() {
  std::atexit([] {
    repeats();
    verdict();
  });
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> scenarios = {{"repeats", repeats},
                                                       {"launch_calls", launch_calls},
                                                       {"changes", changes},
                                                       {"aliases", aliases},
                                                       {"variables", variables},
                                                       {"streams", streams},
                                                       {"threads", threads},
                                                       {"many_arrays", many_arrays},
                                                       {"errors", errors},
                                                       {"no_wait", no_wait},
                                                       {"reset", reset},
                                                       {"64_kib", dynamic_shared<64 << 10>},
                                                       {"47_kib", dynamic_shared<47 << 10>},
                                                       {"carveouts", carveouts},
                                                       {"tied_blocks", tied_blocks},
                                                       {"unusual_variables", unusual_variables},
                                                       {"ends", ends},
                                                       {"border", border},
                                                       {"all_memory", all_memory},
                                                       {"far_offset", far_offset},
                                                       {"at_exit", at_exit}};
  for (int i = 1; i < argc; ++i) scenarios.at(argv[i])();
  return verdict();
}
