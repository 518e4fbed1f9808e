// Plays the steps named by its arguments, in order. One program serves most tests of the command,
// because compiling is what they spend their time on.
#include <cuda_runtime.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>

__global__ void fill(int* out) {
  out[blockIdx.x * blockDim.x + threadIdx.x] = threadIdx.x;  // fill's store
}

__global__ void reverse_bits(int* out) { *out = __brev(*out); }

__global__ void store(int* out) {
  *out = 1;  // the faulting store
}

__global__ void spin(volatile int* flag) {
  while (*flag != 12345) continue;  // the endless wait
}

// Memory keeps changing, so this is not a deadlock.
__global__ void count_forever(volatile unsigned long long* count) {
  while (*count != ~0ULL) *count = *count + 1;
}

static int* buffer() {
  static int* pointer = nullptr;
  if (pointer == nullptr) cudaMalloc(&pointer, 1024);
  return pointer;
}

static void finish(const std::string& step) {
  const cudaError_t launch = cudaGetLastError();
  const cudaError_t run = cudaDeviceSynchronize();
  std::printf("%s: %s\n", step.c_str(), cudaGetErrorName(launch != cudaSuccess ? launch : run));
}

static bool play_on_device(const std::string& step) {
  if (step == "fill") {
    fill<<<2, 64>>>(buffer());
  } else if (step == "many") {
    for (int i = 0; i < 2000; ++i) fill<<<1, 32>>>(buffer());
  } else if (step == "reverse") {
    reverse_bits<<<1, 1>>>(buffer());
  } else if (step == "wild") {
    store<<<1, 1>>>(reinterpret_cast<int*>(0x1000));
  } else if (step == "misaligned") {
    store<<<1, 1>>>(reinterpret_cast<int*>(reinterpret_cast<char*>(buffer()) + 1));
  } else if (step == "bad-launch") {
    fill<<<1, 2048>>>(buffer());
  } else if (step == "spin") {
    spin<<<1, 32>>>(buffer());
  } else if (step == "forever") {
    count_forever<<<1, 1>>>(reinterpret_cast<unsigned long long*>(buffer()));
  } else if (step == "graphics") {
    cudaGraphicsUnregisterResource(nullptr);
  } else {
    return false;
  }
  finish(step);
  return true;
}

static void play_on_host(const std::string& step) {
  if (step == "crash") {
    std::raise(SIGSEGV);
  } else if (step == "fail") {
    std::exit(7);
  } else if (step == "ignore-signals") {
    std::signal(SIGINT, SIG_IGN);
    std::signal(SIGTERM, SIG_IGN);
  } else if (step == "reuse-descriptors") {
    for (int descriptor = 3; descriptor < 64; ++descriptor) close(descriptor);
    for (int i = 0; i < 8; ++i) open("own-file", O_WRONLY | O_CREAT, 0600);
  } else if (step == "fork") {
    if (fork() == 0) _exit(0);
    wait(nullptr);
  } else {
    std::printf("%s", step.c_str());
  }
}

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  for (int i = 1; i < argc; ++i) {
    if (!play_on_device(argv[i])) play_on_host(argv[i]);
  }
}
