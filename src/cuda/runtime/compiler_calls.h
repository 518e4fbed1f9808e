#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

// What the host code that nvcc generates calls. The toolkit declares these only for nvcc.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {

void** __cudaRegisterFatBinary(void* wrapper);
void __cudaRegisterFatBinaryEnd(void** module);
void __cudaUnregisterFatBinary(void** module);
void __cudaRegisterFunction(void** module, const char* host_function, char*, const char* name, int,
                            uint3*, uint3*, dim3*, dim3*, int*);
void __cudaRegisterVar(void** module, char* host_variable, char*, const char* name, int, size_t,
                       int, int);
void __cudaRegisterManagedVar(void** module, void** host_pointer, char*, const char* name, int,
                              size_t, int, int);
char __cudaInitModule(void** module);

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                     cudaStream_t stream);
cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes, void* stream);
cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* host_function);
cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments,
                               size_t shared_bytes, cudaStream_t stream);

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier)
