// Code that is loaded as the program runs, and what the driver tells of addresses.

#include <cuda.h>

#include <cstring>

#include "check.h"

constexpr const char* kPtx = R"(.version 8.0
.target sm_75
.address_size 64
.visible .const .u32 step = 5;
.visible .global .attribute(.managed) .u32 total;
.visible .entry idle() { ret; }
.visible .entry add(.param .u32 times) {
  .reg .u32 %r<3>;
  ld.param.u32 %r0, [times];
  ld.const.u32 %r1, [step];
  mul.lo.u32 %r2, %r0, %r1;
  red.global.add.u32 [total], %r2;
  ret;
})";

cudaError_t load(cudaLibrary_t* library, const void* code) {
  return cudaLibraryLoadData(library, code, nullptr, nullptr, 0, nullptr, nullptr, 0);
}

void kernels_and_variables(cudaLibrary_t library) {
  cudaKernel_t add = nullptr;
  cudaKernel_t all[3] = {};
  unsigned count = 0;
  OK(cudaLibraryGetKernel(&add, library, "add"));
  OK(cudaLibraryGetKernelCount(&count, library));
  OK(cudaLibraryEnumerateKernels(all, 3, library));
  CHECK(count == 2 && (all[0] == add || all[1] == add) && all[2] == nullptr);
  GIVES(cudaErrorSymbolNotFound, cudaLibraryGetKernel(all, library, "step"));
  const char* name = nullptr;
  cudaFuncAttributes attributes{};
  OK(cudaFuncGetName(&name, add));
  OK(cudaFuncGetAttributes(&attributes, add));
  CHECK(std::strcmp(name, "add") == 0 && attributes.constSizeBytes == 4);

  void* step = nullptr;
  void* total = nullptr;
  size_t bytes = 0;
  OK(cudaLibraryGetGlobal(&step, &bytes, library, "step"));
  OK(cudaLibraryGetManaged(&total, nullptr, library, "total"));
  GIVES(cudaErrorSymbolNotFound, cudaLibraryGetManaged(&total, nullptr, library, "step"));
  GIVES(cudaErrorInvalidValue, cudaLibraryGetGlobal(nullptr, nullptr, library, "step"));
  CHECK(bytes == 4);

  unsigned times = 2;
  void* arguments[] = {&times};
  OK(cudaLaunchKernel(static_cast<const void*>(add), 1, 3, arguments, 0, nullptr));
  OK(cudaMemcpy(step, &times, bytes, cudaMemcpyHostToDevice));
  OK(cudaLaunchKernel(static_cast<const void*>(add), 1, 1, arguments, 0, nullptr));
  OK(cudaDeviceSynchronize());
  CHECK(*static_cast<unsigned*>(total) == 34);

  OK(cudaLibraryUnload(library));
  GIVES(cudaErrorInvalidResourceHandle, cudaLibraryGetKernelCount(&count, library));
  GIVES(cudaErrorInvalidDeviceFunction, cudaFuncGetAttributes(&attributes, add));
}

void bad_code() {
  cudaLibrary_t library = nullptr;
  char log[16] = "unwritten";
  cudaJitOption names[] = {cudaJitErrorLogBuffer, cudaJitErrorLogBufferSizeBytes};
  void* values[] = {log, reinterpret_cast<void*>(sizeof log)};
  GIVES(cudaErrorInvalidPtx,
        cudaLibraryLoadData(&library, "nonsense", names, values, 2, nullptr, nullptr, 0));
  CHECK(std::strlen(log) == sizeof log - 1 && values[1] == reinterpret_cast<void*>(sizeof log - 1));
  GIVES(cudaErrorInvalidValue, load(&library, nullptr));
  GIVES(cudaErrorFileNotFound, cudaLibraryLoadFromFile(&library, "/no/such.ptx", nullptr, nullptr,
                                                       0, nullptr, nullptr, 0));
}

void addresses() {
  char* array = nullptr;
  OK(cudaMalloc(&array, 1000));
  const auto start = reinterpret_cast<CUdeviceptr>(array);
  CUdeviceptr base = 0;
  size_t bytes = 0;
  unsigned type = 0;
  CHECK(cuMemGetAddressRange(&base, &bytes, start + 999) == CUDA_SUCCESS);
  CHECK(base == start && bytes == 1000);
  CHECK(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, start) == CUDA_SUCCESS);
  CHECK(type == CU_MEMORYTYPE_DEVICE);

  OK(cudaFree(array));
  CUpointer_attribute size = CU_POINTER_ATTRIBUTE_RANGE_SIZE;
  void* value = &bytes;
  CHECK(cuMemGetAddressRange(&base, &bytes, start) == CUDA_ERROR_NOT_FOUND);
  CHECK(cuPointerGetAttribute(value, size, start) == CUDA_ERROR_INVALID_VALUE);
  CHECK(cuPointerGetAttributes(1, &size, &value, start) == CUDA_SUCCESS && bytes == 0);
}

void contexts_and_capture_modes() {
  unsigned long long before = 0;
  unsigned long long after = 0;
  CHECK(cuCtxGetId(nullptr, &before) == CUDA_SUCCESS);
  OK(cudaDeviceReset());
  CHECK(cuCtxGetId(nullptr, &after) == CUDA_SUCCESS && after != before);

  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  OK(cudaThreadExchangeStreamCaptureMode(&mode));
  CHECK(mode == cudaStreamCaptureModeGlobal);
  OK(cudaThreadExchangeStreamCaptureMode(&mode));
  CHECK(mode == cudaStreamCaptureModeRelaxed);
}

/// Its argument is a file with the same code. Without one, it prints that code's PTX.
int main(int argc, char** argv) {
  if (argc < 2) return std::puts(kPtx) < 0;
  cudaLibrary_t from_text = nullptr;
  cudaLibrary_t from_file = nullptr;
  OK(load(&from_text, kPtx));
  OK(cudaLibraryLoadFromFile(&from_file, argv[1], nullptr, nullptr, 0, nullptr, nullptr, 0));
  kernels_and_variables(from_text);
  kernels_and_variables(from_file);
  bad_code();
  addresses();
  contexts_and_capture_modes();
  return failures != 0;
}
