// What the two test programs share. Each takes words such as `count=5000`, and prints "ok" or what
// is wrong.

#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

#include "warpwise/channel.cuh"

#ifndef TRANSPORT
#define TRANSPORT kGlobal
#endif
constexpr warpwise::Transport kTransport = warpwise::Transport::TRANSPORT;

struct Settings {
  int argc;
  char** argv;

  uint32_t operator()(const std::string& name, uint32_t fallback = 0) const {
    for (int index = 1; index < argc; ++index) {
      const std::string word = argv[index];
      if (word.rfind(name + "=", 0) == 0) return std::stoul(word.substr(name.size() + 1));
    }
    return fallback;
  }
};

__host__ __device__ inline uint32_t scramble(uint32_t value) {
  value = (value ^ value >> 15) * 0x2C1B3C6DU;
  value = (value ^ value >> 12) * 0x297A2D39U;
  return value ^ value >> 15;
}

template <class T>
T* zeroed(size_t count) {
  T* values = nullptr;
  cudaMallocManaged(&values, (count + 1) * sizeof(T));
  std::memset(values, 0, (count + 1) * sizeof(T));
  return values;
}

inline void require(bool holds, const char* what, uint64_t where = 0) {
  if (holds) return;
  std::printf("wrong: %s, at %llu\n", what, static_cast<unsigned long long>(where));
  std::exit(1);
}

inline void await(const warpwise::LaunchOutcome& launched) {
  if (!launched) {
    std::printf("%s: %s\n", cudaGetErrorName(launched.error), launched.message.c_str());
    std::exit(2);
  }
  require(cudaDeviceSynchronize() == cudaSuccess, "the kernel failed");
}
