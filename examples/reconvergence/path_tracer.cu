// Loop merge: a path tracer, with one path for each pixel. A path ends at the lamp, through the
// open front of the room, or by Russian roulette, so most are short and a few are long.
//
// The scene is a Cornell box of 16 matte faces. Roulette starts after the third bounce.
#include "vector.cuh"
#include "workload.cuh"

#ifndef THRESHOLD
#define THRESHOLD 32
#endif

constexpr int kFaces = 16;
constexpr int kLamp = 0;  // Its face.
constexpr float kLampRadiance = 15;
constexpr int kSureBounces = 3;
constexpr float kNearest = 1e-4f;  // A hit that is nearer is the face that the ray left.
constexpr float kFar = 1e9f;

// A rectangle. The edges are divided by their squared lengths, so points on it project to 0..1.
struct Face {
  Float3 corner, edge_u, edge_v, normal, colour;
};
__constant__ Face scene[kFaces];

struct alignas(16) Sample {
  Float3 radiance;
  short bounces, last_face;
};

struct Ray {
  Float3 origin, direction;
};

__host__ __device__ Ray camera_ray(int pixel, int width, Random& random) {
  const float x = (pixel % width + random.uniform()) / width - 0.5f;
  const float y = (pixel / width + random.uniform()) / width - 0.5f;
  return {{0.5f, 0.5f, -1.44f}, Float3{x, y, 1.44f}.unit()};
}

// The nearest face along the ray, or -1.
__device__ int intersect(const Ray& ray, float& distance) {
  int nearest = -1;
  distance = kFar;
  for (int i = 0; i < kFaces; ++i) {
    const Face& face = scene[i];
    const Float3 offset = ray.origin - face.corner;
    const float t = __fdividef(-offset.dot(face.normal), ray.direction.dot(face.normal));
    const Float3 hit = offset + ray.direction * t;
    const float u = hit.dot(face.edge_u), v = hit.dot(face.edge_v);
    if (t > kNearest && t < distance && u >= 0 && u <= 1 && v >= 0 && v <= 1) {
      distance = t;
      nearest = i;
    }
  }
  return nearest;
}

// A cosine-weighted direction, on the side of the face that the ray came from.
__device__ Float3 bounce(const Face& face, Float3 incoming, Random& random) {
  const float radius_squared = random.uniform();
  float sine, cosine;
  sincospif(2 * random.uniform(), &sine, &cosine);
  const Float3 tangent = face.edge_u.unit();
  const Float3 sideways = tangent * cosine + face.normal.cross(tangent) * sine;
  const float height = copysignf(sqrtf(1 - radius_squared), -incoming.dot(face.normal));
  return sideways * sqrtf(radius_squared) + face.normal * height;
}

__device__ __forceinline__ Sample trace(int pixel, int width) {
  Random random(pixel);
  Ray ray = camera_ray(pixel, width, random);
  Float3 throughput{1, 1, 1};
  short bounces = 0, hit;
  for (;; ++bounces) {
    WARPWISE_RECONVERGE(next_ray);
    float distance;
    hit = intersect(ray, distance);
    if (hit < 0 || hit == kLamp) break;
    const Face& face = scene[hit];
    throughput = throughput * face.colour;
    if (bounces >= kSureBounces) {
      const float survival = throughput.largest();
      if (random.uniform() >= survival) break;
      throughput = throughput * (1 / survival);
    }
    ray = {ray.origin + ray.direction * distance, bounce(face, ray.direction, random)};
  }
  return {throughput * (hit == kLamp ? kLampRadiance : 0), bounces, hit};
}

__global__ void trace_one(int count, int width, Sample* image) {
  const int pixel = blockIdx.x * blockDim.x + threadIdx.x;
  if (pixel < count) image[pixel] = trace(pixel, width);
}

__global__ void trace_many(int count, int width, Sample* image) {
  WARPWISE_PREDICT(next_ray, THRESHOLD);
  for (auto pixel : warpwise::tasks(count)) image[pixel] = trace(pixel, width);
}

struct Rectangle {
  Float3 corner, u, v, colour;
};

std::vector<Rectangle> cornell_box() {
  const Float3 white{0.73f, 0.73f, 0.73f}, red{0.65f, 0.05f, 0.05f}, green{0.12f, 0.45f, 0.15f};
  const Float3 zero{0, 0, 0}, x{1, 0, 0}, y{0, 1, 0}, z{0, 0, 1};
  std::vector<Rectangle> faces{{{0.38f, 0.998f, 0.41f}, x * 0.23f, z * 0.19f, white},
                               {zero, x, z, white},
                               {y, x, z, white},
                               {z, x, y, white},
                               {zero, y, z, green},
                               {x, y, z, red}};
  const auto add_block = [&](Float3 corner, float height, float angle) {
    const Float3 u = (x * std::cos(angle) - z * std::sin(angle)) * 0.3f, v = u.cross(y);
    const Float3 up = y * height;
    faces.insert(faces.end(), {{corner + up, u, v, white},
                               {corner, u, up, white},
                               {corner + v, u, up, white},
                               {corner, v, up, white},
                               {corner + u, v, up, white}});
  };
  add_block({0.23f, 0, 0.12f}, 0.3f, -0.31f);
  add_block({0.48f, 0, 0.53f}, 0.6f, 0.26f);
  return faces;
}

// The reference solves for each hit by Cramer's rule, in double precision.
int reference_hit(const std::vector<Rectangle>& faces, Double3& at, Double3 direction) {
  int nearest = -1;
  double distance = kFar;
  for (int i = 0; i < kFaces; ++i) {
    const Double3 u = widen(faces[i].u), v = widen(faces[i].v), from = at - widen(faces[i].corner);
    const double volume = u.cross(v).dot(direction), t = -u.cross(v).dot(from) / volume;
    const double a = from.cross(v).dot(direction) / volume,
                 b = u.cross(from).dot(direction) / volume;
    if (t > kNearest && t < distance && std::fabs(a - 0.5) <= 0.5 && std::fabs(b - 0.5) <= 0.5) {
      distance = t;
      nearest = i;
    }
  }
  at = at + direction * distance;
  return nearest;
}

bool is_right(const std::vector<Rectangle>& faces, int pixel, int width, const Sample& sample) {
  Random random(pixel);
  const Ray first = camera_ray(pixel, width, random);
  Double3 at = widen(first.origin), direction = widen(first.direction), carried{1, 1, 1};
  int bounces = 0, hit;
  for (; (hit = reference_hit(faces, at, direction)) > kLamp; ++bounces) {
    carried = carried * widen(faces[hit].colour);
    if (bounces >= kSureBounces) {
      if (random.uniform() >= carried.largest()) break;
      carried = carried * (1 / carried.largest());
    }
    const Double3 u = widen(faces[hit].u).unit(), v = widen(faces[hit].v).unit(), up = u.cross(v);
    const double tilt = std::asin(std::sqrt(random.uniform())), spin = 2 * M_PI * random.uniform();
    direction = (u * std::cos(spin) + v * std::sin(spin)) * std::sin(tilt) +
                up * (up.dot(direction) < 0 ? std::cos(tilt) : -std::cos(tilt));
  }
  return sample.bounces == bounces && sample.last_face == hit &&
         close_to(sample.radiance, carried * (hit == kLamp ? kLampRadiance : 0), 1e-4);
}

int main(int argc, char** argv) {
  const Options options = parse_options(argc, argv, {192 * 192, 64});
  const int width = static_cast<int>(std::ceil(std::sqrt(options.size)));
  const std::vector<Rectangle> faces = cornell_box();
  std::vector<Face> prepared;
  for (const auto& [corner, u, v, colour] : faces) {
    prepared.push_back({corner, u * (1 / u.dot(u)), v * (1 / v.dot(v)), u.cross(v).unit(), colour});
  }
  check(cudaMemcpyToSymbol(scene, prepared.data(), sizeof(scene)));

  const DeviceArray<Sample> out(options.size);
  if (options.original) {
    trace_one<<<options.blocks_for_one_task_each(), options.block>>>(options.size, width,
                                                                     out.get());
  } else {
    trace_many<<<warpwise::blocks_for(trace_many, options.block, options.size), options.block>>>(
        options.size, width, out.get());
  }

  const std::vector<Sample> image = out.download();
  int wrong = 0;
  for (int i = 0; i < options.size; ++i) wrong += !is_right(faces, i, width, image[i]);
  // Rounding sends a few paths another way.
  return finish(image, wrong, 1 + options.size / 500);
}
