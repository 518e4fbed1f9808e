// Barrier-heavy: many Fourier transforms of 256 points, one for each block, by Stockham's radix-2
// scheme in shared memory. There is a barrier before each of the eight stages.
#include <complex>

#include "../inputs.cuh"

constexpr int kPoints = 256, kBlock = kPoints / 2;

__global__ void fft(float2* all) {
  __shared__ float2 buffers[2][kPoints];
  float2* signal = all + blockIdx.x * kPoints;
  for (int i = threadIdx.x; i < kPoints; i += kBlock) buffers[0][i] = signal[i];
  int from = 0;
  for (int span = 1; span < kPoints; span *= 2, from ^= 1) {
    __syncthreads();
    const int k = threadIdx.x & (span - 1), to = 2 * threadIdx.x - k;
    float sine, cosine;
    __sincosf(-static_cast<float>(M_PI) / span * k, &sine, &cosine);
    const float2 even = buffers[from][threadIdx.x], odd = buffers[from][threadIdx.x + kBlock];
    const float2 turned{odd.x * cosine - odd.y * sine, odd.x * sine + odd.y * cosine};
    buffers[from ^ 1][to] = {even.x + turned.x, even.y + turned.y};
    buffers[from ^ 1][to + span] = {even.x - turned.x, even.y - turned.y};
  }
  __syncthreads();
  for (int i = threadIdx.x; i < kPoints; i += kBlock) signal[i] = buffers[from][i];
}

using Complex = std::complex<double>;

// Cooley and Tukey's recursion, on every `stride`-th point.
void transform(const float2* in, int stride, Complex* out) {
  static const std::vector<Complex> roots = [] {
    std::vector<Complex> all;
    for (int k = 0; k < kPoints / 2; ++k) all.push_back(std::polar(1.0, -2 * M_PI * k / kPoints));
    return all;
  }();
  const int half = kPoints / stride / 2;
  if (half == 0) {
    *out = {in->x, in->y};
    return;
  }
  transform(in, 2 * stride, out);
  transform(in + stride, 2 * stride, out + half);
  for (int k = 0; k < half; ++k) {
    const Complex turned = roots[k * stride] * out[half + k];
    out[half + k] = out[k] - turned;
    out[k] += turned;
  }
}

int main(int argc, char** argv) {
  const int signals = Arguments(argc, argv, {}, {{"SIGNALS", 1200, 1 << 16}}).size(0);
  std::vector<float2> points(signals * kPoints);
  Random random(1);
  for (float2& point : points) point = {random.uniform() - 0.5f, random.uniform() - 0.5f};

  const DeviceArray device_points(points);
  fft<<<signals, kBlock>>>(device_points.get());

  const std::vector<float2> spectra = device_points.download();
  int wrong = 0;
  for (int first = 0; first < signals * kPoints; first += kPoints) {
    Complex expected[kPoints];
    transform(&points[first], 1, expected);
    for (int k = 0; k < kPoints; ++k) {
      wrong += !within(spectra[first + k].x, expected[k].real(), 1e-3, 1) ||
               !within(spectra[first + k].y, expected[k].imag(), 1e-3, 1);
    }
  }
  return finish(spectra, wrong);
}
