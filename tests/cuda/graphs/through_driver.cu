// The driver's calls for graphs and pools, on handles that it shares with the runtime.

#include <cuda.h>

#include "helpers.h"

#define DONE(...) CHECK((__VA_ARGS__) == CUDA_SUCCESS)

__global__ void stop(cudaGraphConditionalHandle handle) { cudaGraphSetConditional(handle, 0); }

void building(CUcontext context, int* word) {
  CUgraph graph = nullptr;
  DONE(cuGraphCreate(&graph, 0));
  const auto address = reinterpret_cast<CUdeviceptr>(word);
  CUgraphNode set, loop, kernel, copy;
  const CUDA_MEMSET_NODE_PARAMS fill{address, 0, 300, 4, 1, 1};
  DONE(cuGraphAddMemsetNode(&set, graph, nullptr, 0, &fill, context));

  CUgraphConditionalHandle handle = 0;
  DONE(cuGraphConditionalHandleCreate(&handle, graph, context, 1, CU_GRAPH_COND_ASSIGN_DEFAULT));
  CUgraphNodeParams any{CU_GRAPH_NODE_TYPE_CONDITIONAL};
  any.conditional = {handle, CU_GRAPH_COND_TYPE_WHILE, 1, nullptr, context};
  DONE(cuGraphAddNode(&loop, graph, &set, nullptr, 1, &any));
  const CUgraph body = any.conditional.phGraph_out[0];
  add_kernel(body, {}, stop, static_cast<cudaGraphConditionalHandle>(handle));
  int digit = 1;
  void* arguments[] = {&word, &digit};
  CUDA_KERNEL_NODE_PARAMS launch{nullptr, 1, 1, 1, 1, 1, 1, 0, arguments};
  OK(cudaGetFuncBySymbol(&launch.func, reinterpret_cast<void*>(append)));
  DONE(cuGraphAddKernelNode(&kernel, body, nullptr, 0, &launch));

  int back = 0;
  CUDA_MEMCPY3D out{};
  out.srcMemoryType = CU_MEMORYTYPE_DEVICE;
  out.srcDevice = address;
  out.dstMemoryType = CU_MEMORYTYPE_HOST;
  out.dstHost = &back;
  out.WidthInBytes = 4;
  out.Height = out.Depth = 1;
  DONE(cuGraphAddMemcpyNode(&copy, graph, &loop, 1, &out, context));
  DONE(cuGraphMemcpyNodeGetParams(copy, &(out = {})));
  CHECK(out.srcDevice == address && out.dstHost == &back && out.WidthInBytes == 4);
  CHECK(out.dstMemoryType == CU_MEMORYTYPE_HOST);

  CUgraphExec executable = nullptr;
  DONE(cuGraphInstantiate(&executable, graph, 0));
  DONE(cuGraphLaunch(executable, nullptr));
  DONE(cuCtxSynchronize());
  CHECK(back == 3001);
  digit = 2;
  DONE(cuGraphExecKernelNodeSetParams(executable, kernel, &launch));
  CHECK(digits_from(executable, word) == 3002);
  CHECK(cuGraphClone(&graph, graph) == CUDA_ERROR_NOT_SUPPORTED);
}

void capture_and_pools(int* word) {
  const CUstream stream = new_stream();
  CUmemoryPool pool = nullptr;
  DONE(cuDeviceGetDefaultMemPool(&pool, 0));
  CUdeviceptr scratch = 0;
  DONE(cuMemAllocFromPoolAsync(&scratch, 100, pool, stream));
  cuuint64_t used = 0;
  DONE(cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &used));
  CHECK(used == 100);

  DONE(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  DONE(cuMemAllocAsync(&scratch, 4, stream));
  DONE(cuMemsetD32Async(scratch, 70000, 1, stream));
  DONE(cuMemcpyDtoDAsync(reinterpret_cast<CUdeviceptr>(word), scratch, 4, stream));
  DONE(cuMemFreeAsync(scratch, stream));
  CUgraph graph = nullptr;
  DONE(cuStreamEndCapture(stream, &graph));
  CHECK(has_shape(graph, 4, 3) && digits_from(instantiate(graph), word) == 70000);

  DONE(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  CHECK(cuCtxSynchronize() == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  CHECK(cuStreamEndCapture(stream, &graph) == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

int main() {
  int* word = new_word();
  CUcontext context = nullptr;
  DONE(cuCtxGetCurrent(&context));
  building(context, word);
  capture_and_pools(word);
  return failures;
}
