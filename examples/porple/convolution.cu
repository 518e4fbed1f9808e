// The row pass of a separable convolution. All lanes read one tap at a time, and neighbouring lanes
// read nearly the same pixels. The image has a margin, so no thread tests for its edge.
#include "../inputs.cuh"

constexpr int kTaps = 17;
constexpr int kBlockWidth = 32, kBlockHeight = 8;

__global__ void convolve_rows(const float* image, const float* taps, int width, int height,
                              float* out) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  float sum = 0;
  for (int tap = 0; tap < kTaps; ++tap) sum += taps[tap] * image[y * (width + kTaps - 1) + x + tap];
  out[y * width + x] = sum;
}

int main(int argc, char** argv) {
  const Arguments arguments(argc, argv, {}, {{"WIDTH", 512, 8192}, {"HEIGHT", 256, 8192}});
  const int width = arguments.size(0), height = arguments.size(1), pitch = width + kTaps - 1;
  const std::vector<float> image = random_floats(pitch * height, 1), taps = random_floats(kTaps, 2);

  const DeviceArray device_image(image), device_taps(taps);
  const DeviceArray<float> out(width * height);
  const dim3 grid(blocks_for(width, kBlockWidth), blocks_for(height, kBlockHeight));
  convolve_rows<<<grid, dim3(kBlockWidth, kBlockHeight)>>>(device_image.get(), device_taps.get(),
                                                           width, height, out.get());

  const std::vector<float> filtered = out.download();
  int wrong = 0;
  for (int i = 0; i < width * height; ++i) {
    const float* pixels = &image[i / width * pitch + i % width];
    double expected = 0;
    for (int tap = 0; tap < kTaps; ++tap) expected += double{taps[tap]} * pixels[tap];
    wrong += !within(filtered[i], expected, 1e-5, expected);
  }
  return finish(filtered, wrong);
}
