// What the image filters share: a noisy scene with a margin, so that no thread tests for its edge.
#pragma once

#include "../inputs.cuh"

constexpr dim3 kImageBlock(32, 8);

struct Image {
  const float* origin;
  int width, height, pitch;

  __host__ __device__ float at(int x, int y) const { return origin[y * pitch + x]; }
  __device__ bool has(int x, int y) const { return x < width && y < height; }
};

__device__ inline int2 own_pixel() {
  return make_int2(blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y);
}

inline int2 image_size(int argc, char** argv, int width, int height) {
  const Arguments arguments(argc, argv, {}, {{"WIDTH", width, 4096}, {"HEIGHT", height, 4096}});
  return {arguments.size(0), arguments.size(1)};
}

// Patches of one brightness each, and noise. Every value is between 0 and 1.
class Scene {
 public:
  Scene(int2 size, int margin)
      : size_(size),
        margin_(margin),
        values_(paint(pitch(), size.y + 2 * margin)),
        copy_(values_) {}

  int pixels() const { return size_.x * size_.y; }
  dim3 grid() const {
    return dim3(blocks_for(size_.x, kImageBlock.x), blocks_for(size_.y, kImageBlock.y));
  }
  Image on_device() const { return view(copy_.get()); }

  // Compares each result with `reference(image, x, y)`, and returns the exit status.
  template <typename Reference>
  int judge(const std::vector<float>& results, Reference reference, double tolerance) const {
    const Image image = view(values_.data());
    int wrong = 0;
    for (int i = 0; i < pixels(); ++i)
      wrong += !within(results[i], reference(image, i % size_.x, i / size_.x), tolerance, 1);
    return finish(results, wrong);
  }

 private:
  static std::vector<float> paint(int width, int height) {
    constexpr int kPatchSide = 24;
    std::vector<float> values = random_floats(width * height, 1);
    for (int i = 0; i < width * height; ++i) {
      Random patch(i / width / kPatchSide * width + i % width / kPatchSide);
      values[i] = 0.9f * patch.uniform() + 0.1f * values[i];
    }
    return values;
  }
  int pitch() const { return size_.x + 2 * margin_; }
  Image view(const float* corner) const {
    return {corner + margin_ * pitch() + margin_, size_.x, size_.y, pitch()};
  }

  int2 size_;
  int margin_;
  std::vector<float> values_;
  DeviceArray<float> copy_;
};
