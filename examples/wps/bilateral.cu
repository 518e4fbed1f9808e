// Compute-bound: a 5 x 5 bilateral filter, which smooths an image and keeps its edges. Each tap
// takes an exponential.
#include "image.cuh"

constexpr int kRadius = 2;
constexpr float kByDistance = 1 / (2 * 1.5f * 1.5f), kByContrast = 1 / (2 * 0.1f * 0.1f);

__global__ void bilateral(Image image, float* out) {
  const auto [x, y] = own_pixel();
  if (!image.has(x, y)) return;
  const float centre = image.at(x, y);
  float sum = 0, weights = 0;
  for (int dy = -kRadius; dy <= kRadius; ++dy) {
    for (int dx = -kRadius; dx <= kRadius; ++dx) {
      const float value = image.at(x + dx, y + dy), contrast = value - centre;
      const float weight =
          __expf(-(dx * dx + dy * dy) * kByDistance - contrast * contrast * kByContrast);
      sum += weight * value;
      weights += weight;
    }
  }
  out[y * image.width + x] = sum / weights;
}

double reference(const Image& image, int x, int y) {
  double sum = 0, weights = 0;
  for (int dy = -kRadius; dy <= kRadius; ++dy) {
    for (int dx = -kRadius; dx <= kRadius; ++dx) {
      const double value = image.at(x + dx, y + dy), contrast = value - image.at(x, y);
      const double weight =
          std::exp(-(dx * dx + dy * dy) * kByDistance - contrast * contrast * kByContrast);
      sum += weight * value;
      weights += weight;
    }
  }
  return sum / weights;
}

int main(int argc, char** argv) {
  const Scene scene(image_size(argc, argv, 512, 256), kRadius);
  const DeviceArray<float> out(scene.pixels());
  bilateral<<<scene.grid(), kImageBlock>>>(scene.on_device(), out.get());
  return scene.judge(out.download(), reference, 1e-4);
}
