// Device arrays with a twin on the host, on which the same code runs as the reference.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define REQUIRE(condition) require((condition), #condition, __LINE__)
#define CUDA(call) REQUIRE((call) == cudaSuccess)

inline void require(bool holds, const char* condition, int line) {
  if (holds) return;
  std::printf("FAIL at line %d: %s\n", line, condition);
  std::exit(1);
}

inline uint32_t next_random() {
  static uint32_t state = 1;
  state = state * 1664525 + 1013904223;
  return state >> 8;
}

template <typename T>
struct Twins {
  T* host;
  T* device;

  Twins operator+(long offset) const { return {host + offset, device + offset}; }
};

template <typename T>
class Mirror {
 public:
  explicit Mirror(size_t count, bool managed = false) : host(count) {
    CUDA(managed ? cudaMallocManaged(&device, bytes()) : cudaMalloc(&device, bytes()));
    fill([](size_t) { return T(); });
  }
  ~Mirror() { CUDA(cudaFree(device)); }
  Mirror(const Mirror&) = delete;

  size_t bytes() const { return host.size() * sizeof(T); }
  Twins<T> at(long offset = 0) { return Twins<T>{host.data(), device} + offset; }

  template <typename Make>
  void fill(Make make) {
    for (size_t i = 0; i < host.size(); ++i) host[i] = make(i);
    CUDA(cudaMemcpy(device, host.data(), bytes(), cudaMemcpyDefault));
  }

  /// Compares the twins, and prints a hash of the bytes.
  void check(int line = __builtin_LINE()) const {
    std::vector<unsigned char> got(bytes());
    CUDA(cudaMemcpy(got.data(), device, bytes(), cudaMemcpyDefault));
    require(std::memcmp(got.data(), host.data(), bytes()) == 0, "same as on the host", line);
    uint64_t hash = 0;
    for (const unsigned char byte : got) hash = hash * 1099511628211 + byte;
    std::printf("%016lx\n", hash);
  }

  std::vector<T> host;
  T* device = nullptr;
};

struct Ints : Mirror<int> {
  explicit Ints(size_t count, bool managed = false) : Mirror(count, managed) { shuffle(); }
  void shuffle(uint32_t limit = 1000) {
    fill([&](size_t) { return next_random() % limit; });
  }
};

template <typename T>
T on_host(T value) {
  return value;
}
template <typename T>
T* on_host(Twins<T> twins) {
  return twins.host;
}
template <typename T>
T on_device(T value) {
  return value;
}
template <typename T>
T* on_device(Twins<T> twins) {
  return twins.device;
}

constexpr int kBlock = 64;

template <typename Body, typename... Arguments>
__global__ void each(Arguments... arguments) {
  Body::run(blockIdx.x * blockDim.x + threadIdx.x, arguments...);
}

/// Runs `Body::run` for each thread, on both sides.
template <typename Body, typename... Arguments>
void run_in(cudaStream_t stream, int threads, Arguments... arguments) {
  each<Body><<<threads / kBlock, kBlock, 0, stream>>>(on_device(arguments)...);
  CUDA(cudaGetLastError());
  for (int i = 0; i < threads; ++i) Body::run(i, on_host(arguments)...);
}

template <typename Body, typename... Arguments>
void run(int threads, Arguments... arguments) {
  run_in<Body>(nullptr, threads, arguments...);
}
