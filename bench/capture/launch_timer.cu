// Times every launch of the program that it is linked into, which needs the linker's --wrap for
// each function at the end of this file. It appends these lines to the file $CAPTURE_LAUNCHES:
//
//   clock_mhz    the SM clock before the first launch
//   overhead_ns  the time of an empty kernel, then that of two events with nothing between them
//   launch       NAME  GRID  BLOCK  DYNAMIC-SHARED-BYTES  NANOSECONDS
//
// It waits for each launch, so kernels never overlap.
#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>

#include "check.h"

extern "C" {
void __real___cudaRegisterFunction(void**, const char*, char*, const char*, int, uint3*, uint3*,
                                   dim3*, dim3*, int*);
cudaError_t __real___cudaGetKernel(cudaKernel_t*, const void*);
cudaError_t __real___cudaLaunchKernel(cudaKernel_t, dim3, dim3, void**, size_t, cudaStream_t);
cudaError_t __real_cudaLaunchKernel(const void*, dim3, dim3, void**, size_t, cudaStream_t);
cudaError_t __real_cudaLaunchCooperativeKernel(const void*, dim3, dim3, void**, size_t,
                                               cudaStream_t);
cudaError_t __real_cudaLaunchKernelExC(const cudaLaunchConfig_t*, const void*, void**);
}

namespace capture {

constexpr int kMostLaunches = 500;
/// Time enough for the host to queue two events and a launch.
constexpr long long kHoldCycles = 400'000;

__device__ long long held_cycles;

__global__ void hold(long long cycles) {
  const long long start = clock64();
  while (clock64() - start < cycles) __nanosleep(1000);
  held_cycles = clock64() - start;
}

__global__ void nothing() {}

namespace {

/// By host function and by handle. It is never destroyed, since exit handlers can launch.
std::map<const void*, const char*>& kernel_names() {
  static auto* names = new std::map<const void*, const char*>;
  return *names;
}

// The mutex guards the two after it.
std::mutex launching;
int launches = 0;
FILE* record = nullptr;

void launch_own(const void* kernel, long long cycles, cudaStream_t stream) {
  void* arguments[] = {&cycles};
  CHECK(__real_cudaLaunchKernel(kernel, 1, 1, arguments, 0, stream));
}

void launch_hold(long long cycles, cudaStream_t stream) {
  launch_own(reinterpret_cast<const void*>(hold), cycles, stream);
}

/// Events on an idle GPU would also time the host's work in the launch call. So the stream is kept
/// busy until all three are queued.
template <typename Work>
double nanoseconds_of(cudaStream_t stream, Work work) {
  cudaEvent_t start = nullptr, stop = nullptr;
  CHECK(cudaEventCreate(&start));
  CHECK(cudaEventCreate(&stop));
  launch_hold(kHoldCycles, stream);
  CHECK(cudaEventRecord(start, stream));
  work();
  CHECK(cudaEventRecord(stop, stream));
  CHECK(cudaEventSynchronize(stop));
  float ms = 0;
  CHECK(cudaEventElapsedTime(&ms, start, stop));
  CHECK(cudaEventDestroy(start));
  CHECK(cudaEventDestroy(stop));
  return ms * 1e6;
}

template <typename Work>
double median_nanoseconds_of(cudaStream_t stream, Work work) {
  std::array<double, 15> times{};
  for (double& time : times) time = nanoseconds_of(stream, work);
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

/// Also warms the GPU up.
FILE* start_record(cudaStream_t stream) {
  const char* path = std::getenv("CAPTURE_LAUNCHES");
  FILE* file = path == nullptr ? stderr : std::fopen(path, "a");
  if (file == nullptr) {
    std::perror(path);
    std::exit(EXIT_FAILURE);
  }
  const double events = median_nanoseconds_of(stream, [] {});
  const double empty = median_nanoseconds_of(
      stream, [&] { launch_own(reinterpret_cast<const void*>(nothing), 0, stream); });
  const double held = nanoseconds_of(stream, [&] { launch_hold(10 * kHoldCycles, stream); });
  long long cycles = 0;
  CHECK(cudaMemcpyFromSymbol(&cycles, held_cycles, sizeof cycles));
  std::fprintf(file, "clock_mhz\t%.0f\n", 1e3 * cycles / (held - empty));
  std::fprintf(file, "overhead_ns\t%.0f\t%.0f\n", empty, events);
  return file;
}

std::string name_of(const void* kernel) {
  const auto found = kernel_names().find(kernel);
  if (found == kernel_names().end()) return "unknown";
  // The name of an extern "C" kernel can look like a mangled type.
  if (std::string(found->second).rfind("_Z", 0) != 0) return found->second;
  char* demangled = abi::__cxa_demangle(found->second, nullptr, nullptr, nullptr);
  std::string name = demangled != nullptr ? demangled : found->second;
  std::free(demangled);
  return name;
}

template <typename Launch>
cudaError_t timed(const void* kernel, const cudaLaunchConfig_t& config, Launch launch) {
  const std::lock_guard lock(launching);
  cudaStreamCaptureStatus graph = cudaStreamCaptureStatusNone;
  if (launches == kMostLaunches || cudaStreamIsCapturing(config.stream, &graph) != cudaSuccess ||
      graph != cudaStreamCaptureStatusNone) {
    return launch();
  }
  if (record == nullptr) record = start_record(config.stream);
  cudaError_t result = cudaSuccess;
  const double ns = nanoseconds_of(config.stream, [&] { result = launch(); });
  if (result != cudaSuccess) return result;
  ++launches;
  const dim3 grid = config.gridDim, block = config.blockDim;
  std::fprintf(record, "launch\t%s\t%ux%ux%u\t%ux%ux%u\t%zu\t%.0f\n", name_of(kernel).c_str(),
               grid.x, grid.y, grid.z, block.x, block.y, block.z, config.dynamicSmemBytes, ns);
  std::fflush(record);
  return result;
}

}  // namespace
}  // namespace capture

extern "C" {

void __wrap___cudaRegisterFunction(void** module, const char* function, char* device_function,
                                   const char* name, int limit, uint3* thread, uint3* block,
                                   dim3* block_size, dim3* grid_size, int* warp_size) {
  capture::kernel_names()[function] = name;
  __real___cudaRegisterFunction(module, function, device_function, name, limit, thread, block,
                                block_size, grid_size, warp_size);
}

cudaError_t __wrap___cudaGetKernel(cudaKernel_t* kernel, const void* function) {
  const std::lock_guard lock(capture::launching);
  const cudaError_t status = __real___cudaGetKernel(kernel, function);
  auto& names = capture::kernel_names();
  if (status == cudaSuccess && names.count(function) != 0) names[*kernel] = names[function];
  return status;
}

cudaError_t __wrap___cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments,
                                      size_t shared_bytes, cudaStream_t stream) {
  return capture::timed(kernel, {grid, block, shared_bytes, stream}, [&] {
    return __real___cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
  });
}

cudaError_t __wrap_cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                                    size_t shared_bytes, cudaStream_t stream) {
  return capture::timed(function, {grid, block, shared_bytes, stream}, [&] {
    return __real_cudaLaunchKernel(function, grid, block, arguments, shared_bytes, stream);
  });
}

cudaError_t __wrap_cudaLaunchCooperativeKernel(const void* function, dim3 grid, dim3 block,
                                               void** arguments, size_t shared_bytes,
                                               cudaStream_t stream) {
  return capture::timed(function, {grid, block, shared_bytes, stream}, [&] {
    return __real_cudaLaunchCooperativeKernel(function, grid, block, arguments, shared_bytes,
                                              stream);
  });
}

cudaError_t __wrap_cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function,
                                       void** arguments) {
  return capture::timed(function, *config,
                        [&] { return __real_cudaLaunchKernelExC(config, function, arguments); });
}

}  // extern "C"
