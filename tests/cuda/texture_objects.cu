// Arrays, surfaces, the runtime's rules, faults, and what fetches cost.
#include "texture_helpers.h"

using Ints = std::vector<int>;

Ints contents(cudaArray_t array, size_t count) {
  Ints values(count);
  OK(cudaMemcpyFromArray(values.data(), array, 0, 0, count * sizeof(int), cudaMemcpyDeviceToHost));
  return values;
}

void copies() {
  const cudaArray_t wide = in_array(counting<int>(12), {4, 3, 0}).res.array.array;
  const cudaArray_t tall = in_array(Ints(12), {3, 4, 0}).res.array.array;
  CHECK(contents(wide, 12) == counting<int>(12));
  OK(cudaMemcpyArrayToArray(tall, 4, 0, wide, 8, 0, 40, cudaMemcpyDeviceToDevice));
  CHECK(contents(tall, 12) == Ints{0, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 0});
  OK(cudaMemcpy2DArrayToArray(tall, 0, 2, wide, 4, 0, 8, 2));
  CHECK(contents(tall, 12) == Ints{0, 2, 3, 4, 5, 6, 1, 2, 9, 5, 6, 0});

  Ints host = counting<int>(9, 20);
  OK(cudaMemcpyToArrayAsync(wide, 8, 0, host.data(), 36, cudaMemcpyHostToDevice));
  OK(cudaMemcpy2DToArrayAsync(wide, 0, 1, host.data(), 12, 4, 2, cudaMemcpyDefault));
  CHECK(contents(wide, 12) == Ints{0, 1, 20, 21, 20, 23, 24, 25, 23, 27, 28, 11});
  OK(cudaMemcpy2DFromArray(host.data(), 12, wide, 8, 1, 8, 2, cudaMemcpyDeviceToHost));
  CHECK(host == Ints{24, 25, 22, 28, 11, 25, 26, 27, 28});

  cudaMemcpy3DParms box{};
  box.srcArray = in_array(counting<int>(60), {5, 4, 3}).res.array.array;
  box.srcPos = {3, 2, 1};
  box.dstPtr = {host.data(), 8, 2, 2};
  box.extent = {2, 2, 2};
  box.kind = cudaMemcpyDeviceToHost;
  OK(cudaMemcpy3D(&box));
  CHECK(host == Ints{33, 34, 38, 39, 53, 54, 58, 59, 28});

  box.srcPos.z = 2;
  GIVES(cudaErrorInvalidValue, cudaMemcpy3D(&box));
  GIVES(cudaErrorInvalidValue, cudaMemcpyToArray(wide, 4, 2, host.data(), 16, cudaMemcpyDefault));
  GIVES(cudaErrorInvalidValue, cudaMemcpyToArray(wide, 16, 0, host.data(), 4, cudaMemcpyDefault));
  GIVES(cudaErrorInvalidPitchValue,
        cudaMemcpy2DToArray(wide, 0, 0, host.data(), 4, 8, 2, cudaMemcpyDefault));
  GIVES(cudaErrorInvalidMemcpyDirection,
        cudaMemcpyToArray(wide, 0, 0, host.data(), 4, cudaMemcpyDeviceToHost));
}

void surfaces() {
  const cudaResourceDesc resource = in_array(Ints(12), {4, 3, 0}, cudaArraySurfaceLoadStore);
  const Surface flat = surface_of(resource);
  CHECK(evaluate<int>(30, [=] __device__(int i) {
          surf2Dwrite(i, flat, (i % 6 - 1) * 4, i / 6 - 1, cudaBoundaryModeZero);
          __syncthreads();
          return surf2Dread<int>(flat, (i - 1) * 4, 1, cudaBoundaryModeZero) +
                 100 * surf2Dread<int>(flat, (i - 1) * 4, 7, cudaBoundaryModeClamp);
        })[5] == 2200);
  CHECK(contents(resource.res.array.array, 12) ==
        Ints{7, 8, 9, 10, 13, 14, 15, 16, 19, 20, 21, 22});
  const Texture texture = texture_of(resource);
  CHECK(evaluate<int>(2, [=] __device__(int i) { return tex2D<int>(texture, i, 2); }) ==
        Ints{19, 20});

  const unsigned flag = cudaArraySurfaceLoadStore;
  const Surface row = surface_of(in_array(counting<short>(8), {8, 0, 0}, flag));
  const Surface solid = surface_of(in_array(std::vector<int4>(24), {4, 3, 2}, flag));
  const Surface layers =
      surface_of(in_array(counting<int>(24), {4, 3, 2}, flag | cudaArrayLayered));
  const Surface cube = surface_of(in_array(counting<int>(24), {2, 2, 6}, flag | cudaArrayCubemap));
  CHECK(evaluate<int>(6, [=] __device__(int i) -> int {
          int width = 0;
          switch (i) {
            case 0: return surf1Dread<short2>(row, 8).y;
            case 1: return surf2DLayeredread<int>(layers, 4, 2, 1);
            case 2: return surfCubemapread<int>(cube, 4, 0, 5);
            case 3: return surf2Dread<long long>(flat, 8, 0, cudaBoundaryModeZero) >> 32;
            case 4: asm("suq.width.b32 %0, [%1];" : "=r"(width) : "l"(row)); return width;
            default:
              surf3Dwrite(int4{1, 2, 3, 4}, solid, 48, 2, 1);
              return surf3Dread<int4>(solid, 48, 2, 1).z;
          }
        }) == Ints{5, 21, 21, 10, 8, 3});
}

cudaError_t try_array(cudaChannelFormatDesc channels, cudaExtent extent, unsigned flags = 0) {
  cudaArray_t array = nullptr;
  return cudaMalloc3DArray(&array, &channels, extent, flags);
}

cudaError_t try_texture(cudaResourceDesc resource, cudaTextureDesc mode = {}) {
  Texture texture = 0;
  return cudaCreateTextureObject(&texture, &resource, &mode, nullptr);
}

void refusals() {
  const cudaChannelFormatDesc word = cudaCreateChannelDesc<int>();
  GIVES(cudaErrorInvalidChannelDescriptor,
        try_array({8, 8, 8, 0, cudaChannelFormatKindSigned}, {4}));
  GIVES(cudaErrorInvalidChannelDescriptor,
        try_array({8, 0, 0, 0, cudaChannelFormatKindFloat}, {4}));
  GIVES(cudaErrorInvalidValue, try_array(word, {0, 4}));
  GIVES(cudaErrorInvalidValue, try_array(word, {4, 0, 4}));
  GIVES(cudaErrorInvalidValue, try_array(word, {4, 65537}));
  GIVES(cudaErrorInvalidValue, try_array(word, {4, 5, 6}, cudaArrayCubemap));
  GIVES(cudaErrorMemoryAllocation, try_array(word, {16384, 16384, 16384}));

  const cudaResourceDesc array = in_array(Ints(4), {4});
  GIVES(cudaErrorInvalidFilterSetting, try_texture(array, {{}, cudaFilterModeLinear}));
  GIVES(cudaErrorInvalidNormSetting, try_texture(array, {{}, {}, cudaReadModeNormalizedFloat}));
  cudaResourceDesc linear = in_linear(Ints(400));
  Surface surface = 0;
  GIVES(cudaErrorInvalidValue, cudaCreateSurfaceObject(&surface, &linear));
  linear.res.linear.devPtr = static_cast<int*>(linear.res.linear.devPtr) + 1;
  GIVES(cudaErrorInvalidValue, try_texture(linear));
  cudaResourceDesc pitched = in_pitched(Ints(8), 4);
  pitched.res.pitch2D.pitchInBytes = 16;
  GIVES(cudaErrorInvalidValue, try_texture(pitched));
}

void lifetimes() {
  const cudaResourceDesc pitched = in_pitched(std::vector<uchar2>(8), 4);
  const cudaTextureDesc mode{
      {cudaAddressModeBorder}, cudaFilterModeLinear, cudaReadModeNormalizedFloat, 1, {0.5F}, 1};
  const Texture texture = texture_of(pitched, mode);
  cudaResourceDesc resource;
  cudaTextureDesc mode_again;
  OK(cudaGetTextureObjectResourceDesc(&resource, texture));
  OK(cudaGetTextureObjectTextureDesc(&mode_again, texture));
  CHECK(resource.resType == pitched.resType);
  CHECK(std::memcmp(&resource.res.pitch2D.desc, &pitched.res.pitch2D.desc,
                    sizeof(cudaChannelFormatDesc)) == 0);
  CHECK(resource.res.pitch2D.pitchInBytes == pitched.res.pitch2D.pitchInBytes);
  CHECK(std::memcmp(&mode, &mode_again, sizeof mode) == 0);
  GIVES(cudaErrorInvalidValue, cudaDestroySurfaceObject(texture));
  OK(cudaDestroyTextureObject(texture));
  GIVES(cudaErrorInvalidValue, cudaDestroyTextureObject(texture));
  OK(cudaDestroyTextureObject(0));

  const cudaResourceDesc freed = in_array(Ints(4), {4});
  OK(cudaFreeArray(freed.res.array.array));
  GIVES(cudaErrorInvalidResourceHandle, cudaFreeArray(freed.res.array.array));
  GIVES(cudaErrorInvalidResourceHandle, try_texture(freed));

  const cudaResourceDesc old = in_array(Ints(4), {4});
  const Texture over_old = texture_of(old);
  OK(cudaDeviceReset());
  GIVES(cudaErrorInvalidResourceHandle, cudaFreeArray(old.res.array.array));
  GIVES(cudaErrorInvalidValue, cudaDestroyTextureObject(over_old));
}

__global__ void chase(Texture texture, int steps, int* end) {
  int at = 0;
  for (int step = 0; step < steps; ++step) at = tex1Dfetch<int>(texture, at);
  *end = at;
}

/// Destroying an object waits for the launches that use it.
void latency() {
  const cudaResourceDesc ring = in_linear(Ints{1, 0, 0});
  const Texture texture = texture_of(ring);
  int* const end = static_cast<int*>(ring.res.linear.devPtr) + 2;
  for (const int steps : {1001, 1001, 2001}) chase<<<1, 1>>>(texture, steps, end);
  OK(cudaDestroyTextureObject(texture));
  CHECK(read(end) == 1);
}

__global__ void down_a_column(Texture texture, float* out) {
  if (tex2D<float>(texture, 0, threadIdx.x) < 0) *out = 0;
}

template <bool kFetches>
__global__ void sum(Texture texture, const float* __restrict__ values, int count, float* out) {
  float total = 0;
  for (int i = threadIdx.x; i < count; i += 32) {
    total += kFetches ? tex1Dfetch<float>(texture, i) : values[i];
  }
  if (total < 0) *out = total;
}

void traffic() {
  down_a_column<<<1, 32>>>(texture_of(in_pitched(counting(1024), 32)), nullptr);
  down_a_column<<<1, 32>>>(texture_of(in_array(counting(1024), {32, 32})), nullptr);
  const cudaResourceDesc values = in_linear(counting(8192));
  const auto* const pointer = static_cast<float*>(values.res.linear.devPtr);
  sum<false><<<1, 32>>>(0, pointer, 8192, nullptr);
  sum<true><<<1, 32>>>(texture_of(values), pointer, 8192, nullptr);
}

/// It allocates nothing, which could take the place of what has been freed.
void fetch_from(Texture texture) {
  down_a_column<<<1, 1>>>(texture, nullptr);
  std::printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
}

void fetch_from_freed(cudaResourceDesc resource) {
  const Texture texture = texture_of(resource);
  OK(resource.resType == cudaResourceTypeArray ? cudaFreeArray(resource.res.array.array)
                                               : cudaFree(resource.res.linear.devPtr));
  fetch_from(texture);
}

template <typename T>
std::vector<T> words_of(const cudaResourceDesc& row, int count) {
  std::vector<T> words(count);
  OK(cudaMemcpyFromArray(words.data(), row.res.array.array, 0, 0, count * sizeof(T),
                         cudaMemcpyDefault));
  return words;
}

/// Writes the four components to texel 1 of two, and beyond the end, and gives the array's words.
template <typename Texel>
std::vector<unsigned> formatted(uint4 components) {
  const cudaResourceDesc row = in_array(std::vector<Texel>(4), {4}, cudaArraySurfaceLoadStore);
  const Surface surface = surface_of(row);
  evaluate<int>(2, [=] __device__(int i) {
    asm volatile("sust.p.1d.v4.b32.zero [%0, {%1}], {%2, %3, %4, %5};" ::"l"(surface),
                 "r"(1 + 3 * i), "r"(components.x), "r"(components.y), "r"(components.z),
                 "r"(components.w));
    return 0;
  });
  return words_of<unsigned>(row, sizeof(Texel));
}

template <typename T>
Ints reduced() {
  const cudaResourceDesc row = in_array(std::vector<T>(3, 5), {3}, cudaArraySurfaceLoadStore);
  const Surface surface = surface_of(row);
  evaluate<int>(40, [=] __device__(int i) {
    asm volatile("sured.b.add.1d.u32.trap [%0, {0}], %1;" ::"l"(surface), "r"(i));
    asm volatile("sured.p.min.1d.b32.trap [%0, {1}], %1;" ::"l"(surface), "r"(i - 7));
    asm volatile("sured.b.or.1d.b32.zero [%0, {%1}], %2;" ::"l"(surface), "r"(8 + 4 * i),
                 "r"(16 << i % 8));
    return 0;
  });
  return words_of<int>(row, 3);
}

/// Instructions that only inline PTX reaches.
void formats() {
  using Words = std::vector<unsigned>;
  CHECK(formatted<unsigned char>({300}) == Words{0xFF00});
  CHECK(formatted<char2>({-200U, 3}) == Words{0x0380'0000, 0});
  CHECK(formatted<ushort2>({70000, 2}) == Words{0, 0x0002'FFFF, 0, 0});
  CHECK(formatted<int2>({1, 2, 3, 4}) == Words{0, 0, 1, 2, 0, 0, 0, 0});
  CHECK(formatted<uint4>({1, 2, 3, 4}).at(7) == 4);
  CHECK(reduced<int>() == Ints{5 + 780, -7, 21});
  CHECK(reduced<unsigned>() == Ints{5 + 780, 0, 21});

  const cudaResourceDesc row = in_array(std::vector<short2>(4), {4}, cudaArraySurfaceLoadStore);
  const Texture texture = texture_of(row);
  const Surface surface = surface_of(row);
  CHECK(evaluate<int>(5, [=] __device__(int i) {
          int answer = 0;
          if (i == 3) asm("suq.channel_data_type.b32 %0, [%1];" : "=r"(answer) : "l"(surface));
          if (i == 4) asm("txq.channel_order.b32 %0, [%1];" : "=r"(answer) : "l"(texture));
          if (i > 2) return answer;
          asm("{ .reg .pred t, s; istypep.texref t, %1; istypep.surfref s, %1;"
              "selp.b32 %0, 1, 0, t; @s add.s32 %0, %0, 2; }"
              : "=r"(answer)
              : "l"(i == 0   ? texture
                    : i == 1 ? surface
                             : 0));
          return answer;
        }) == Ints{1, 2, 0, 0x10D8, 0x10B2});
}

void read_surface_at(int x) {
  const Surface surface = surface_of(in_array(Ints(4), {4}, cudaArraySurfaceLoadStore));
  evaluate<int>(1, [=] __device__(int) { return surf1Dread<int>(surface, x); });
}

__global__ void accumulate(Texture texture, Surface surface) {
  const int x = threadIdx.x * sizeof(int);
  int total = surf1Dread<int>(surface, x);
  for (int trip = 0; trip < threadIdx.x % 5; ++trip) {
    if ((threadIdx.x + trip) % 3 == 0) total += tex1Dfetch<int>(texture, trip);
  }
  surf1Dwrite(total, surface, x);
}

/// A launch that must take effect exactly once.
void once() {
  const cudaResourceDesc totals = in_array(counting<int>(64), {64}, cudaArraySurfaceLoadStore);
  accumulate<<<1, 64>>>(texture_of(in_linear(counting<int>(4, 100))), surface_of(totals));
  Ints expected = counting<int>(64);
  for (int index = 0; index < 64; ++index) {
    for (int trip = 0; trip < index % 5; ++trip) {
      if ((index + trip) % 3 == 0) expected[index] += 100 + trip;
    }
  }
  CHECK(contents(totals.res.array.array, 64) == expected);
}

int main(int, char** arguments) {
  return run_part(arguments,
                  {{"copies", copies},
                   {"surfaces", surfaces},
                   {"formats", formats},
                   {"refusals", refusals},
                   {"lifetimes", lifetimes},
                   {"once", once},
                   {"latency", latency},
                   {"traffic", traffic},
                   {"no-object", [] { fetch_from(77); }},
                   {"wrong-object", [] { fetch_from(surface_of(in_array(Ints(4), {4}))); }},
                   {"freed-array", [] { fetch_from_freed(in_array(Ints(4), {4})); }},
                   {"freed-memory", [] { fetch_from_freed(in_linear(Ints(1 << 20))); }},
                   {"outside", [] { read_surface_at(16); }},
                   {"misaligned", [] { read_surface_at(2); }}});
}
