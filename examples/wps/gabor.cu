// Large code: the strongest response of a bank of eight 11 x 11 Gabor filters, as in the first
// layer of a model of texture. It is unrolled so that each tap is an operand in constant memory.
#include "image.cuh"

constexpr int kRadius = 5, kSide = 2 * kRadius + 1, kTaps = kSide * kSide, kFilters = 8;

struct Bank {
  float taps[kTaps][kFilters];
};

__constant__ Bank bank;

__global__ void gabor(Image image, float* out) {
  const auto [x, y] = own_pixel();
  if (!image.has(x, y)) return;
  float sums[kFilters] = {};
#pragma unroll
  for (int tap = 0; tap < kTaps; ++tap) {
    const float value = image.at(x + tap % kSide - kRadius, y + tap / kSide - kRadius);
#pragma unroll
    for (int filter = 0; filter < kFilters; ++filter)
      sums[filter] += bank.taps[tap][filter] * value;
  }
  float strongest = 0;
  for (const float sum : sums) strongest = fmaxf(strongest, fabsf(sum));
  out[y * image.width + x] = strongest;
}

Bank make_bank() {
  constexpr double kWavelength = 5.6, kSigma = 2.5;
  Bank made;
  for (int filter = 0; filter < kFilters; ++filter) {
    const double angle = M_PI * filter / kFilters;
    for (int tap = 0; tap < kTaps; ++tap) {
      const int dx = tap % kSide - kRadius, dy = tap / kSide - kRadius;
      const double along = dx * std::cos(angle) + dy * std::sin(angle);
      made.taps[tap][filter] = std::exp(-(dx * dx + dy * dy) / (2 * kSigma * kSigma)) *
                               std::sin(2 * M_PI * along / kWavelength);
    }
  }
  return made;
}

int main(int argc, char** argv) {
  const Scene scene(image_size(argc, argv, 320, 200), kRadius);
  const Bank filters = make_bank();
  check(cudaMemcpyToSymbol(bank, &filters, sizeof(filters)));
  const DeviceArray<float> out(scene.pixels());
  gabor<<<scene.grid(), kImageBlock>>>(scene.on_device(), out.get());

  const auto reference = [&](const Image& image, int x, int y) {
    double sums[kFilters] = {}, strongest = 0;
    for (int dy = -kRadius, tap = 0; dy <= kRadius; ++dy) {
      for (int dx = -kRadius; dx <= kRadius; ++dx, ++tap) {
        const double value = image.at(x + dx, y + dy);
        for (int filter = 0; filter < kFilters; ++filter)
          sums[filter] += filters.taps[tap][filter] * value;
      }
    }
    for (const double sum : sums) strongest = std::max(strongest, std::fabs(sum));
    return strongest;
  };
  return scene.judge(out.download(), reference, 1e-4);
}
