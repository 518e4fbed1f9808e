// Allocation, copies, arrays, textures and virtual memory.

#include <numeric>

#include "expect.h"

namespace {

template <typename T>
T attribute(CUpointer_attribute which, CUdeviceptr address) {
  T value{};
  OK(cuPointerGetAttribute(&value, which, address));
  return value;
}

void allocations() {
  CUdeviceptr address = 0;
  size_t pitch = 0;
  FAILS(INVALID_VALUE, cuMemAlloc(&address, 0));
  FAILS(OUT_OF_MEMORY, cuMemAlloc(&address, size_t{1} << 40));
  FAILS(INVALID_VALUE, cuMemAllocPitch(&address, &pitch, 100, 3, 2));
  FAILS(INVALID_VALUE, cuMemAllocManaged(&address, 4, 0));
  OK(cuMemAllocManaged(&address, 4, CU_MEM_ATTACH_GLOBAL));
  CHECK(attribute<unsigned>(CU_POINTER_ATTRIBUTE_IS_MANAGED, address) == 1);
  const auto id = attribute<unsigned long long>(CU_POINTER_ATTRIBUTE_BUFFER_ID, address);
  OK(cuMemFree(address));
  OK(cuMemAllocManaged(&address, 4, CU_MEM_ATTACH_GLOBAL));
  CHECK(attribute<unsigned long long>(CU_POINTER_ATTRIBUTE_BUFFER_ID, address) != id);
  const unsigned set = 1;
  OK(cuPointerSetAttribute(&set, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, address));
  CHECK(attribute<unsigned>(CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, address + 1) == 1);

  void* pinned = nullptr;
  OK(cuMemHostAlloc(&pinned, 8, CU_MEMHOSTALLOC_DEVICEMAP));
  OK(cuMemHostGetDevicePointer(&address, pinned, 0));
  OK(cuMemsetD32(address, 7, 2));
  CHECK(static_cast<uint32_t*>(pinned)[1] == 7);
  CHECK(attribute<unsigned>(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address) == CU_MEMORYTYPE_HOST);
  FAILS(INVALID_VALUE, cuMemFree(address));
  OK(cuMemFreeHost(pinned));
  Words own(4);
  OK(cuMemHostRegister(own.data(), 16, 0));
  FAILS(HOST_MEMORY_ALREADY_REGISTERED, cuMemHostRegister(own.data(), 16, 0));
  OK(cuMemHostUnregister(own.data()));
  FAILS(HOST_MEMORY_NOT_REGISTERED, cuMemHostUnregister(own.data()));
}

void memsets() {
  const CUdeviceptr words = zeros(24);
  OK(cuMemsetD2D32(words, 12, 0x01020304, 2, 2));
  OK(cuMemsetD16Async(words + 2, 0xabcd, 2, nullptr));
  OK(cuMemsetD2D8(words + 8, 12, 9, 1, 2));
  CHECK(read(words, 6) == Words{0xabcd0304, 0x0102abcd, 9, 0x01020304, 0x01020304, 9});
  FAILS(INVALID_VALUE, cuMemsetD16(words + 1, 0, 1));
  FAILS(INVALID_VALUE, cuMemsetD32(words, 0, 7));
  FAILS(INVALID_VALUE, cuMemsetD2D32(words, 10, 0, 1, 2));
  FAILS(INVALID_VALUE, cuMemsetD32(words, 0, (size_t{1} << 62) + 1));
}

void copies_through_an_array() {
  Words cube(4 * 4 * 4);
  std::iota(cube.begin(), cube.end(), 0);
  const CUDA_ARRAY3D_DESCRIPTOR shape{3, 3, 3, CU_AD_FORMAT_UNSIGNED_INT16, 2, 0};
  CUDA_ARRAY3D_DESCRIPTOR told{};
  CUarray array = nullptr;
  OK(cuArray3DCreate(&array, &shape));
  OK(cuArray3DGetDescriptor(&told, array));
  CHECK(told.Depth == 3 && told.Format == shape.Format && told.NumChannels == 2);

  CUDA_MEMCPY3D in{4, 1, 1, 0, CU_MEMORYTYPE_HOST, cube.data(), 0, nullptr, nullptr, 16, 4};
  in.dstMemoryType = CU_MEMORYTYPE_ARRAY;
  in.dstArray = array;
  in.WidthInBytes = 12;
  in.Height = in.Depth = 3;
  OK(cuMemcpy3D(&in));
  const CUdeviceptr plane = zeros(16);
  CUDA_MEMCPY3D out{4, 1, 2, 0, CU_MEMORYTYPE_ARRAY, nullptr, 0, array};
  out.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  out.dstDevice = plane;
  out.WidthInBytes = out.dstPitch = 8;
  out.Height = out.dstHeight = 2;
  out.Depth = 1;
  OK(cuMemcpy3DAsync(&out, nullptr));
  CHECK(read(plane, 4) == Words{58, 59, 62, 63});
  out.srcXInBytes = 2;
  FAILS(INVALID_VALUE, cuMemcpy3D(&out));
  OK(cuArrayDestroy(array));
  FAILS(INVALID_HANDLE, cuArrayDestroy(array));

  Words column(2);
  CUDA_MEMCPY2D copy{4, 0, CU_MEMORYTYPE_UNIFIED, nullptr,       plane, nullptr, 8,
                     0, 0, CU_MEMORYTYPE_HOST,    column.data(), 0,     nullptr, 4,
                     4, 2};
  OK(cuMemcpy2D(&copy));
  CHECK(column == Words{59, 63});
  copy.srcPitch = 6;
  FAILS(INVALID_VALUE, cuMemcpy2D(&copy));
}

constexpr const char* kSamplePtx = R"(.version 8.0
.target sm_75
.address_size 64
.visible .entry sample(.param .u64 texture, .param .u64 out) {
  .reg .b32 %r<5>;
  .reg .u64 %rd<2>;
  ld.param.u64 %rd0, [texture];
  ld.param.u64 %rd1, [out];
  mov.b32 %r4, 0f3FC00000;
  tex.1d.v4.u32.f32 {%r0, %r1, %r2, %r3}, [%rd0, {%r4}];
  st.global.b32 [%rd1], %r0;
  ret;
})";

/// Unlike the runtime, the driver reads small integers as floats unless it is told not to.
void textures() {
  const uint8_t texels[] = {0, 255, 0, 0};
  const CUDA_ARRAY_DESCRIPTOR shape{4, 0, CU_AD_FORMAT_UNSIGNED_INT8, 1};
  CUDA_RESOURCE_DESC resource{CU_RESOURCE_TYPE_ARRAY};
  OK(cuArrayCreate(&resource.res.array.hArray, &shape));
  OK(cuMemcpyHtoA(resource.res.array.hArray, 0, texels, sizeof texels));
  const CUfunction sample = find(load(kSamplePtx), "sample");
  const CUdeviceptr out = zeros(4);
  for (const unsigned flags : {0, CU_TRSF_READ_AS_INTEGER}) {
    CUDA_TEXTURE_DESC sampling{};
    CUDA_RESOURCE_DESC told{};
    sampling.flags = flags;
    CUtexObject texture = 0;
    OK(cuTexObjectCreate(&texture, &resource, &sampling, nullptr));
    OK(launch(sample, 1, nullptr, texture, out));
    CHECK(read(out, 1)[0] == (flags != 0 ? 255 : 0x3f800000));
    OK(cuTexObjectGetTextureDesc(&sampling, texture));
    OK(cuTexObjectGetResourceDesc(&told, texture));
    CHECK(sampling.flags == flags && told.res.array.hArray == resource.res.array.hArray);
    OK(cuTexObjectDestroy(texture));
  }
}

void virtual_memory() {
  const CUmemAllocationProp properties{
      CU_MEM_ALLOCATION_TYPE_PINNED, {}, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  const CUfunction add = find(load(kAddPtx), "add");
  size_t page = 0;
  size_t before = 0;
  size_t after = 0;
  CUdeviceptr ring = 0;
  CUmemGenericAllocationHandle memory = 0;
  OK(cuMemGetInfo(&before, nullptr));
  OK(cuMemGetAllocationGranularity(&page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  OK(cuMemAddressReserve(&ring, 3 * page, 1 << 30, 0, 0));
  FAILS(INVALID_VALUE, cuMemCreate(&memory, page + 1, &properties, 0));
  FAILS(OUT_OF_MEMORY, cuMemCreate(&memory, size_t{1} << 40, &properties, 0));
  OK(cuMemCreate(&memory, page, &properties, 0));
  OK(cuMemGetInfo(&after, nullptr));
  CHECK(ring % (1 << 30) == 0 && before - after == page);

  // The same memory twice, so that what runs off the end of the first is at its start.
  OK(cuMemMap(ring, page, 0, memory, 0));
  OK(cuMemMap(ring + page, page, 0, memory, 0));
  FAILS(INVALID_VALUE, cuMemMap(ring, page, 0, memory, 0));
  FAILS(INVALID_VALUE, cuMemMap(ring + 3 * page, page, 0, memory, 0));
  FAILS(INVALID_VALUE, cuMemsetD8(ring, 0, 1));
  FAILS(INVALID_VALUE, cuMemSetAccess(ring, 3 * page, &access, 1));
  OK(cuMemSetAccess(ring, 2 * page, &access, 1));
  OK(cuMemsetD32(ring + page - 4, 5, 2));
  OK(launch(add, 3, nullptr, 1, ring + page - 4));
  CHECK(read(ring, 2) == Words{6, 1});
  CHECK(attribute<size_t>(CU_POINTER_ATTRIBUTE_RANGE_SIZE, ring + page) == 3 * page);
  CHECK(attribute<size_t>(CU_POINTER_ATTRIBUTE_MAPPING_SIZE, ring + page) == page);
  FAILS(INVALID_VALUE, cuMemFree(ring));
  FAILS(INVALID_VALUE, cuMemAddressFree(ring, 3 * page));
  FAILS(INVALID_VALUE, cuMemUnmap(ring, page / 2));

  // It keeps its contents while it is mapped nowhere.
  OK(launch(add, 1, nullptr, 1, ring));
  OK(cuMemUnmap(ring, 2 * page));
  OK(cuMemMap(ring + 2 * page, page, 0, memory, 0));
  OK(cuMemRelease(memory));
  FAILS(INVALID_VALUE, cuMemRelease(memory));
  OK(cuMemSetAccess(ring + 2 * page, page, &access, 1));
  CHECK(read(ring + 2 * page, 2) == Words{7, 1});
  OK(cuMemUnmap(ring + 2 * page, page));
  OK(cuMemGetInfo(&after, nullptr));
  CHECK(after == before);
  OK(launch(add, 1, nullptr, 1, ring));
  FAILS(ILLEGAL_ADDRESS, cuCtxSynchronize());
  OK(cuMemAddressFree(ring, 3 * page));
}

}  // namespace

int main() {
  start();
  allocations();
  memsets();
  copies_through_an_array();
  textures();
  virtual_memory();
  return failures != 0;
}
