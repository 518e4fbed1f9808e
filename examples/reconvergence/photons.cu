// Loop merge: light in layered tissue, by the method of MCML. A photon packet hops, loses weight
// and scatters until it leaves the tissue or loses at roulette, after a few steps or hundreds.
//
// The tissue is the three-layer example of Wang, Jacques and Zheng (1995), in air.
#include "workload.cuh"

#ifndef THRESHOLD
#define THRESHOLD 28
#endif

struct Layer {
  float top, bottom;  // Depths in cm.
  float extinction;   // Absorption plus scattering, per cm.
  float albedo;       // Scattering over extinction.
  float anisotropy;   // The mean cosine of scattering.
};
constexpr int kLayers = 3;
constexpr Layer kTissue[kLayers] = {{0.0f, 0.1f, 101, 100 / 101.0f, 0.9f},
                                    {0.1f, 0.2f, 11, 10 / 11.0f, 0.0f},
                                    {0.2f, 0.4f, 12, 10 / 12.0f, 0.7f}};
constexpr float kIndex = 1.37f;  // Of refraction, in every layer.
constexpr float kLeastWeight = 1e-4f;
constexpr float kSurvival = 0.1f;  // The chance at roulette.

// Where and when a packet ended, and the weight that it took out of the tissue.
struct alignas(16) Fate {
  float radius, depth, path, weight;
};

// Fresnel's reflectance for unpolarised light that meets the air from inside.
__device__ float reflectance(float cos_in) {
  const float cos_out_squared = 1 - kIndex * kIndex * (1 - cos_in * cos_in);
  if (cos_out_squared <= 0) return 1;
  const float cos_out = sqrtf(cos_out_squared);
  const float s = __fdividef(kIndex * cos_in - cos_out, kIndex * cos_in + cos_out);
  const float p = __fdividef(kIndex * cos_out - cos_in, kIndex * cos_out + cos_in);
  return 0.5f * (s * s + p * p);
}

// Turns a direction by an angle from the Henyey-Greenstein distribution.
__device__ float3 scatter(float3 u, float g, Random& random) {
  float cosine = 2 * random.uniform() - 1;
  if (g != 0) {
    const float ratio = __fdividef(1 - g * g, 1 + g * cosine);
    cosine = fminf(fmaxf(__fdividef(1 + g * g - ratio * ratio, 2 * g), -1), 1);
  }
  const float sine = sqrtf(1 - cosine * cosine);
  float across, along;
  __sincosf(2 * static_cast<float>(M_PI) * (random.uniform() - 0.5f), &across, &along);
  const float flat_squared = u.x * u.x + u.y * u.y;
  if (flat_squared < 1e-12f) return {sine * along, sine * across, cosine * u.z};
  const float scale = sine * rsqrtf(flat_squared);
  return {scale * (u.x * u.z * along - u.y * across) + u.x * cosine,
          scale * (u.y * u.z * along + u.x * across) + u.y * cosine,
          u.z * cosine - scale * along * flat_squared};
}

__device__ __forceinline__ Fate follow(const Layer* __restrict__ tissue, unsigned photon) {
  Random random(photon);
  float3 at{0, 0, 0}, direction{0, 0, 1};
  float weight = 1, path = 0;
  int index = 0;
  while (weight > 0) {
    WARPWISE_RECONVERGE(next_step);
    const Layer layer = tissue[index];
    const float free_path = __fdividef(-__logf(random.uniform()), layer.extinction);
    const float boundary = direction.z > 0 ? layer.bottom : layer.top;
    const float to_boundary = fabsf(__fdividef(boundary - at.z, direction.z));
    const float step = fminf(free_path, to_boundary);
    at = {at.x + step * direction.x, at.y + step * direction.y, at.z + step * direction.z};
    path += step;
    if (to_boundary < free_path) {
      at.z = boundary;
      const int next = direction.z > 0 ? index + 1 : index - 1;
      if (next >= 0 && next < kLayers) {
        index = next;
      } else if (random.uniform() < reflectance(fabsf(direction.z))) {
        direction.z = -direction.z;
      } else {
        break;
      }
    } else {
      direction = scatter(direction, layer.anisotropy, random);
      weight *= layer.albedo;
      if (weight < kLeastWeight)
        weight = random.uniform() < kSurvival ? weight * (1 / kSurvival) : 0;
    }
  }
  return {sqrtf(at.x * at.x + at.y * at.y), at.z, path, weight};
}

__global__ void follow_one(const Layer* tissue, int count, Fate* fates) {
  const int photon = blockIdx.x * blockDim.x + threadIdx.x;
  if (photon < count) fates[photon] = follow(tissue, photon);
}

__global__ void follow_many(const Layer* tissue, int count, Fate* fates, unsigned* counter) {
  WARPWISE_PREDICT(next_step, THRESHOLD);
  for (auto photon : warpwise::tasks(count, counter)) fates[photon] = follow(tissue, photon);
}

// The reference draws the same numbers, but works with polar angles, in double precision.
struct ReferencePhoton {
  Random random;
  double x = 0, y = 0, z = 0, polar = 0, azimuth = 0, weight = 1, path = 0;

  bool is_reflected() {
    const double roll = random.uniform(), in = std::fmin(polar, M_PI - polar) + 1e-12;
    if (kIndex * std::sin(in) >= 1) return true;
    const double out = std::asin(kIndex * std::sin(in));
    return 2 * roll < std::pow(std::sin(in - out) / std::sin(in + out), 2) +
                          std::pow(std::tan(in - out) / std::tan(in + out), 2);
  }

  void interact(const Layer& layer) {
    const double g = layer.anisotropy, roll = random.uniform();
    const double ratio = (1 - g * g) / (1 - g + 2 * g * roll);
    const double turn = std::acos(g == 0 ? 2 * roll - 1 : (1 + g * g - ratio * ratio) / (2 * g));
    const double spin = 2 * M_PI * (random.uniform() - 0.5);
    const double ahead = std::cos(turn), down = std::sin(turn) * std::cos(spin);
    azimuth += std::atan2(std::sin(turn) * std::sin(spin),
                          std::sin(polar) * ahead + std::cos(polar) * down);
    polar = std::acos(std::cos(polar) * ahead - std::sin(polar) * down);
    weight *= layer.albedo;
    if (weight < kLeastWeight) weight = random.uniform() < kSurvival ? weight / kSurvival : 0;
  }

  void travel() {
    for (const Layer* layer = kTissue; weight > 0;) {
      const bool sinking = polar < M_PI / 2;
      const double free_path = -std::log(double{random.uniform()}) / layer->extinction;
      const double room = ((sinking ? layer->bottom : layer->top) - z) / std::cos(polar);
      const double step = std::fmin(free_path, room);
      x += step * std::sin(polar) * std::cos(azimuth);
      y += step * std::sin(polar) * std::sin(azimuth);
      z += step * std::cos(polar);
      path += step;
      if (free_path <= room) {
        interact(*layer);
      } else if (layer != (sinking ? &kTissue[kLayers - 1] : kTissue)) {
        layer += sinking ? 1 : -1;
      } else if (is_reflected()) {
        polar = M_PI - polar;
      } else {
        return;
      }
    }
  }
};

bool is_right(unsigned photon, const Fate& fate) {
  ReferencePhoton expected{Random(photon)};
  expected.travel();
  constexpr double kTolerance = 2e-3;
  return close_to(fate.radius, std::hypot(expected.x, expected.y), kTolerance) &&
         close_to(fate.depth, expected.z, kTolerance) &&
         close_to(fate.path, expected.path, kTolerance) &&
         close_to(fate.weight, expected.weight, kTolerance);
}

int main(int argc, char** argv) {
  const Options options = parse_options(argc, argv, {24576, 64});
  const DeviceArray tissue(std::vector<Layer>(kTissue, kTissue + kLayers));
  const DeviceArray<Fate> out(options.size);
  const DeviceArray<unsigned> counter(1);
  if (options.original) {
    follow_one<<<options.blocks_for_one_task_each(), options.block>>>(tissue.get(), options.size,
                                                                      out.get());
  } else {
    follow_many<<<warpwise::blocks_for(follow_many, options.block, options.size), options.block>>>(
        tissue.get(), options.size, out.get(), counter.get());
  }

  const std::vector<Fate> fates = out.download();
  int wrong = 0;
  for (int photon = 0; photon < options.size; ++photon) wrong += !is_right(photon, fates[photon]);
  // Rounding sends a few packets another way.
  return finish(fates, wrong, 1 + options.size / 200);
}
