// Convergent, with barriers in its loop nest: the gravity between all pairs of bodies, in tiles
// that pass through shared memory.
#include "vector.cuh"
#include "workload.cuh"

constexpr float kSofteningSquared = 1e-3f;

struct alignas(16) Body {
  Float3 at;
  float mass;
};

__global__ void accelerate(const Body* __restrict__ bodies, int count, Float3* __restrict__ out) {
  extern __shared__ Body tile[];
  const int id = blockIdx.x * blockDim.x + threadIdx.x;
  const Float3 at = bodies[min(id, count - 1)].at;
  Float3 sum{0, 0, 0};
  for (int first = 0; first < count; first += blockDim.x) {
    tile[threadIdx.x] = first + threadIdx.x < count ? bodies[first + threadIdx.x] : Body{};
    __syncthreads();
    for (int i = 0; i < blockDim.x; ++i) {
      const Float3 apart = tile[i].at - at;
      const float inverse = rsqrtf(apart.dot(apart) + kSofteningSquared);
      sum = sum + apart * (tile[i].mass * inverse * inverse * inverse);
    }
    __syncthreads();
  }
  if (id < count) out[id] = sum;
}

int main(int argc, char** argv) {
  const Options options = parse_options(argc, argv, {1024, 256});
  Random random(1);
  std::vector<Body> bodies(options.size);
  for (Body& body : bodies) {
    body = {{random.uniform(), random.uniform(), random.uniform()},
            random.uniform() / options.size};
  }

  const DeviceArray in(bodies);
  const DeviceArray<Float3> out(options.size);
  accelerate<<<options.blocks_for_one_task_each(), options.block, options.block * sizeof(Body)>>>(
      in.get(), options.size, out.get());

  const std::vector<Float3> accelerations = out.download();
  int wrong = 0;
  for (int i = 0; i < options.size; ++i) {
    Double3 expected{0, 0, 0};
    for (const Body& other : bodies) {
      const Double3 apart = widen(other.at) - widen(bodies[i].at);
      expected =
          expected + apart * (other.mass / std::pow(apart.dot(apart) + kSofteningSquared, 1.5));
    }
    wrong += !close_to(accelerations[i], expected, 1e-4);
  }
  return finish(accelerations, wrong);
}
