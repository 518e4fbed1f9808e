// Compute-bound: background subtraction with a mixture of Gaussians for each pixel, after Stauffer
// and Grimson (1999). A thread keeps its pixel's model in registers through a clip of grey frames.
#include "../inputs.cuh"

constexpr int kBlock = 128, kGaussians = 3, kWidth = 320;
constexpr float kRate = 0.1f, kFirstVariance = 225, kLeastVariance = 16, kMatchSquared = 6.25f;
constexpr float kBackgroundWeight = 0.3f;

template <typename Real>
struct Mixture {
  Real weight[kGaussians], mean[kGaussians], variance[kGaussians];

  __host__ __device__ explicit Mixture(Real first) {
    for (int k = 0; k < kGaussians; ++k) {
      weight[k] = k == 0;
      mean[k] = first;
      variance[k] = kFirstVariance;
    }
  }

  // Learns from the value, and says whether it is foreground.
  __host__ __device__ bool observe(Real value) {
    bool matched = false, background = false;
    for (int k = 0; k < kGaussians; ++k) {
      const Real apart = value - mean[k];
      weight[k] *= 1 - kRate;
      if (matched || apart * apart >= kMatchSquared * variance[k]) continue;
      matched = true;
      background = weight[k] > kBackgroundWeight;
      weight[k] += kRate;
      const Real step = kRate / weight[k];
      mean[k] += step * apart;
      variance[k] = fmax(variance[k] + step * (apart * apart - variance[k]), Real{kLeastVariance});
    }
    if (!matched) replace_lightest(value);
    return !background;
  }

  __host__ __device__ void replace_lightest(Real value) {
    int lightest = 0;
    Real least = weight[0];
    for (int k = 1; k < kGaussians; ++k) {
      if (weight[k] < least) lightest = k;
      least = fmin(least, weight[k]);
    }
    const Real scale = 1 / (1 - least);
    for (int k = 0; k < kGaussians; ++k) {
      weight[k] = scale * (k == lightest ? kRate : weight[k]);
      mean[k] = k == lightest ? value : mean[k];
      variance[k] = k == lightest ? kFirstVariance : variance[k];
    }
  }
};

__global__ void subtract(const uint8_t* clip, int pixels, int frames, uint8_t* foreground) {
  const int pixel = blockIdx.x * blockDim.x + threadIdx.x;
  if (pixel >= pixels) return;
  Mixture<float> model(clip[pixel]);
  for (int i = pixel; i < frames * pixels; i += pixels) foreground[i] = model.observe(clip[i]);
}

// Bright squares move over a still, noisy background.
std::vector<uint8_t> film(int pixels, int frames) {
  constexpr int kSquare = 24, kSpacing = 96, kSpeed = 5;
  std::vector<uint8_t> clip(pixels * frames);
  Random noise(1);
  for (int i = 0; i < pixels * frames; ++i) {
    const int pixel = i % pixels, x = pixel % kWidth + i / pixels * kSpeed, y = pixel / kWidth;
    const bool covered = x % kSpacing < kSquare && y % kSpacing < kSquare;
    clip[i] = (covered ? 230 : scramble(pixel / 8) % 160) + noise.below(9);
  }
  return clip;
}

int main(int argc, char** argv) {
  const Arguments arguments(argc, argv, {}, {{"PIXELS", 64000, 1 << 22}, {"FRAMES", 12, 256}});
  const int pixels = arguments.size(0), frames = arguments.size(1);
  const std::vector<uint8_t> clip = film(pixels, frames);

  const DeviceArray device_clip(clip);
  const DeviceArray<uint8_t> out(clip.size());
  subtract<<<blocks_for(pixels, kBlock), kBlock>>>(device_clip.get(), pixels, frames, out.get());

  const std::vector<uint8_t> foreground = out.download();
  int wrong = 0;
  for (int pixel = 0; pixel < pixels; ++pixel) {
    Mixture<double> model(clip[pixel]);
    for (int i = pixel; i < frames * pixels; i += pixels)
      wrong += foreground[i] != model.observe(clip[i]);
  }
  // A value at the very edge of a Gaussian may round to either side.
  return finish(foreground, wrong, static_cast<int>(clip.size() / 10000));
}
