// The assignment step of k-means. Points are stored feature by feature, so their loads are
// coalesced, and each is read again for every centre. All lanes read one centre at a time.
#include <cfloat>

#include "../inputs.cuh"

constexpr int kBlock = 256;

__host__ __device__ int nearest_centre(const float* points, const float* centres, int count,
                                       int clusters, int features, int point) {
  int nearest = 0;
  float least = FLT_MAX;
  for (int cluster = 0; cluster < clusters; ++cluster) {
    float distance = 0;
    for (int feature = 0; feature < features; ++feature) {
      const float gap = points[feature * count + point] - centres[cluster * features + feature];
      distance += gap * gap;
    }
    if (distance < least) {
      least = distance;
      nearest = cluster;
    }
  }
  return nearest;
}

__global__ void assign(const float* points, const float* centres, int count, int clusters,
                       int features, int* membership) {
  const int point = blockIdx.x * blockDim.x + threadIdx.x;
  if (point < count)
    membership[point] = nearest_centre(points, centres, count, clusters, features, point);
}

// Multiples of 1/128, whose squared distances are exact in any order.
std::vector<float> coordinates(size_t count, uint32_t seed) {
  std::vector<float> values = random_floats(count, seed);
  for (float& value : values) value = static_cast<int>(value * 128) / 128.0f;
  return values;
}

int main(int argc, char** argv) {
  const Arguments arguments(
      argc, argv, {}, {{"POINTS", 24576, 1 << 20}, {"CLUSTERS", 5, 1024}, {"FEATURES", 24, 256}});
  const int count = arguments.size(0), clusters = arguments.size(1), features = arguments.size(2);
  const std::vector<float> points = coordinates(count * features, 1);
  const std::vector<float> centres = coordinates(clusters * features, 2);

  const DeviceArray device_points(points), device_centres(centres);
  const DeviceArray<int> out(count);
  assign<<<blocks_for(count, kBlock), kBlock>>>(device_points.get(), device_centres.get(), count,
                                                clusters, features, out.get());

  const std::vector<int> membership = out.download();
  int wrong = 0;
  for (int point = 0; point < count; ++point) {
    wrong += membership[point] !=
             nearest_centre(points.data(), centres.data(), count, clusters, features, point);
  }
  return finish(membership, wrong);
}
