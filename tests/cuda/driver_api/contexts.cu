// Initialisation, contexts, streams and events. It needs two devices.

#include <cuda_runtime_api.h>

#include <thread>

#include "expect.h"

namespace {

CUcontext current() {
  CUcontext context = nullptr;
  OK(cuCtxGetCurrent(&context));
  return context;
}

size_t free_bytes() {
  size_t free = 0;
  size_t total = 0;
  OK(cuMemGetInfo(&free, &total));
  return free;
}

void calls_need_initialisation_and_a_context() {
  int value = 0;
  CUdeviceptr address = 0;
  OK(cuDriverGetVersion(&value));
  FAILS(NOT_INITIALIZED, cuDeviceGetCount(&value));
  FAILS(NOT_INITIALIZED, cuMemAlloc(&address, 4));
  OK(cuInit(0));
  OK(cuDeviceGetCount(&value));
  CHECK(value == 2 && current() == nullptr);
  FAILS(INVALID_CONTEXT, cuMemAlloc(&address, 4));
  FAILS(INVALID_CONTEXT, cuStreamSynchronize(nullptr));
  FAILS(INVALID_CONTEXT, cuCtxPopCurrent(nullptr));
  OK(cuCtxSetCurrent(nullptr));
}

void contexts_form_a_stack_in_each_thread() {
  CUcontext first = start(0);
  CUcontext second = nullptr;
  FAILS(INVALID_DEVICE, cuCtxCreate(&second, nullptr, 0, 2));
  FAILS(INVALID_VALUE, cuCtxCreate(&second, nullptr, CU_CTX_SCHED_SPIN | CU_CTX_SCHED_YIELD, 0));
  OK(cuCtxCreate(&second, nullptr, CU_CTX_SCHED_YIELD, 1));
  unsigned flags = 0;
  CUdevice device = -1;
  OK(cuCtxGetFlags(&flags));
  OK(cuCtxGetDevice(&device));
  CHECK(current() == second && flags == CU_CTX_SCHED_YIELD && device == 1);
  std::thread([] { CHECK(current() == nullptr); }).join();

  const CUdeviceptr far = zeros(4);
  OK(cuPointerGetAttribute(&device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, far));
  CHECK(device == 1);
  CUcontext popped = nullptr;
  OK(cuCtxPopCurrent(&popped));
  CHECK(popped == second && current() == first);

  const CUfunction add = find(load(kAddPtx), "add");
  FAILS(PEER_ACCESS_NOT_ENABLED, cuCtxDisablePeerAccess(second));
  FAILS(INVALID_CONTEXT, cuCtxEnablePeerAccess(first, 0));
  OK(cuCtxEnablePeerAccess(second, 0));
  OK(launch(add, 1, nullptr, 9, far));
  const CUdeviceptr near = zeros(4);
  OK(cuMemcpyPeer(near, first, far, second, 4));
  CHECK(read(near, 1) == Words{9});

  std::thread([&] { OK(cuCtxDestroy(first)); }).join();
  FAILS(CONTEXT_IS_DESTROYED, cuCtxSynchronize());
  FAILS(INVALID_CONTEXT, cuCtxDestroy(first));
  OK(cuCtxSetCurrent(second));
  OK(cuCtxDestroy(second));
  CHECK(current() == nullptr);
}

void destroying_frees_only_what_it_owned() {
  CUcontext keeper = start();
  const CUdeviceptr kept = zeros(4);
  const size_t before = free_bytes();
  CUcontext passing = start();
  const CUdeviceptr lost = zeros(8 << 20);
  CUmodule module = load(kAddPtx);
  CUstream stream = nullptr;
  CUcontext owner = nullptr;
  OK(cuStreamCreate(&stream, 0));
  OK(cuStreamGetCtx(stream, &owner));
  CHECK(owner == passing && free_bytes() < before);
  OK(cuCtxDestroy(passing));

  CUfunction function = nullptr;
  CHECK(current() == keeper && free_bytes() == before && read(kept, 1) == Words{0});
  FAILS(INVALID_VALUE, cuMemFree(lost));
  FAILS(INVALID_HANDLE, cuStreamQuery(stream));
  FAILS(INVALID_HANDLE, cuModuleGetFunction(&function, module, "add"));

  OK(launch(find(load(kAddPtx), "add"), 1, nullptr, 1, CUdeviceptr{8}));
  FAILS(ILLEGAL_ADDRESS, cuCtxSynchronize());
  OK(cuCtxDestroy(keeper));
  keeper = start();
  OK(cuCtxSynchronize());
  OK(cuCtxDestroy(keeper));
}

void a_primary_context_lasts_while_it_is_retained() {
  CUcontext primary = nullptr;
  unsigned flags = 0;
  int active = 1;
  FAILS(INVALID_CONTEXT, cuDevicePrimaryCtxRelease(0));
  OK(cuDevicePrimaryCtxSetFlags(0, CU_CTX_SCHED_BLOCKING_SYNC));
  OK(cuDevicePrimaryCtxGetState(0, &flags, &active));
  CHECK(flags == CU_CTX_SCHED_BLOCKING_SYNC && active == 0);
  OK(cuDevicePrimaryCtxRetain(&primary, 0));
  OK(cuDevicePrimaryCtxRetain(&primary, 0));
  CHECK(current() == nullptr);
  OK(cuCtxPushCurrent(primary));
  const CUdeviceptr address = zeros(4);
  FAILS(INVALID_CONTEXT, cuCtxDestroy(primary));
  OK(cuDevicePrimaryCtxRelease(0));
  CHECK(read(address, 1) == Words{0});
  OK(cuDevicePrimaryCtxRelease(0));
  FAILS(CONTEXT_IS_DESTROYED, cuCtxSynchronize());
  OK(cuDevicePrimaryCtxRetain(&primary, 0));
  FAILS(INVALID_VALUE, cuMemFree(address));
  OK(cuCtxPopCurrent(nullptr));
}

void streams_and_events() {
  CUcontext context = start();
  CUstream stream = nullptr;
  CUevent begin = nullptr;
  CUevent end = nullptr;
  float milliseconds = 0;
  int calls = 0;
  FAILS(INVALID_VALUE, cuStreamCreate(&stream, 2));
  OK(cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, -1));
  OK(cuEventCreate(&begin, 0));
  OK(cuEventCreate(&end, 0));
  const CUdeviceptr words = zeros(64 << 20);
  OK(cuEventRecord(begin, stream));
  OK(cuMemsetD32Async(words, 1, 16 << 20, stream));
  OK(cuEventRecord(end, stream));
  FAILS(NOT_READY, cuEventQuery(end));
  OK(cuLaunchHostFunc(
      stream, [](void* count) { ++*static_cast<int*>(count); }, &calls));
  const auto callback = [](CUstream, CUresult result, void* count) {
    *static_cast<int*>(count) *= result == CUDA_SUCCESS ? 10 : 0;
  };
  OK(cuStreamAddCallback(stream, callback, &calls, 0));
  OK(cuStreamSynchronize(stream));
  OK(cuEventElapsedTime(&milliseconds, begin, end));
  CHECK(calls == 10 && milliseconds > 0.01 && milliseconds < 0.1);  // 64 MiB at about 3 TB/s.
  OK(cuCtxDestroy(context));
}

void a_stream_waits_for_a_word() {
  CUcontext context = start();
  CUstream waiter = nullptr;
  CUstream writer = nullptr;
  OK(cuStreamCreate(&waiter, CU_STREAM_NON_BLOCKING));
  OK(cuStreamCreate(&writer, CU_STREAM_NON_BLOCKING));
  const CUdeviceptr flag = zeros(8);
  const CUdeviceptr words = zeros(8);
  struct Case {
    unsigned condition;
    uint32_t value, unmet, met;
  };
  for (const Case& test :
       {Case{CU_STREAM_WAIT_VALUE_GEQ, 0xfffffffe, 0xfffffffd, 1},
        Case{CU_STREAM_WAIT_VALUE_EQ, 5, 6, 5}, Case{CU_STREAM_WAIT_VALUE_AND, 6, 9, 2},
        Case{CU_STREAM_WAIT_VALUE_NOR, ~3U, 3, 1}}) {
    OK(cuMemsetD32(flag, test.unmet, 1));
    OK(cuStreamWaitValue32(waiter, flag, test.value, test.condition));
    OK(cuMemcpyDtoDAsync(words + 4, words, 4, waiter));
    for (uint32_t draft = 1; draft < 4; ++draft) OK(cuStreamWriteValue32(writer, words, draft, 0));
    OK(cuStreamWriteValue32(writer, words, test.value, 0));
    OK(cuStreamWriteValue32(writer, flag, test.met, 0));
    OK(cuStreamSynchronize(waiter));
    CHECK(read(words, 2) == Words{test.value, test.value});
  }
  CUstreamBatchMemOpParams batch[2] = {};
  batch[0].writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_64, flag};
  batch[1].waitValue = {CU_STREAM_MEM_OP_WAIT_VALUE_64, flag};
  batch[0].writeValue.value64 = batch[1].waitValue.value64 = 0x700000003;
  OK(cuStreamBatchMemOp(nullptr, 2, batch, 0));
  CHECK(read(flag, 2) == Words{3, 7});
  FAILS(INVALID_VALUE, cuStreamWriteValue64(writer, flag + 4, 0, 0));
  FAILS(INVALID_VALUE, cuStreamBatchMemOp(nullptr, 256, batch, 0));
  OK(cuCtxDestroy(context));
}

template <typename Function>
Function* entry_point(const char* name, int version, cuuint64_t flags = 0) {
  void* function = nullptr;
  OK(cuGetProcAddress(name, &function, version, flags, nullptr));
  return reinterpret_cast<Function*>(function);
}

void entry_points_follow_version_and_stream() {
  CUcontext context = nullptr;
  OK(entry_point<CUresult(CUcontext*, unsigned, CUdevice)>("cuCtxCreate", 11000)(&context, 0, 1));
  CUdevice device = 0;
  OK(entry_point<CUresult(CUdevice*)>("cuCtxGetDevice", 12080)(&device));
  CHECK(device == 1);

  using GetId = CUresult(CUstream, unsigned long long*);
  unsigned long long legacy = 0;
  unsigned long long per_thread = 0;
  unsigned long long found = 0;
  OK(cuStreamGetId(CU_STREAM_LEGACY, &legacy));
  OK(cuStreamGetId(CU_STREAM_PER_THREAD, &per_thread));
  OK(entry_point<GetId>("cuStreamGetId", 12000)(nullptr, &found));
  CHECK(found == legacy && legacy != per_thread);
  const cuuint64_t flag = CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
  OK(entry_point<GetId>("cuStreamGetId", 12000, flag)(nullptr, &found));
  CHECK(found == per_thread);
  CHECK(entry_point<decltype(cuMemFree)>("cuMemFree", 13000, flag) == cuMemFree);
  CHECK(entry_point<void()>("cudaMalloc", 13000) == nullptr);
  OK(cuCtxDestroy(context));
}

/// Last, since the runtime then holds the primary contexts.
void the_runtime_shares_the_current_context() {
  CUcontext primary = nullptr;
  int device = 0;
  CHECK(cudaSetDevice(1) == cudaSuccess);
  OK(cuDevicePrimaryCtxRetain(&primary, 1));
  CHECK(current() == primary);
  CUcontext created = start(0);
  CHECK(cudaGetDevice(&device) == cudaSuccess && device == 0 && current() == created);

  // What the runtime allocates at the same address is not the context's.
  const CUdeviceptr address = zeros(4);
  void* same = nullptr;
  CHECK(cudaFree(reinterpret_cast<void*>(address)) == cudaSuccess);
  CHECK(cudaMalloc(&same, 4) == cudaSuccess && reinterpret_cast<CUdeviceptr>(same) == address);
  OK(cuDevicePrimaryCtxRetain(&primary, 0));
  OK(cuCtxDestroy(created));
  CHECK(cudaGetDevice(&device) == cudaSuccess && device == 1);
  OK(cuMemFree(address));
  FAILS(INVALID_VALUE, cuMemFree(address));
  CHECK(cudaGetLastError() == cudaSuccess);
}

}  // namespace

int main() {
  calls_need_initialisation_and_a_context();
  contexts_form_a_stack_in_each_thread();
  destroying_frees_only_what_it_owned();
  a_primary_context_lasts_while_it_is_retained();
  streams_and_events();
  a_stream_waits_for_a_word();
  entry_points_follow_version_and_stream();
  the_runtime_shares_the_current_context();
  return failures != 0;
}
