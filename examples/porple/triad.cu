// STREAM's triad. Each element is read once, coalesced, so no placement should gain.
#include "../inputs.cuh"

constexpr int kBlock = 256;
constexpr float kScale = 1.75f;

__global__ void triad(const float* a, const float* b, float scale, int count, float* c) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) c[i] = a[i] + scale * b[i];
}

int main(int argc, char** argv) {
  const int count = Arguments(argc, argv, {}, {{"ELEMENTS", 786432, 1 << 26}}).size(0);
  const std::vector<float> a = random_floats(count, 1), b = random_floats(count, 2);

  const DeviceArray device_a(a), device_b(b);
  const DeviceArray<float> out(count);
  triad<<<blocks_for(count, kBlock), kBlock>>>(device_a.get(), device_b.get(), kScale, count,
                                               out.get());

  const std::vector<float> c = out.download();
  int wrong = 0;
  for (int i = 0; i < count; ++i) wrong += !within(c[i], a[i] + double{kScale} * b[i], 1e-6, 1);
  return finish(c, wrong);
}
