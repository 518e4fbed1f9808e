// The calls that the other programs leave out, on two H100s. Graphs are in graph_forwards.cu.

#define CUDA_ENABLE_DEPRECATED
#include <sys/resource.h>

#include <cstring>
#include <fstream>
#include <string>

#include "expect.h"

namespace {

constexpr CUmemLocation kOnDevice{CU_MEM_LOCATION_TYPE_DEVICE, 0};
constexpr auto kPinned = CU_MEM_ALLOCATION_TYPE_PINNED;
constexpr auto kDescriptor = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;

int attribute(CUdevice_attribute which) { return ask(cuDeviceGetAttribute, which, 0); }

template <typename T>
T of_pointer(CUpointer_attribute which, CUdeviceptr address) {
  T value{};
  OK(cuPointerGetAttribute(&value, which, address));
  return value;
}

CUdeviceptr holding(const Words& words) {
  const CUdeviceptr address = zeros(4 * words.size());
  OK(cuMemcpyHtoD(address, words.data(), 4 * words.size()));
  return address;
}

void devices() {
  int major = 0, minor = -1;
  OK(cuDeviceComputeCapability(&major, &minor, 0));
  CHECK(major == 9 && minor == 0);
  const CUdevprop first = ask(cuDeviceGetProperties, 0);
  CHECK(first.SIMDWidth == 32 && first.maxThreadsDim[2] == 64 && first.sharedMemPerBlock == 49152);
  char bus[13];
  OK(cuDeviceGetPCIBusId(bus, sizeof bus, 1));
  CHECK(ask(cuDeviceGetByPCIBusId, bus) == 1);
  CUuuid uuid = ask(cuDeviceGetUuid, 0), other{};
  OK(as_of(9020, "cuDeviceGetUuid", &other, 1));
  CHECK(std::memcmp(&uuid, &other, sizeof uuid) != 0);
  FAILS(INVALID_DEVICE, cuDeviceGetUuid(&uuid, 2));
  CHECK(ask(cuDeviceGetExecAffinitySupport, CU_EXEC_AFFINITY_TYPE_SM_COUNT, 0) == 0);
  CHECK(ask(cuDeviceGetTexture1DLinearMaxWidth, CU_AD_FORMAT_FLOAT, 1, 0) >= 1 << 27);
  CHECK(ask(cuDeviceCanAccessPeer, 0, 1) == 1 && ask(cuDeviceCanAccessPeer, 0, 0) == 0);
  CHECK(ask(cuDeviceGetP2PAttribute, CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED, 0, 1) == 1);
  const CUatomicOperation add = CU_ATOMIC_OPERATION_INTEGER_ADD;
  CHECK(ask(cuDeviceGetP2PAtomicCapabilities, &add, 1, 0, 1) & CU_ATOMIC_CAPABILITY_SCALAR_32);
  CHECK(ask(cuDeviceGetHostAtomicCapabilities, &add, 1, 0) == 0);
  CUasyncCallbackHandle handle = nullptr;
  const auto ignore = [](CUasyncNotificationInfo*, void*, CUasyncCallbackHandle) {};
  OK(cuDeviceRegisterAsyncNotification(0, ignore, nullptr, &handle));
  OK(cuDeviceUnregisterAsyncNotification(0, handle));
  FAILS(INVALID_VALUE, cuDeviceUnregisterAsyncNotification(0, handle));
}

void contexts() {
  CUcontext context = nullptr;
  OK(as_of(3020, "cuCtxCreate", &context, 0U, 1));
  CHECK(ask(cuCtxGetDevice) == 1 && ask_of(cuCtxGetApiVersion, context) == 3020);
  OK(cuCtxSetFlags(CU_CTX_SCHED_YIELD));
  CHECK(ask(cuCtxGetFlags) == CU_CTX_SCHED_YIELD);
  OK(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 2048));
  CHECK(ask(cuCtxGetLimit, CU_LIMIT_STACK_SIZE) == 2048);
  OK(cuCtxSetCacheConfig(CU_FUNC_CACHE_PREFER_L1));
  CHECK(ask(cuCtxGetCacheConfig) == CU_FUNC_CACHE_PREFER_L1);
  OK(cuCtxSetSharedMemConfig(CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE));
  CHECK(ask(cuCtxGetSharedMemConfig) == CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE);
  CHECK(ask(cuCtxGetExecAffinity, CU_EXEC_AFFINITY_TYPE_SM_COUNT).param.smCount.val == 132);
  OK(cuCtxResetPersistingL2Cache());
  OK(as_of(4000, "cuProfilerStart"));
  OK(as_of(4000, "cuProfilerStop"));
  OK(cuCtxSynchronize_v2(context));
  CHECK(ask(cuCtxAttach, 0) == context);
  OK(cuCtxDetach(context));
  OK(as_of(2000, "cuCtxDestroy", context));
  OK(as_of(11040, "cuCtxCreate", &context, nullptr, 0, 0U, 1));
  OK(cuCtxDestroy(context));
  OK(as_of(7000, "cuDevicePrimaryCtxReset", 1));
  CHECK(ask(cuCtxGetDevice) == 0);
}

void streams_and_events(CUcontext context) {
  int least = 1, greatest = 1;
  OK(cuCtxGetStreamPriorityRange(&least, &greatest));
  const CUstream urgent = ask(cuStreamCreateWithPriority, CU_STREAM_NON_BLOCKING, -100);
  CHECK(least == 0 && greatest < 0 && ask_of(cuStreamGetPriority, urgent) == greatest);
  CHECK(ask_of(cuStreamGetFlags, urgent) == CU_STREAM_NON_BLOCKING);
  CHECK(ask_of(cuStreamGetDevice, urgent) == 0 && ask_of(cuStreamGetGreenCtx, urgent) == nullptr);
  const CUstream stream = new_stream();
  CUstreamAttrValue value{};
  value.syncPolicy = CU_SYNC_POLICY_YIELD;
  OK(cuStreamSetAttribute(urgent, CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY, &value));
  OK(cuStreamCopyAttributes(stream, urgent));
  OK(cuStreamGetAttribute(stream, CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY, &(value = {})));
  CHECK(value.syncPolicy == CU_SYNC_POLICY_YIELD);

  const CUevent event = new_event();
  const CUdeviceptr word = zeros(8);
  OK(cuMemsetD32Async(word, 5, 1, urgent));
  OK(cuEventRecordWithFlags(event, urgent, CU_EVENT_RECORD_DEFAULT));
  OK(cuStreamWaitEvent(stream, event, CU_EVENT_WAIT_DEFAULT));
  OK(as_of(9000, "cuStreamWaitValue64", stream, word, cuuint64_t{5}, 0U));
  OK(cuEventSynchronize(event));
  FAILS(INVALID_VALUE, cuEventRecordWithFlags(event, stream, CU_EVENT_RECORD_EXTERNAL));
  FAILS(INVALID_VALUE, cuStreamWaitEvent(stream, event, CU_EVENT_WAIT_EXTERNAL));

  const CUcontext second = start();
  FAILS(INVALID_HANDLE, cuEventRecord(event, nullptr));
  FAILS(INVALID_HANDLE, cuCtxRecordEvent(second, event));
  FAILS(INVALID_VALUE, cuStreamCopyAttributes(new_stream(), stream));
  OK(cuCtxDestroy(second));

  OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
  FAILS(STREAM_CAPTURE_UNSUPPORTED, cuCtxWaitEvent(context, event));
  FAILS(STREAM_CAPTURE_UNSUPPORTED, cuCtxRecordEvent(context, event));
  CUgraph graph = nullptr;
  FAILS(STREAM_CAPTURE_INVALIDATED, cuStreamEndCapture(stream, &graph));
  OK(cuEventDestroy(event));
  FAILS(INVALID_HANDLE, cuCtxWaitEvent(context, event));
  OK(cuStreamDestroy(stream));
}

/// The large fill delays the small one, which the other device's copy must still come after.
void events_of_contexts(CUcontext context) {
  constexpr size_t kLarge = 1 << 20;
  const CUdeviceptr large = zeros(kLarge), word = zeros(4);
  const CUstream stream = new_stream();
  const CUevent event = new_event();
  const CUcontext other = start(1);
  const CUstream reader = new_stream();
  const CUdeviceptr seen = zeros(4);
  OK(cuMemsetD8Async(large, 1, kLarge, stream));
  OK(cuMemsetD32Async(word, 7, 1, stream));
  OK(cuCtxRecordEvent(context, event));
  OK(cuCtxWaitEvent(other, event));
  OK(cuMemcpyPeerAsync(seen, other, word, context, 4, reader));
  OK(cuStreamSynchronize(reader));
  CHECK(read(seen, 1) == Words{7});
  OK(cuCtxDestroy(other));
}

void kernels() {
  std::ofstream("add.ptx") << kAddPtx;
  const CUlibrary library =
      ask(cuLibraryLoadFromFile, "add.ptx", nullptr, nullptr, 0, nullptr, nullptr, 0);
  CHECK(ask(cuLibraryGetKernelCount, library) == 1);
  const CUkernel kernel = ask(cuLibraryEnumerateKernels, 1, library);
  const CUfunction add = ask(cuKernelGetFunction, kernel);
  CHECK(ask(cuKernelGetLibrary, kernel) == library);
  CHECK(ask(cuKernelGetName, kernel) == std::string("add"));
  const char* name = ask(cuFuncGetName, add);
  CHECK(name == std::string("add"));
  FAILS(INVALID_VALUE, cuFuncGetName(&name, nullptr));
  FAILS(INVALID_VALUE, cuKernelGetName(&name, nullptr));
  size_t offset = 0, bytes = 0;
  OK(cuKernelGetParamInfo(kernel, 1, &offset, &bytes));
  CHECK(offset == 8 && bytes == 8);
  CUdeviceptr address = 0;
  FAILS(NOT_FOUND, cuLibraryGetManaged(&address, &bytes, library, "counter"));
  void* unified = nullptr;
  FAILS(NOT_FOUND, cuLibraryGetUnifiedFunction(&unified, library, "absent"));
  CHECK(ask(cuModuleGetFunctionCount, ask(cuLibraryGetModule, library)) == 1);
  CHECK(ask(cuModuleGetLoadingMode) == CU_MODULE_LAZY_LOADING);
  OK(cuFuncLoad(add));
  CHECK(ask(cuFuncIsLoaded, add) == CU_FUNCTION_LOADING_STATE_LOADED);

  // An SM has 2,048 threads, 32 blocks and 228 KiB, of which each block's first 1 KiB is reserved.
  CHECK(ask(cuOccupancyMaxActiveBlocksPerMultiprocessor, add, 256, 0) == 8);
  CHECK(ask(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, add, 32, 0, 0) == 32);
  CHECK(ask(cuOccupancyAvailableDynamicSMemPerBlock, add, 6, 32) == 37 * 1024);
  int grid = 0, threads = 0;
  OK(cuOccupancyMaxPotentialBlockSizeWithFlags(&grid, &threads, add, nullptr, 0, 512, 0));
  CHECK(threads == 512 && grid == 4 * 132);
  CUlaunchAttribute cluster{CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
  cluster.value.clusterDim = {2, 1, 1};
  const CUlaunchConfig config{16, 1, 1, 1024, 1, 1, 0, nullptr, &cluster, 1};
  CHECK(ask(cuOccupancyMaxActiveClusters, add, &config) == 132);
  CHECK(ask(cuOccupancyMaxPotentialClusterSize, add, &config) == 8);

  constexpr auto kDynamic = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  OK(cuKernelSetAttribute(kDynamic, 100'000, kernel, 1));
  CHECK(ask(cuKernelGetAttribute, kDynamic, kernel, 1) == 100'000);
  CHECK(ask(cuKernelGetAttribute, kDynamic, kernel, 0) == 49152);
  FAILS(INVALID_VALUE, cuKernelSetAttribute(CU_FUNC_ATTRIBUTE_NUM_REGS, 32, kernel, 0));
  OK(cuKernelSetCacheConfig(kernel, CU_FUNC_CACHE_PREFER_SHARED, 0));
  OK(cuFuncSetCacheConfig(add, CU_FUNC_CACHE_PREFER_L1));
  OK(cuFuncSetSharedMemConfig(add, CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE));
}

void linear_copies_and_fills(CUstream stream) {
  const CUdeviceptr from = holding({1, 2, 3, 4}), to = zeros(32);
  const uint32_t nine = 9;
  OK(cuMemcpy(to, from + 12, 4));
  OK(cuMemcpyDtoD(to + 4, from + 8, 4));
  OK(cuMemcpyAsync(to + 8, from + 4, 4, stream));
  OK(cuMemcpyHtoDAsync(to + 12, &nine, 4, stream));
  auto* const pinned = static_cast<uint32_t*>(ask(cuMemAllocHost, 16));
  OK(cuMemcpyDtoHAsync(pinned, to, 16, stream));
  OK(cuStreamSynchronize(stream));
  CHECK(Words(pinned, pinned + 4) == Words{4, 3, 2, 9});
  CHECK((ask(cuMemHostGetFlags, pinned) & CU_MEMHOSTALLOC_WRITECOMBINED) == 0);

  CUdeviceptr targets[] = {to, to + 4}, sources[] = {from, from + 4};
  size_t sizes[] = {4, 8}, first = 0, failed = 0;
  CUmemcpyAttributes order{CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
  OK(as_of(12080, "cuMemcpyBatchAsync", targets, sources, sizes, size_t{2}, &order, &first,
           size_t{1}, &failed, stream));
  CUDA_MEMCPY3D_BATCH_OP box{};
  box.src.type = box.dst.type = CU_MEMCPY_OPERAND_TYPE_POINTER;
  box.src.op.ptr = {from, 8};
  box.dst.op.ptr = {to + 16};
  box.extent = {4, 2, 1};
  box.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM;
  OK(as_of(12080, "cuMemcpy3DBatchAsync", size_t{1}, &box, &failed, 0ULL, stream));
  OK(cuStreamSynchronize(stream));
  CHECK(read(to, 6) == Words{1, 2, 3, 9, 1, 3});

  const CUdeviceptr rows = zeros(32);
  OK(cuMemsetD2D16(rows, 16, 0x1234, 2, 2));
  OK(cuMemsetD2D8Async(rows + 4, 16, 0x56, 1, 2, stream));
  OK(cuMemsetD2D16Async(rows + 8, 16, 0x789A, 1, 2, stream));
  OK(cuMemsetD2D32Async(rows + 12, 16, 77, 1, 2, stream));
  OK(cuStreamSynchronize(stream));
  CHECK(read(rows, 8) == Words{0x12341234, 0x56, 0x789A, 77, 0x12341234, 0x56, 0x789A, 77});
  FAILS(INVALID_VALUE, cuMemsetD2D32Async(rows, 6, 0, 1, 2, stream));
}

/// The second column of two rows of two words.
template <typename Copy>
Copy column(CUdeviceptr to, CUdeviceptr from) {
  Copy copy{};
  copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  copy.srcDevice = from;
  copy.dstDevice = to;
  copy.srcXInBytes = copy.dstPitch = copy.WidthInBytes = 4;
  copy.srcPitch = 8;
  copy.Height = 2;
  return copy;
}

void boxes(CUcontext context, CUstream stream) {
  const CUdeviceptr from = holding({1, 2, 3, 4}), to = zeros(32);
  auto flat = column<CUDA_MEMCPY2D>(to, from);
  OK(cuMemcpy2DUnaligned(&flat));
  flat.dstY = 2;
  OK(cuMemcpy2DAsync(&flat, stream));
  auto solid = column<CUDA_MEMCPY3D_PEER>(to + 16, from);
  solid.srcContext = solid.dstContext = context;
  solid.Depth = 1;
  OK(cuMemcpy3DPeer(&solid));
  solid.dstHeight = 2;
  solid.dstZ = 1;
  OK(cuMemcpy3DPeerAsync(&solid, stream));
  OK(cuStreamSynchronize(stream));
  CHECK(read(to, 8) == Words{2, 4, 2, 4, 2, 4, 2, 4});
  solid.dstHeight = 1;
  FAILS(INVALID_VALUE, cuMemcpy3DPeer(&solid));
  flat.Height = 1;
  flat.srcPitch = 4;
  FAILS(INVALID_VALUE, cuMemcpy2D(&flat));
}

CUarray row_of(size_t texels, CUarray_format format) {
  const CUDA_ARRAY3D_DESCRIPTOR shape{texels, 0, 0, format, 1, CUDA_ARRAY3D_SURFACE_LDST};
  return ask(cuArray3DCreate, &shape);
}

void arrays(CUstream stream) {
  const CUarray one = row_of(4, CU_AD_FORMAT_UNSIGNED_INT32), two = row_of(4, CU_AD_FORMAT_FLOAT);
  const CUDA_ARRAY_DESCRIPTOR shape = ask(cuArrayGetDescriptor, two);
  CHECK(shape.Width == 4 && shape.Height == 0 && shape.Format == CU_AD_FORMAT_FLOAT);
  const CUdeviceptr words = holding({1, 2, 3, 4});
  const uint32_t nine = 9;
  Words back(3);
  OK(cuMemcpyDtoA(one, 0, words, 16));
  OK(cuMemcpyAtoA(two, 4, one, 8, 8));
  OK(cuMemcpyHtoAAsync(two, 12, &nine, 4, stream));
  OK(cuMemcpyAtoHAsync(back.data(), two, 4, 12, stream));
  OK(cuStreamSynchronize(stream));
  CHECK(back == Words{3, 4, 9});
  OK(cuMemcpyAtoD(words, two, 8, 8));
  OK(cuMemcpyAtoH(back.data(), one, 4, 12));
  CHECK(read(words, 2) == Words{4, 9} && back == Words{2, 3, 4});
  FAILS(INVALID_VALUE, cuMemcpyAtoA(two, 0, one, 0, 6));
  FAILS(INVALID_VALUE, cuMemcpyAtoA(row_of(16, CU_AD_FORMAT_SIGNED_INT8), 0, one, 0, 4));
  FAILS(INVALID_VALUE, cuMemcpyAtoD(words + 2, one, 0, 4));

  CUDA_RESOURCE_DESC resource{CU_RESOURCE_TYPE_ARRAY, {{one}}};
  const CUsurfObject surface = ask(cuSurfObjectCreate, &resource);
  CHECK(ask(cuSurfObjectGetResourceDesc, surface).res.array.hArray == one);
  OK(cuSurfObjectDestroy(surface));
  FAILS(INVALID_VALUE, cuSurfObjectGetResourceDesc(&resource, surface));
}

void mipmaps() {
  const CUDA_ARRAY3D_DESCRIPTOR shape{8, 4, 0, CU_AD_FORMAT_FLOAT, 1};
  const CUmipmappedArray mipmap = ask(cuMipmappedArrayCreate, &shape, 100);
  CUarray level = ask(cuMipmappedArrayGetLevel, mipmap, 2);
  CHECK(ask(cuArrayGetDescriptor, level).Width == 2);
  FAILS(INVALID_VALUE, cuMipmappedArrayGetLevel(&level, mipmap, 4));
  CUDA_RESOURCE_DESC resource{CU_RESOURCE_TYPE_MIPMAPPED_ARRAY};
  resource.res.mipmap = {mipmap};
  CUDA_RESOURCE_VIEW_DESC view{CU_RES_VIEW_FORMAT_UINT_4X8, 8, 4, 0, 1, 3};
  CUtexObject texture = 0;
  const auto create = [&](unsigned flags) {
    CUDA_TEXTURE_DESC sampling{};
    sampling.flags = flags;
    return cuTexObjectCreate(&texture, &resource, &sampling, &view);
  };
  OK(create(CU_TRSF_NORMALIZED_COORDINATES));
  const CUDA_RESOURCE_VIEW_DESC told = ask(cuTexObjectGetResourceViewDesc, texture);
  CHECK(told.format == view.format && told.height == 4 && told.lastMipmapLevel == 3);
  OK(cuTexObjectDestroy(texture));
  FAILS(INVALID_VALUE, create(0));
  FAILS(INVALID_VALUE, create(CU_TRSF_NORMALIZED_COORDINATES | CU_TRSF_SEAMLESS_CUBEMAP));
  FAILS(INVALID_VALUE, create(CU_TRSF_NORMALIZED_COORDINATES | 0x8000));
  view.width = 4;
  FAILS(INVALID_VALUE, create(CU_TRSF_NORMALIZED_COORDINATES));
  OK(cuMipmappedArrayDestroy(mipmap));
}

void managed_memory(CUstream stream) {
  size_t bytes = 4096, first = 0;
  CUdeviceptr address = ask(cuMemAllocManaged, bytes, CU_MEM_ATTACH_GLOBAL);
  OK(cuStreamAttachMemAsync(stream, address, 0, CU_MEM_ATTACH_SINGLE));
  OK(as_of(8000, "cuMemAdvise", address, bytes, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, 1));
  OK(as_of(8000, "cuMemPrefetchAsync", address, bytes, CU_DEVICE_CPU, stream));
  int preferred = 0, last = 0;
  void* answers[] = {&preferred, &last};
  size_t sizes[] = {4, 4};
  CUmem_range_attribute asked[] = {CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION,
                                   CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION};
  OK(cuMemRangeGetAttributes(answers, sizes, asked, 2, address, bytes));
  CHECK(preferred == 1 && last == CU_DEVICE_CPU);
  OK(cuMemDiscardBatchAsync(&address, &bytes, 1, 0, stream));
  CUmemLocation to = kOnDevice;
  for (const auto prefetch : {cuMemPrefetchBatchAsync, cuMemDiscardAndPrefetchBatchAsync}) {
    OK(prefetch(&address, &bytes, 1, &to, &first, 1, 0, stream));
    OK(cuMemRangeGetAttribute(&last, 4, asked[1], address, bytes));
    CHECK(last == to.id++);
  }
}

void mappings() {
  constexpr size_t kBytes = 2 << 20;
  CHECK(attribute(CU_DEVICE_ATTRIBUTE_HOST_NUMA_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) == 1);
  const CUmemAllocationProp properties{kPinned, {}, {CU_MEM_LOCATION_TYPE_HOST_NUMA, 0}};
  const auto handle = ask(cuMemCreate, kBytes, &properties, 0);
  const CUdeviceptr address = ask(cuMemAddressReserve, kBytes, 0, 0, 0);
  OK(cuMemMap(address, kBytes, 0, handle, 0));
  CHECK(ask(cuMemGetAccess, &kOnDevice, address) == CU_MEM_ACCESS_FLAGS_PROT_NONE);
  CHECK(ask(cuMemRetainAllocationHandle, reinterpret_cast<void*>(address)) == handle);
  CHECK(ask(cuMemGetAllocationPropertiesFromHandle, handle).location.type ==
        CU_MEM_LOCATION_TYPE_HOST_NUMA);
}

void pools(CUstream stream) {
  const CUmemPoolProps properties{kPinned, {}, kOnDevice};
  const CUmemoryPool pool = ask(cuMemPoolCreate, &properties);
  CUmemLocation home = kOnDevice, peer{CU_MEM_LOCATION_TYPE_DEVICE, 1};
  const CUmemoryPool usual = ask(cuMemGetDefaultMemPool, &home, kPinned);
  const CUdeviceptr early = ask(cuMemAllocAsync, 64, stream);
  OK(cuDeviceSetMemPool(0, pool));
  CHECK(ask(cuMemGetMemPool, &home, kPinned) == pool);
  const CUdeviceptr late = ask(cuMemAllocAsync, 64, stream);
  OK(cuMemSetMemPool(&home, kPinned, usual));
  CHECK(ask(cuDeviceGetMemPool, 0) == usual);
  CHECK(of_pointer<CUmemoryPool>(CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, early) == usual);
  CHECK(of_pointer<CUmemoryPool>(CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, late + 8) == pool);
  CHECK(of_pointer<CUmemoryPool>(CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, zeros(4)) == nullptr);
  CHECK(of_pointer<int>(CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE, late) == 0);
  const CUmemAccessDesc grant{peer, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CHECK(ask(cuMemPoolGetAccess, pool, &peer) == CU_MEM_ACCESS_FLAGS_PROT_NONE);
  OK(cuMemPoolSetAccess(pool, &grant, 1));
  CHECK(ask(cuMemPoolGetAccess, pool, &peer) == grant.flags);
  cuuint64_t bytes = UINT64_MAX;
  OK(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &bytes));
  OK(cuMemFreeAsync(late, stream));
  OK(cuStreamSynchronize(stream));
  OK(cuMemPoolTrimTo(pool, 0));
  OK(cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &bytes));
  CHECK(bytes == 0);
  OK(cuMemPoolDestroy(pool));
  FAILS(INVALID_VALUE, cuMemPoolDestroy(usual));

  CHECK(attribute(CU_DEVICE_ATTRIBUTE_HOST_MEMORY_POOLS_SUPPORTED) == 1);
  CHECK(attribute(CU_DEVICE_ATTRIBUTE_HOST_NUMA_MEMORY_POOLS_SUPPORTED) == 1);
  CUmemLocation node{CU_MEM_LOCATION_TYPE_HOST_NUMA, attribute(CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID)};
  const CUdeviceptr on_host =
      ask(cuMemAllocFromPoolAsync, 4, ask(cuMemGetDefaultMemPool, &node, kPinned), stream);
  CHECK(of_pointer<int>(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, on_host) == CU_MEMORYTYPE_HOST);
}

/// What one process can try alone.
void sharing(CUstream stream) {
  CUdeviceptr address = zeros(4);
  CHECK(of_pointer<int>(CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE, address) == 1);
  const CUmemPoolProps properties{kPinned, kDescriptor, kOnDevice};
  const CUmemoryPool pool = ask(cuMemPoolCreate, &properties);
  CUipcMemHandle handle{};
  int file = -1;
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit none{0, usual.rlim_max};
  setrlimit(RLIMIT_FSIZE, &none);
  const CUresult of_memory = cuIpcGetMemHandle(&handle, address);
  const CUresult of_pool = cuMemPoolExportToShareableHandle(&file, pool, kDescriptor, 0);
  setrlimit(RLIMIT_FSIZE, &usual);
  FAILS(MAP_FAILED, of_memory);
  FAILS(OUT_OF_MEMORY, of_pool);

  OK(cuIpcGetMemHandle(&handle, address));
  FAILS(INVALID_VALUE, cuIpcCloseMemHandle(address));
  FAILS(INVALID_CONTEXT, as_of(4010, "cuIpcOpenMemHandle", &address, handle, 1U));
  const CUevent event = new_event(CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING);
  OK(cuEventDestroy(ask(cuIpcOpenEventHandle, ask(cuIpcGetEventHandle, event))));

  OK(cuMemPoolExportToShareableHandle(&file, pool, kDescriptor, 0));
  const CUmemoryPool imported = ask(cuMemPoolImportFromShareableHandle,
                                    reinterpret_cast<void*>(intptr_t{file}), kDescriptor, 0);
  FAILS(INVALID_VALUE, cuMemAllocFromPoolAsync(&address, 4, imported, stream));
  FAILS(INVALID_VALUE, cuDeviceSetMemPool(0, imported));
  auto data = ask(cuMemPoolExportPointer, ask(cuMemAllocFromPoolAsync, 4, pool, stream));
  FAILS(INVALID_VALUE, cuMemPoolImportPointer(&address, pool, &data));
}

void logs() {
  CUlogIterator start = ask(cuLogsCurrent, 0), again = start;
  std::string heard;
  CUlogsCallbackHandle handle = nullptr;
  const auto hear = [](void* into, CUlogLevel, char* text, size_t bytes) {
    static_cast<std::string*>(into)->append(text, bytes);
  };
  OK(cuLogsRegisterCallback(hear, &heard, &handle));
  FAILS(INVALID_VALUE, cuInit(3));
  OK(cuLogsUnregisterCallback(handle));
  char dumped[500] = "";
  size_t bytes = sizeof dumped;
  OK(cuLogsDumpToMemory(&start, dumped, &bytes, 0));
  OK(cuLogsDumpToFile(&again, "errors.log", 0));
  std::string filed;
  std::getline(std::ifstream("errors.log"), filed);
  for (const std::string& text : {heard, filed, std::string(dumped)}) {
    CHECK(text.find("cuInit") != std::string::npos);
  }
}

}  // namespace

int main() {
  const CUcontext context = start();
  const CUstream stream = new_stream();
  devices();
  contexts();
  streams_and_events(context);
  events_of_contexts(context);
  kernels();
  linear_copies_and_fills(stream);
  boxes(context, stream);
  arrays(stream);
  mipmaps();
  managed_memory(stream);
  mappings();
  pools(stream);
  sharing(stream);
  logs();
  return failures != 0;
}
