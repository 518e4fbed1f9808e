// What fetches give.
#include <cuda_fp16.h>

#include <random>

#include "texture_helpers.h"
#include "texture_reference.h"

using Floats = std::vector<float>;
using Ints = std::vector<int>;

enum Geometry { k1d, k2d, k3d, k1dLayered, k2dLayered, kCube, kCubeLayered, kPitched };
constexpr int kPoints = 200;

std::mt19937 generator(1);

Floats fetch_all(Texture texture, Geometry geometry, const float4* points) {
  return evaluate<float>(kPoints, [=] __device__(int index) {
    const float4 p = points[index];
    switch (geometry) {
      case k1d: return tex1D<float>(texture, p.x);
      case k3d: return tex3D<float>(texture, p.x, p.y, p.z);
      case k1dLayered: return tex1DLayered<float>(texture, p.x, p.w);
      case k2dLayered: return tex2DLayered<float>(texture, p.x, p.y, p.w);
      case kCube: return texCubemap<float>(texture, p.x, p.y, p.z);
      case kCubeLayered: return texCubemapLayered<float>(texture, p.x, p.y, p.z, p.w);
      default: return tex2D<float>(texture, p.x, p.y);
    }
  });
}

/// Coordinates are exact in a float, and never on the edge between two texels.
void compare(const Reference& reference, const cudaResourceDesc& resource, Geometry geometry) {
  const bool cube = geometry == kCube || geometry == kCubeLayered;
  const int layers = geometry == kCubeLayered                           ? 2
                     : geometry == k1dLayered || geometry == k2dLayered ? 3
                                                                        : 1;
  const auto coordinate = [&] {
    const float x = static_cast<float>(static_cast<int>(generator() % 8192) * 2 - 8191) / 4096;
    return cube ? x / 2 : reference.mode.normalizedCoords ? x : x * 3 + 3;
  };
  float4* points = nullptr;
  OK(cudaMallocManaged(&points, kPoints * sizeof(float4)));
  for (int index = 0; index < kPoints; ++index) {
    points[index] = {coordinate(), coordinate(), coordinate(), static_cast<float>(index % layers)};
    if (cube) (&points[index].x)[index % 3] = generator() % 2 == 0 ? 1 : -1;
  }
  const Texture texture = texture_of(resource, reference.mode);
  const Floats got = fetch_all(texture, geometry, points);
  int wrong = 0;
  for (int index = 0; index < kPoints; ++index) {
    const auto [x, y, z, layer] = points[index];
    const auto [face, s, t] = on_cube(x, y, z);
    const double expected =
        cube ? reference.fetch({s, t}, layer * 6 + face) : reference.fetch({x, y, z}, layer);
    wrong += got[index] != static_cast<float>(expected);
  }
  if (wrong != 0) std::printf("geometry %d has %d wrong\n", geometry, wrong);
  CHECK(wrong == 0);
  OK(cudaDestroyTextureObject(texture));
  OK(cudaFree(points));
}

void every_mode() {
  const struct {
    Geometry geometry;
    int dimensions;
    cudaExtent extent;
    unsigned flags;
  } kImages[] = {{k1d, 1, {7, 0, 0}, 0},
                 {k2d, 2, {11, 5, 0}, 0},
                 {kPitched, 2, {7, 5, 0}, 0},
                 {k3d, 3, {7, 5, 3}, 0},
                 {k1dLayered, 1, {7, 0, 3}, cudaArrayLayered},
                 {k2dLayered, 2, {7, 5, 3}, cudaArrayLayered},
                 {kCube, 2, {5, 5, 6}, cudaArrayCubemap},
                 {kCubeLayered, 2, {5, 5, 12}, cudaArrayCubemap | cudaArrayLayered}};
  for (const auto& [geometry, dimensions, extent, flags] : kImages) {
    Reference reference{dimensions,
                        {static_cast<int>(extent.width), std::max<int>(extent.height, 1),
                         std::max<int>(extent.depth, 1)}};
    reference.texels.resize(reference.size[0] * reference.size[1] * reference.size[2]);
    for (float& texel : reference.texels) texel = static_cast<float>(generator() % 4096) / 8;
    const cudaResourceDesc resource = geometry == kPitched
                                          ? in_pitched(reference.texels, extent.width)
                                          : in_array(reference.texels, extent, flags);
    for (int choice = 0; choice < 16; ++choice) {
      cudaTextureDesc& mode = reference.mode;
      for (int axis = 0; axis < 3; ++axis) {
        mode.addressMode[axis] = static_cast<cudaTextureAddressMode>((choice + axis) % 4);
      }
      mode.filterMode = (choice & 4) != 0 ? cudaFilterModeLinear : cudaFilterModePoint;
      mode.normalizedCoords = (choice & 8) != 0 || (flags & cudaArrayCubemap) != 0;
      mode.borderColor[0] = -9;
      compare(reference, resource, geometry);
    }
  }
}

/// The lanes start before the texture and end after it.
template <typename T>
void fetch_elements() {
  std::vector<T> texels(50);
  auto* const bytes = reinterpret_cast<unsigned char*>(texels.data());
  for (size_t index = 0; index < 50 * sizeof(T); ++index) bytes[index] = generator();
  const Texture texture = texture_of(in_linear(texels));
  const auto got = evaluate<T>(64, [=] __device__(int i) { return tex1Dfetch<T>(texture, i - 3); });
  texels.insert(texels.begin(), 3, T{});
  texels.resize(64, T{});
  CHECK(std::memcmp(got.data(), texels.data(), 64 * sizeof(T)) == 0);
}

template <typename T>
Floats read_as_floats(const std::vector<T>& texels, cudaChannelFormatDesc channels, int srgb = 0) {
  cudaTextureDesc mode{};
  mode.readMode = channels.f == cudaChannelFormatKindFloat ? cudaReadModeElementType
                                                           : cudaReadModeNormalizedFloat;
  mode.sRGB = srgb;
  const Texture texture = texture_of(in_linear(texels, channels), mode);
  return evaluate<float>(texels.size(),
                         [=] __device__(int i) { return tex1Dfetch<float>(texture, i); });
}

void formats() {
  fetch_elements<signed char>();
  fetch_elements<uchar2>();
  fetch_elements<char4>();
  fetch_elements<unsigned short>();
  fetch_elements<short4>();
  fetch_elements<int>();
  fetch_elements<uint2>();
  fetch_elements<float4>();

  const auto u8 = cudaCreateChannelDesc<uint8_t>();
  CHECK(read_as_floats<uint8_t>({0, 51, 255}, u8) == Floats{0, 0.2F, 1});
  CHECK(read_as_floats<uint16_t>({13107, 65535}, cudaCreateChannelDesc<uint16_t>()) ==
        Floats{0.2F, 1});
  CHECK(read_as_floats<int8_t>({-128, -127, 127}, cudaCreateChannelDesc<int8_t>()) ==
        Floats{-1, -1, 1});
  CHECK(read_as_floats<uint16_t>({0x3C00, 0xC500, 0x0001, 0x7C00}, cudaCreateChannelDescHalf()) ==
        Floats{1, -5, 0x1p-24F, INFINITY});
  const Floats light = read_as_floats<uint8_t>({0, 128, 255}, u8, 1);
  CHECK(light[0] == 0 && std::abs(light[1] - 0.21586F) < 1e-5F && light[2] == 1);

  // Each lane has its own object, and only some components are read.
  const Texture even = texture_of(in_linear<int4>({{1, 2, 3, 4}}));
  const Texture odd = texture_of(in_linear<char4>({{5, -6, 7, 8}}));
  CHECK(evaluate<int>(3, [=] __device__(int i) {
          const int4 texel = tex1Dfetch<int4>(i % 2 == 0 ? even : odd, 0);
          return texel.y * 10 + texel.w;
        }) == Ints{24, -52, 24});
}

void instructions() {
  const Texture flat = texture_of(in_array(counting(20), {5, 4, 0}, cudaArrayTextureGather));
  const Texture solid = texture_of(in_array(counting(60), {5, 4, 3}));
  const float4 corners =
      evaluate<float4>(1, [=] __device__(int) { return tex2Dgather<float4>(flat, 2, 1, 0); })[0];
  CHECK(corners.x == 6 && corners.y == 7 && corners.z == 2 && corners.w == 1);

  CHECK(evaluate<float>(3, [=] __device__(int i) {
          float value = -1;
          asm("{ .reg .f32 a, b, c; .reg .pred p; setp.ne.s32 p, %2, 1;"
              "@p tex.3d.v4.f32.f32 {%0, a, b, c}, [%1, {1.5, 1.5, 0.5, 0.0}], {-1, 2, %2, 0}; }"
              : "+f"(value)
              : "l"(solid), "r"(i));
          return value;
        }) == Floats{15, -1, 55});
  CHECK(
      evaluate<float>(1, [=] __device__(int) {
        unsigned pair = 0;
        asm("{ .reg .b32 a; tex.2d.v2.f16x2.s32 {%0, a}, [%1, {3, 2}]; }" : "=r"(pair) : "l"(flat));
        return __half2float(__ushort_as_half(pair));
      }) == Floats{13});
  CHECK(evaluate<int>(1, [=] __device__(int) {
          int3 size;
          asm("txq.width.b32 %0, [%3]; txq.height.b32 %1, [%3]; txq.depth.b32 %2, [%3];"
              : "=r"(size.x), "=r"(size.y), "=r"(size.z)
              : "l"(solid));
          bool resident = false;
          const float texel = tex2D<float>(flat, 1.5F, 0.5F, &resident);
          return size.x * 100 + size.y * 10 + size.z + (resident && texel == 1 ? 1000 : 0);
        }) == Ints{1543});
  CHECK(evaluate<float>(4, [=] __device__(int i) {
          const float wild[] = {NAN, INFINITY, -INFINITY, 3e38F};
          return tex2D<float>(flat, wild[i], 1.5F);
        }) == Floats{5, 9, 5, 9});
}

/// Level n holds 10 n everywhere.
cudaResourceDesc mipmap_of(cudaExtent extent, unsigned flags = 0) {
  const cudaChannelFormatDesc channels = cudaCreateChannelDesc<float>();
  cudaResourceDesc resource{cudaResourceTypeMipmappedArray};
  OK(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &channels, extent, 99, flags));
  cudaArray_t level = nullptr;
  for (unsigned number = 0; number < 4; ++number) {
    OK(cudaGetMipmappedArrayLevel(&level, resource.res.mipmap.mipmap, number));
    fill_array(level, Floats(512, 10.0F * number));
  }
  GIVES(cudaErrorInvalidValue, cudaGetMipmappedArrayLevel(&level, resource.res.mipmap.mipmap, 4));
  return resource;
}

Floats at_levels(Texture texture) {
  return evaluate<float>(
      5, [=] __device__(int i) { return tex2DLod<float>(texture, 0.3F, 0.6F, i * 1.25F - 1); });
}

void mipmaps() {
  cudaTextureDesc mode{};
  mode.normalizedCoords = 1;
  mode.maxMipmapLevelClamp = 9;
  const cudaResourceDesc resource = mipmap_of({8, 4, 0});
  CHECK(at_levels(texture_of(resource, mode)) == Floats{0, 0, 20, 30, 30});
  const cudaResourceViewDesc view{cudaResViewFormatFloat1, 8, 4, 0, 1, 2};
  CHECK(at_levels(texture_of(resource, mode, &view)) == Floats{10, 10, 20, 20, 20});
  mode.filterMode = mode.mipmapFilterMode = cudaFilterModeLinear;
  const Texture flat = texture_of(resource, mode);
  CHECK(at_levels(flat) == Floats{0, 2.5, 15, 27.5, 30});

  const Texture solid = texture_of(mipmap_of({8, 8, 8}), mode);
  const Texture cube = texture_of(mipmap_of({8, 8, 12}, cudaArrayCubemap | cudaArrayLayered), mode);
  CHECK(evaluate<float>(3, [=] __device__(int i) {
          if (i == 0) return tex2DGrad<float>(flat, 0.5F, 0.5F, {0.125F, 0}, {0, 1});
          if (i == 1) return tex3DGrad<float>(solid, 0.5F, 0.5F, 0.5F, {0, 0, 0.25F}, {});
          return texCubemapLayeredLod<float>(cube, 0, 0, 2, 1, 1.5F);
        }) == Floats{20, 10, 15});

  // A step of 2 beside a face that is 2 away crosses half of it: four texels.
  CHECK(evaluate<float>(1, [=] __device__(int) {
          return texCubemapLayeredGrad<float>(cube, 0, 0, 2, 1, {2, 0, 0, 0}, {});
        }) == Floats{20});

  mode.mipmapLevelBias = 1;
  mode.minMipmapLevelClamp = 0.5;
  mode.maxMipmapLevelClamp = 2;
  CHECK(at_levels(texture_of(resource, mode)) == Floats{5, 12.5, 20, 20, 20});
}

/// On the edge between faces 0 and 4, each of which holds its number.
void seams() {
  Floats faces(96);
  for (size_t index = 0; index < faces.size(); ++index) faces[index] = index / 16;
  cudaTextureDesc mode{{cudaAddressModeClamp, cudaAddressModeClamp}, cudaFilterModeLinear};
  for (const int seamless : {0, 1}) {
    mode.seamlessCubemap = seamless;
    const Texture cube = texture_of(in_array(faces, {4, 4, 6}, cudaArrayCubemap), mode);
    CHECK(evaluate<float>(1, [=] __device__(int) {
            return texCubemap<float>(cube, 1, 0, 0.9999F);
          })[0] == 2 * seamless);
  }
}

int main() {
  every_mode();
  formats();
  instructions();
  mipmaps();
  seams();
  return failures != 0;
}
