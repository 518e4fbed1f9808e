// Large code: a 7 x 7 median filter by forgetful selection. A thread holds just over half of its
// window, drops the least and the greatest, and takes the next pixel. It is unrolled so that the
// values stay in registers.
#include "image.cuh"

constexpr int kRadius = 3, kSide = 2 * kRadius + 1, kWindow = kSide * kSide;
constexpr int kHeld = kWindow / 2 + 2;

__device__ void order(float& low, float& high) {
  const float least = fminf(low, high);
  high = fmaxf(low, high);
  low = least;
}

// Moves the least of the values from `kFirst` on to their start, and the greatest to their end.
template <int kFirst>
__device__ void move_extremes_out(float (&held)[kHeld]) {
  constexpr int kCount = kHeld - kFirst, kLast = kHeld - 1;
#pragma unroll
  for (int i = 0; i < kCount / 2; ++i) order(held[kFirst + i], held[kLast - i]);
#pragma unroll
  for (int i = 1; i < (kCount + 1) / 2; ++i) {
    order(held[kFirst], held[kFirst + i]);
    order(held[kLast - i], held[kLast]);
  }
}

__host__ __device__ float in_window(const Image& image, int x, int y, int index) {
  return image.at(x + index % kSide - kRadius, y + index / kSide - kRadius);
}

template <int kFirst = 0>
__device__ __forceinline__ float select(float (&held)[kHeld], const Image& image, int x, int y) {
  move_extremes_out<kFirst>(held);
  if constexpr (kHeld + kFirst == kWindow) {
    return held[kFirst + 1];
  } else {
    held[kHeld - 1] = in_window(image, x, y, kHeld + kFirst);
    return select<kFirst + 1>(held, image, x, y);
  }
}

__global__ void median(Image image, float* out) {
  const auto [x, y] = own_pixel();
  if (!image.has(x, y)) return;
  float held[kHeld];
#pragma unroll
  for (int i = 0; i < kHeld; ++i) held[i] = in_window(image, x, y, i);
  out[y * image.width + x] = select(held, image, x, y);
}

float reference(const Image& image, int x, int y) {
  float window[kWindow];
  for (int i = 0; i < kWindow; ++i) window[i] = in_window(image, x, y, i);
  std::nth_element(window, window + kWindow / 2, window + kWindow);
  return window[kWindow / 2];
}

int main(int argc, char** argv) {
  const Scene scene(image_size(argc, argv, 320, 200), kRadius);
  const DeviceArray<float> out(scene.pixels());
  median<<<scene.grid(), kImageBlock>>>(scene.on_device(), out.get());
  return scene.judge(out.download(), reference, 0);
}
