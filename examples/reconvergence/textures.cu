// Common call: shades the hits of scattered rays with procedural textures. Wood, granite and marble
// each call one costly noise function, marble through another function, so a warp runs it three
// times.
//
// The rays have bounced, so neighbours hit unrelated materials. The four are equally likely.
#include "vector.cuh"
#include "workload.cuh"

#ifndef THRESHOLD
#define THRESHOLD 32
#endif

constexpr int kOctaves = 4;

enum Material { kPaint, kWood, kGranite, kMarble, kMaterials };

struct alignas(16) Hit {
  Float3 at;
  Material material;
};

// The random slope at a point of the lattice, with components from -1 to 1.
__host__ __device__ Float3 gradient(int x, int y, int z) {
  const uint32_t bits = scramble(x * 73856093u ^ y * 19349663u ^ z * 83492791u);
  const Float3 steps{float(bits & 1023), float(bits >> 10 & 1023), float(bits >> 22)};
  return steps * (1 / 512.0f) - Float3{1, 1, 1};
}

__device__ float fade(float t) { return t * t * t * (t * (6 * t - 15) + 10); }
__device__ float blend(float a, float b, float t) { return a + t * (b - a); }
__device__ Float3 blend(Float3 a, Float3 b, float t) { return a + (b - a) * t; }

// Perlin's gradient noise.
__device__ float noise(Float3 p) {
  const Float3 cell{floorf(p.x), floorf(p.y), floorf(p.z)}, in = p - cell;
  const auto corner = [&](int x, int y, int z) {
    return gradient(int(cell.x) + x, int(cell.y) + y, int(cell.z) + z)
        .dot(in - Float3{float(x), float(y), float(z)});
  };
  const auto edge = [&](int y, int z) {
    return blend(corner(0, y, z), corner(1, y, z), fade(in.x));
  };
  const auto face = [&](int z) { return blend(edge(0, z), edge(1, z), fade(in.y)); };
  return blend(face(0), face(1), fade(in.z));
}

__device__ __noinline__ float turbulence(Float3 p) {
  float sum = 0, amplitude = 1;
  for (int octave = 0; octave < kOctaves; ++octave) {
    sum += amplitude * fabsf(noise(p));
    p = p * 2;
    amplitude *= 0.5f;
  }
  return sum;
}

__device__ __noinline__ float veins(Float3 p) {
  return 0.5f + 0.5f * sinpif(p.x + 3 * turbulence(p));
}

__global__ void shade(const Hit* __restrict__ hits, int count, Float3* __restrict__ colours) {
  const int id = blockIdx.x * blockDim.x + threadIdx.x;
  if (id >= count) return;
  const auto [at, material] = hits[id];
  Float3 colour{0.2f, 0.3f, 0.7f};
  WARPWISE_PREDICT(turbulence, THRESHOLD);
  if (material == kWood) {
    const float rings = 4 * sqrtf(at.x * at.x + at.y * at.y) + turbulence(at * Float3{2, 2, 0.25f});
    colour = blend({0.6f, 0.4f, 0.2f}, {0.3f, 0.15f, 0.05f}, 2 * fabsf(rings - rintf(rings)));
  } else if (material == kGranite) {
    colour = Float3{0.8f, 0.7f, 0.7f} * fminf(1.5f * turbulence(at * 8), 1);
  } else if (material == kMarble) {
    colour = blend({0.2f, 0.25f, 0.2f}, {0.9f, 0.9f, 0.85f}, veins(at));
  }
  colours[id] = colour;
}

// The reference sums a weighted term for each corner of the cell, in double precision.
double reference_turbulence(Double3 point) {
  const auto weight = [](double offset) {
    const double t = 1 - std::fabs(offset), cube = t * t * t;
    return 6 * cube * t * t - 15 * cube * t + 10 * cube;
  };
  double sum = 0;
  for (int frequency = 1; frequency < 1 << kOctaves; frequency *= 2) {
    const Double3 p = point * frequency;
    double value = 0;
    for (int i = 0; i < 8; ++i) {
      const Double3 corner{std::floor(p.x) + i % 2, std::floor(p.y) + i / 2 % 2,
                           std::floor(p.z) + i / 4};
      const Double3 offset = p - corner;
      value += weight(offset.x) * weight(offset.y) * weight(offset.z) *
               widen(gradient(int(corner.x), int(corner.y), int(corner.z))).dot(offset);
    }
    sum += std::fabs(value) / frequency;
  }
  return sum;
}

Double3 reference_colour(const Hit& hit) {
  const Double3 p = widen(hit.at);
  switch (hit.material) {
    case kWood: {
      const double rings =
          4 * std::hypot(p.x, p.y) + reference_turbulence({2 * p.x, 2 * p.y, p.z / 4});
      return Double3{0.6, 0.4, 0.2} - Double3{0.6, 0.5, 0.3} * std::fabs(std::remainder(rings, 1));
    }
    case kGranite:
      return Double3{1.2, 1.05, 1.05} * std::fmin(reference_turbulence(p * 8), 2.0 / 3);
    case kMarble: {
      const double wave = std::sin(M_PI * (p.x + 3 * reference_turbulence(p)));
      return Double3{0.55, 0.575, 0.525} + Double3{0.35, 0.325, 0.325} * wave;
    }
    default: return {0.2, 0.3, 0.7};
  }
}

int main(int argc, char** argv) {
  const Options options = parse_options(argc, argv, {16384, 128});
  Random random(1);
  std::vector<Hit> hits(options.size);
  for (Hit& hit : hits) {
    hit = {Float3{random.uniform(), random.uniform(), random.uniform()} * 8,
           Material(random.below(kMaterials))};
  }

  const DeviceArray in(hits);
  const DeviceArray<Float3> out(options.size);
  shade<<<options.blocks_for_one_task_each(), options.block>>>(in.get(), options.size, out.get());

  const std::vector<Float3> colours = out.download();
  int wrong = 0;
  for (int i = 0; i < options.size; ++i) {
    wrong += !close_to(colours[i], reference_colour(hits[i]), 1e-4);
  }
  return finish(colours, wrong);
}
