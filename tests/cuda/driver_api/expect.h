#pragma once

#include <cuda.h>

#include <cstdint>
#include <cstdio>
#include <vector>

// For programs that use only the driver. The codes expected are those of NVIDIA's reference.

inline int failures = 0;

inline void check(bool holds, const char* claim, const char* file, int line) {
  if (holds) return;
  std::printf("%s:%d: not true: %s\n", file, line, claim);
  ++failures;
}

inline void check_result(CUresult actual, CUresult expected, const char* file, int line) {
  if (actual == expected) return;
  std::printf("%s:%d: the code is %d, and not %d\n", file, line, actual, expected);
  ++failures;
}

#define CHECK(...) check((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
#define OK(...) check_result((__VA_ARGS__), CUDA_SUCCESS, __FILE__, __LINE__)
#define FAILS(error, ...) check_result((__VA_ARGS__), CUDA_ERROR_##error, __FILE__, __LINE__)

inline CUcontext start(CUdevice device = 0) {
  CUcontext context = nullptr;
  OK(cuInit(0));
  OK(cuCtxCreate(&context, nullptr, 0, device));
  return context;
}

inline CUdeviceptr zeros(size_t bytes) {
  CUdeviceptr address = 0;
  OK(cuMemAlloc(&address, bytes));
  OK(cuMemsetD8(address, 0, bytes));
  return address;
}

template <typename T = uint32_t>
std::vector<T> read(CUdeviceptr address, size_t count) {
  std::vector<T> values(count);
  OK(cuMemcpyDtoH(values.data(), address, count * sizeof(T)));
  return values;
}

using Words = std::vector<uint32_t>;

inline CUmodule load(const void* image) {
  CUmodule module = nullptr;
  OK(cuModuleLoadData(&module, image));
  return module;
}

inline CUfunction find(CUmodule module, const char* name) {
  CUfunction function = nullptr;
  OK(cuModuleGetFunction(&function, module, name));
  return function;
}

template <typename... Arguments>
CUresult launch(CUfunction function, unsigned threads, CUstream stream, Arguments... arguments) {
  void* pointers[] = {&arguments..., nullptr};
  return cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, 0, stream, pointers, nullptr);
}

/// Calls the signature that `name` had in that version. The arguments must have its types.
template <typename... Arguments>
CUresult as_of(int version, const char* name, Arguments... arguments) {
  void* function = nullptr;
  OK(cuGetProcAddress(name, &function, version, CU_GET_PROC_ADDRESS_DEFAULT, nullptr));
  return reinterpret_cast<CUresult (*)(Arguments...)>(function)(arguments...);
}

inline CUstream new_stream(unsigned flags = CU_STREAM_NON_BLOCKING) {
  CUstream stream = nullptr;
  OK(cuStreamCreate(&stream, flags));
  return stream;
}

inline CUevent new_event(unsigned flags = CU_EVENT_DEFAULT) {
  CUevent event = nullptr;
  OK(cuEventCreate(&event, flags));
  return event;
}

/// What `call` writes through its first argument.
template <typename T, typename... Parameters, typename... Arguments>
T ask(CUresult (*call)(T*, Parameters...), Arguments... arguments) {
  T answer{};
  OK(call(&answer, arguments...));
  return answer;
}

/// The same, through its second.
template <typename T, typename Handle>
T ask_of(CUresult (*call)(Handle, T*), Handle handle) {
  T answer{};
  OK(call(handle, &answer));
  return answer;
}

/// add(step, words) adds `step` to words[threadIdx.x].
constexpr const char* kAddPtx = R"(.version 8.0
.target sm_75
.address_size 64
.visible .global .u32 counter = 41;
.visible .entry add(.param .u32 step, .param .u64 words) {
  .reg .u32 %r<2>;
  .reg .u64 %rd;
  ld.param.u32 %r0, [step];
  ld.param.u64 %rd, [words];
  mov.u32 %r1, %tid.x;
  mad.wide.u32 %rd, %r1, 4, %rd;
  red.global.add.u32 [%rd], %r0;
  ret;
})";
